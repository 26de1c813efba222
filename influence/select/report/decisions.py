"""A selector's decision maps: its choices over two inputs, for each setting of the others."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from influence.select.selector import Selector
from influence.select.timings import is_power_of_two
from influence.space import Configuration, Option, Value, whole_if_possible

BEYOND = "*"  # marks a value outside the measured range
_MOST_OTHER_VALUES = 4  # of a number that is not on the map


class DecisionMap(NamedTuple):
    """`choices[i, j]` is the algorithm at `rows[i]` and `columns[j]`. With one input there is no `down`."""

    fixed: Configuration
    across: Option
    columns: tuple[Value, ...]
    down: Option | None
    rows: tuple[Value | None, ...]
    choices: np.ndarray

    @property
    def column_labels(self) -> list[str]:
        return _labels(self.across, self.columns)

    @property
    def row_labels(self) -> list[str]:
        return _labels(self.down, self.rows) if self.down else [""]

    @property
    def goes_beyond(self) -> bool:
        return any(label.endswith(BEYOND) for label in (*self.column_labels, *self.row_labels))


def _axes(selector: Selector) -> tuple[list[Option], dict[str, tuple[Value, ...]]]:
    space, tested = selector.space, {selector.space.names[test.column] for test in selector.tests}
    names = list(dict.fromkeys(name for name in (selector.size, selector.count, *space.names) if name))
    others = {}
    for option in (space[name] for name in names[2:] if name in tested):
        most = _MOST_OTHER_VALUES if option.ordered else len(option.values)
        others[option.name] = _values(selector, option, most)
    return [space[name] for name in names[:2]], others


def _values(selector: Selector, option: Option, most: int) -> tuple[Value, ...]:
    """Measured values, and one in each stretch beyond them that the rules treat apart."""
    if not option.ordered:
        return option.grid(most)
    column, step = selector.space.index(option.name), 1 if option.whole else (abs(option.high) or 1) / 100
    low, high, beyond = option.low, option.high, set[float]()
    for _, kind, code in (test for test in selector.tests if test.column == column):
        if kind == "power of two":  # the nearest number of the other kind than the edge
            beyond.add(high + 1 if is_power_of_two(np.array(high)) else math.ldexp(1, min(math.frexp(high)[1], 1023)))
            if low > 2:
                beyond.add(low - 1 if is_power_of_two(np.array(low)) else math.ldexp(0.5, math.frexp(low)[1]))
        elif code < low or (kind, code) == ("<", low):
            beyond.add(code - step * (kind == "<"))
        elif code > high or (kind, code) == ("<=", high):
            beyond.add(code + step * (kind == "<="))
    return tuple(sorted([*option.grid(most), *map(whole_if_possible, beyond)]))


def _labels(option: Option, values: tuple[Value | None, ...]) -> list[str]:
    if not option.ordered:
        return [size_text(value) for value in values]
    return [size_text(value) + BEYOND * (not option.low <= option.code(value) <= option.high) for value in values]


def count_maps(selector: Selector) -> int:
    return math.prod(map(len, _axes(selector)[1].values()))


def decision_maps(selector: Selector, most_columns: int, most_rows: int) -> Iterator[DecisionMap]:
    """The maps at the measured values, or at an even share of them, and wherever a rule lies beyond them."""
    space, (axes, others) = selector.space, _axes(selector)
    across, down = axes[0], axes[1] if len(axes) > 1 else None
    columns, rows = _values(selector, across, most_columns), _values(selector, down, most_rows) if down else (None,)
    usual = {option.name: option.default for option in space.options}
    for values in itertools.product(*others.values()):
        fixed: Configuration = dict(zip(others, values, strict=True))
        cells = [usual | fixed | {across.name: x} | ({down.name: y} if down else {}) for y in rows for x in columns]
        choices = selector.choose(space.encode(cells)).reshape(len(rows), len(columns))
        yield DecisionMap(fixed, across, columns, down, rows, choices)


def size_text(value: object) -> str:
    """A short label for an axis: 65536 is 64Ki."""
    for unit, letters in ((2**30, "Gi"), (2**20, "Mi"), (2**10, "Ki")):
        if type(value) is int and value >= 4096 and value % unit == 0 and value < 1024 * unit:
            return f"{value // unit}{letters}"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
