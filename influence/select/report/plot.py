"""Which algorithm a selector chooses where."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from influence.core import with_unit
from influence.report import RULE, SERIES, SMALL, canvas, label, legend_above
from influence.select.report.decisions import BEYOND, DecisionMap

_MOST_TICKS = 12


def draw_map(decisions: DecisionMap, letters: dict[str, str], ax: Axes) -> Axes:
    """`letters` names each algorithm in the cells, as the colours run out after six. The default's is a dot."""
    others = [name for name, letter in letters.items() if letter != "."]
    colours = dict.fromkeys(letters, RULE) | {name: SERIES[at % len(SERIES)] for at, name in enumerate(others)}
    choices = decisions.choices
    with canvas(ax) as ax:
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
