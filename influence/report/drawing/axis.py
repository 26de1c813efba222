"""A chart's axes, and where their ticks lie."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from influence.report.drawing.lettering import label

_LOGARITHMIC = 6.0  # the ratio of the largest value to the smallest from which an axis is logarithmic
_MOST_DECADES = 7

Ticks = Callable[[float, float], Sequence[float]]  # from the lowest and the highest value in view


def round_ticks(
    low: float, high: float, bins: int = 5, steps: Sequence[float] = (1, 2, 2.5, 5), *, whole: bool = False
) -> list[float]:
    """At most `bins` + 1 multiples of a round step."""
    least = max((high - low) / bins, 1e-15 * abs(low), 1.0 if whole else 1e-300)
    sizes = (step * 10.0 ** (math.floor(math.log10(least)) + power) for power in (0, 1) for step in steps)
    size = next(size for size in sizes if size >= least * (1 - 1e-9) and not (whole and size % 1))
    return [size * at for at in range(math.ceil(low / size - 1e-9), math.floor(high / size + 1e-9) + 1)]


def whole_ticks(low: float, high: float) -> list[float]:
    return round_ticks(low, high, 6, (1, 2, 5), whole=True)


def _log_ticks(steps: Sequence[int], low: float, high: float) -> list[float]:
    first, last = math.floor(math.log10(low)), min(math.floor(math.log10(high)), 307)
    stride = -(-(last - first + 1) // (_MOST_DECADES + 1))
    return [step * 10.0**power for power in range(first, last + 1) if power % stride == 0 for step in steps]


def _factor_ticks(low: float, high: float) -> list[float]:
    low, high = np.clip([low, high], -600, 600)
    if high - low < math.log(5):
        changes = round_ticks(math.expm1(low), math.expm1(high), 6, (1, 2, 5))
        return [math.log1p(change) for change in changes if change > -1]
    unit = math.log(2 if high - low < math.log(200) else 10)
    return [unit * power for power in whole_ticks(low / unit, high / unit)]


def tick_text(value: float) -> str:
    mantissa, _, exponent = f"{value + 0.0:,.6g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")


def percent_text(value: float) -> str:
    return f"{tick_text(100 * value)}%"


@dataclass(frozen=True)
class Axis:
    """Without `limits` it spans the marks and a `margin`. A `bare` one has no line, and names rather than values."""

    title: str = ""
    log: bool = False
    limits: tuple[float, float] | None = None
    ticks: Ticks = round_ticks
    text: Callable[[float], str] = tick_text
    grid: bool = False
    bare: bool = False
    slant: int = 0  # degrees
    margin: float = 0.05


def value_axis(title: str, values: Any = (), *, upright: bool = False, **settings: Any) -> Axis:
    """It is logarithmic if the values span enough to need it."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    axis = Axis(label(title, 34 if upright else 46))
    if len(values) and values.min() > 0 and values.max() > _LOGARITHMIC * values.min():
        decades = math.log10(values.max()) - math.log10(values.min())
        if not upright and not 1e-3 < values.min() < values.max() < 1e4:
            decades *= 1.5  # long labels side by side need more room
        steps = (1, 2, 3, 5) if decades < 1.2 else (1, 2, 5) if decades < 2 else (1, 3) if decades < 3 else (1,)
        axis = replace(axis, log=True, ticks=partial(_log_ticks, steps))
    return replace(axis, **settings)


def y_axis(title: str, values: Any = (), **settings: Any) -> Axis:
    return value_axis(title, values, upright=True, grid=True, **settings)


def factor_axis(title: str, **settings: Any) -> Axis:
    """It holds logarithms, so that halving and doubling are equally long."""
    return value_axis(title, ticks=_factor_ticks, text=lambda value: f"×{tick_text(math.exp(value))}", **settings)


def named_axis(names: Sequence[str], limits: tuple[float, float], title: str = "", slant: int = 0) -> Axis:
    """The names stand at 0, 1, ..., and an empty one leaves a gap."""
    places = [at for at, name in enumerate(names) if name]
    return Axis(title, False, limits, lambda *_: places, lambda at: names[round(at)], bare=True, slant=slant)


def rows_axis(names: Sequence[str], title: str = "") -> Axis:
    """Rows 0, 1, ... from the top, with short names at their left."""
    return named_axis([label(name, 24) for name in names], (len(names) - 0.4, -0.6), title)
