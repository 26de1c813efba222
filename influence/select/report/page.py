"""The report of a selector: how good it is, its decision maps and its rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from influence.core import with_unit
from influence.report import (
    RULE,
    SERIES,
    SMALL,
    Block,
    Document,
    Figure,
    Levels,
    Paragraph,
    Places,
    Section,
    TextTable,
    assignments,
    canvas,
    choice_values,
    code,
    counted,
    label,
    legend_above,
    plain,
    series,
)
from influence.select.export.rules import rule_rows
from influence.select.report.decisions import BEYOND, DecisionMap, count_maps, decision_maps
from influence.select.report.text import BEYOND_KEY, letters_of, validation_sentences
from influence.select.selector import Selector, load_selector, renamed

_MOST_MAPS = 12
_MAP_SIDE = 24
_OPEN_RULES = 12
_MOST_TICKS = 12


def selector_document(source: Path, *, anonymous: bool = False) -> Document:
    selector = _public(load_selector(source), anonymous)
    rules = [[code(name), condition] for name, condition in rule_rows(selector)]
    sections = [
        Section("answer", "How good it is", [Paragraph(" ".join(validation_sentences(selector)))]),
        Section("map", "Decision map", list(_maps(selector))),
        Section("rules", "Rules", [TextTable(["algorithm", "is chosen"], rules, shown=_OPEN_RULES)]),
    ]
    subtitle = f"Which of {len(selector.algorithms)} algorithms to use, by {series(map(code, selector.space.names))}."
    return Document(source.stem, subtitle, sections)


def _public(selector: Selector, anonymous: bool) -> Selector:
    """The selector with other names for the algorithms and input values that are private paths or hosts."""
    values = [*selector.algorithms, *choice_values([selector.space])]
    words = {*selector.space.names, *filter(str.isalpha, values)}
    levels = Levels(values, Places(None, (), words, anonymous=anonymous))
    algorithms, tree = tuple(map(levels.name, selector.algorithms)), renamed(selector.tree, levels.name)
    default = selector.default and levels.name(selector.default)
    return replace(selector, space=levels.space(selector.space), tree=tree, algorithms=algorithms, default=default)


def _maps(selector: Selector) -> Iterator[Block]:
    letters, count = letters_of(selector), count_maps(selector)
    for at, decisions in enumerate(islice(decision_maps(selector, _MAP_SIDE, _MAP_SIDE), _MOST_MAPS), 1):
        caption = f"The choice{' where ' + assignments(decisions.fixed) if decisions.fixed else ' at each input'}."
        caption += f" {BEYOND_KEY}" * decisions.goes_beyond
        alt = f"A grid of coloured cells. {plain(caption)} The rules below say the same."
        yield Figure(f"map-{at}", caption, alt, partial(_draw_map, decisions, letters))
    if count > _MOST_MAPS:
        yield Paragraph(f"{counted(count - _MOST_MAPS, 'more map')} would not fit here.")


def _draw_map(decisions: DecisionMap, letters: dict[str, str]) -> Axes:
    """`letters` names each algorithm in the cells, as the colours run out after six. The default's is a dot."""
    others = [name for name, letter in letters.items() if letter != "."]
    colours = dict.fromkeys(letters, RULE) | {name: SERIES[at % len(SERIES)] for at, name in enumerate(others)}
    choices = decisions.choices
    with canvas(None, 4.0 if decisions.down else 2.0) as ax:
        cells = to_rgba_array([colours[name] for name in choices.flat]).reshape(*choices.shape, 4)
        ax.pcolormesh(*(np.arange(n + 1) - 0.5 for n in choices.shape[::-1]), cells, edgecolors="white", linewidth=0.4)
        size = min(SMALL, 150 / max(choices.shape[0], 0.7 * choices.shape[1]))
        for (row, column), name in np.ndenumerate(choices):
            if name in others:
                ax.text(column, row, letters[name], ha="center", va="center_baseline", size=size, color="white")
        ax.set_xticks(*_ticks(decisions.column_labels), rotation=45, ha="right", rotation_mode="anchor")
        ax.set_xlabel(label(with_unit(decisions.across.name, decisions.across.unit)))
        ax.set_yticks([])
        if decisions.down:
            ax.set_yticks(*_ticks(decisions.row_labels))
            ax.set_ylabel(label(with_unit(decisions.down.name, decisions.down.unit), 30))
        ax.spines[["left", "bottom"]].set_visible(False)
        ax.tick_params(length=0)
        titles = {name: f"{letters[name]}: {name}" if name in others else name for name in letters if name in choices}
        legend_above(ax, 2, handles=[Patch(color=colours[name], label=label(titles[name], 26)) for name in titles])
    return ax


def _ticks(labels: Sequence[str]) -> tuple[list[int], list[str]]:
    step = -(-len(labels) // _MOST_TICKS)
    places = [at for at, text in enumerate(labels) if at % step == 0 or text.endswith(BEYOND)]
    return places, [label(labels[at], 14) for at in places]
