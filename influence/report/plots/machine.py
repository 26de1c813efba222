"""The machine's speed over a study."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from influence.report.analysis.machine import speeds_of
from influence.report.analysis.subject import Source, need, subject_of
from influence.report.plots import canvas as c

_TICKS = (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10)
_WIDE = 2.5  # the ratio of the highest speed to the lowest, from which the axis is logarithmic


def machine(source: Source, *, ax: Axes | None = None) -> Axes:
    """The machine's estimated speed at each run with its 90% interval, and what the repeated runs show of it.

    Args:
        source: The path of the folder of a study from which drift was removed.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> study = Study(Space.from_dict({"options": {"n": {"min": 1, "max": 20}}}), "random", folder="out")
        >>> load = iter(range(10, 200))
        >>> study.optimize(lambda c: c["n"] * next(load))
        >>> machine("out").figure.savefig("machine.pdf")
    """
    found = need(speeds_of(subject_of(source).outcome), "no drift was removed from these runs")
    assert found
    order = np.arange(1, len(found.speeds) + 1)
    with c.canvas(ax) as ax:
        drawn = c.thinned(len(order))
        speeds, width = found.speeds[drawn], np.exp(1.645 * found.errors[drawn])
        ax.axhline(1, color=c.MUTED, linestyle="--", linewidth=0.8)
        ax.fill_between(order[drawn], speeds / width, speeds * width, color=c.BLUE, alpha=0.15, linewidth=0)
        ax.plot(order[drawn], speeds, color=c.BLUE, linewidth=1.2, label="estimate")
        known = np.isfinite(found.shown)
        for label, chosen, colour in (
            ("reference run", found.reference, c.ORANGE),
            ("other repeat", ~found.reference, c.GREY),
        ):
            if len(rows := np.flatnonzero(known & chosen)[c.thinned(int((known & chosen).sum()))]):
                ax.scatter(order[rows], found.shown[rows], color=colour, label=label, zorder=3, **c.dots(len(order)))
        c.count_axis(ax.xaxis, "Runs")
        c.value_axis(ax.yaxis, "Speed, against the average")
        low, high = ax.dataLim.intervaly
        if high > _WIDE * low:
            ax.set_yscale("log")
            ax.yaxis.set_major_locator(ticker.FixedLocator(_TICKS))
            ax.yaxis.set_minor_locator(ticker.NullLocator())
        ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        ax.set_xlim(0, 1.02 * len(order) + 0.5)
        c.legend_above(ax)
    return ax
