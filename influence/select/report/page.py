"""The report of a selector: how good it is, its decision maps and its rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from influence.core import with_unit
from influence.report import (
    RULE,
    SERIES,
    SMALL,
    WHITE,
    Block,
    Cells,
    Chart,
    Document,
    Dots,
    Figure,
    Levels,
    Mark,
    Paragraph,
    Places,
    Section,
    Text,
    TextTable,
    assignments,
    choice_values,
    code,
    counted,
    label,
    named_axis,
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
        yield Figure(f"map-{at}", caption, alt, _chart(decisions, letters))
    if count > _MOST_MAPS:
        yield Paragraph(f"{counted(count - _MOST_MAPS, 'more map')} would not fit here.")


def _chart(decisions: DecisionMap, letters: dict[str, str]) -> Chart:
    """`letters` names each algorithm in the cells, as the colours run out after six. The default's is a dot."""
    others = [name for name, letter in letters.items() if letter != "."]
    colours = dict.fromkeys(letters, RULE) | {name: SERIES[at % len(SERIES)] for at, name in enumerate(others)}
    choices = decisions.choices
    size = min(SMALL, 150 / max(choices.shape[0], 0.7 * choices.shape[1]))
    codes = np.array([list(letters).index(name) for name in choices.flat], float).reshape(choices.shape)
    marks: list[Mark | Cells] = [Cells(codes, [*colours.values(), WHITE], (0, len(colours)), gap=0.4)]
    for (row, column), name in np.ndenumerate(choices):
        if name in others:
            marks.append(Text(column, row, WHITE, text=letters[name], size=size, align="center", centred=True))
    titles = {name: f"{letters[name]}: {name}" if name in others else name for name in letters if name in choices}
    marks += [Dots([], [], colours[name], marker="s", size=7, label=label(titles[name], 26)) for name in titles]
    across, down = decisions.across, decisions.down
    title = label(with_unit(across.name, across.unit))
    x = named_axis(_ticks(decisions.column_labels), (-0.5, choices.shape[1] - 0.5), title, 45)
    title = label(with_unit(down.name, down.unit), 30) if down else ""
    y = named_axis(_ticks(decisions.row_labels), (-0.5, len(choices) - 0.5), title)
    return Chart(x, y, marks, 288 if down else 144)


def _ticks(labels: Sequence[str]) -> list[str]:
    step = -(-len(labels) // _MOST_TICKS)
    return [label(text, 14) * (at % step == 0 or text.endswith(BEYOND)) for at, text in enumerate(labels)]
