"""One option: its kind, its values, and their numeric codes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean, listed
from influence.space.steps import Steps

Value = bool | int | float | str
Configuration = dict[str, Value | None]
Kind = Literal["boolean", "choice", "numeric"]

TRUTH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
MAX_WHOLE = 2**53  # codes are floats, which hold whole numbers exactly up to here

_TOLERANCE = 1e-12  # relative: forgives the last digits of a number that went through a file or a sum


@dataclass(frozen=True)
class Option:
    """A boolean, a choice or a number.

    A continuous number has `bounds` and no `values`. An option whose `when` does not hold is inactive, and its
    value is None. In a matrix a value is a code: 0 or 1, the position of a choice, the number itself, or NaN.
    `flag` is what a program gets: a boolean's text when it is on, or a pattern such as `-j{}` for the others.
    """

    name: str
    kind: Kind
    values: Sequence[Any] = ()
    bounds: tuple[float, float] | None = None
    log: bool = False
    default: Value | None = None
    when: str | None = None
    role: Literal["option", "input"] = "option"
    unit: str = ""
    flag: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.values, Steps):
            values = tuple(value.item() if isinstance(value, np.generic) else value for value in self.values)
            object.__setattr__(self, "values", self._tidy(values))
        if not self.name.strip() or not (self.values or self.bounds):
            raise InfluenceError("an option needs a name and at least one value", where=self.place, fix="Add them.")
        if self.kind == "numeric" and not -math.inf < self.low <= self.high < math.inf:
            raise InfluenceError(f"{self.low} to {self.high} is not a finite, rising range", where=self.place)
        if self.log and self.low <= 0:
            raise InfluenceError("a logarithmic scale needs a minimum above 0", where=self.place, fix="Raise min.")
        given = self.default
        object.__setattr__(self, "default", self._usual() if given is None else self.accept(given))

    def _tidy(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if self.kind == "boolean":
            digits = all(type(value) is int for value in values)  # a table's 0 and 1 keep their spelling
            return tuple(sorted({int(bool(value)) if digits else bool(value) for value in values})) or (False, True)
        if self.kind == "choice":
            return tuple(dict.fromkeys(values))
        return tuple(sorted({value if abs(value) <= MAX_WHOLE else float(value) for value in values}))

    def _usual(self) -> Value:
        return self.low if self.continuous else self.values[0]

    @property
    def size(self) -> float:
        """How many values there are."""
        return len(self.values) or math.inf

    @property
    def place(self) -> str:
        return f"option {brief(self.name)}"

    @property
    def continuous(self) -> bool:
        return not self.values

    @property
    def constant(self) -> bool:
        return len(self.values) == 1 and self.when is None

    @property
    def low(self) -> Any:
        return self.values[0] if self.bounds is None else self.bounds[0]

    @property
    def high(self) -> Any:
        return self.values[-1] if self.bounds is None else self.bounds[1]

    @cached_property
    def _codes(self) -> np.ndarray:
        return np.arange(len(self.values), dtype=float) if self.kind == "choice" else np.array(self.values, float)

    @cached_property
    def _by_text(self) -> dict[str, Value]:
        return {show_value(value): value for value in self.values}

    @cached_property
    def _positions(self) -> dict[Value, int]:
        return {value: position for position, value in enumerate(self.values)}

    @cached_property
    def whole(self) -> bool:
        """Whether every value is an integer."""
        if isinstance(self.values, Steps):
            return self.values.whole
        return not self.continuous and all(type(value) is int for value in self.values)

    def codes_at(self, positions: np.ndarray) -> np.ndarray:
        """The codes of the values at these positions."""
        return self.values.at(positions) if isinstance(self.values, Steps) else self._codes[positions]

    def column(self, codes: np.ndarray) -> np.ndarray:
        """Codes as an expression reads them. An inactive boolean is false."""
        if self.kind == "choice":
            levels = np.array([*self.values, None], object)
            return levels[np.where(np.isnan(codes), -1, codes).astype(int)]
        return np.where(np.isnan(codes), 0.0, codes) if self.kind == "boolean" else codes

    def spread(self, fractions: np.ndarray) -> np.ndarray:
        """Map numbers in [0, 1] to codes: evenly over the values, or over the logarithm of a `log` range."""
        if self.log and (self.continuous or isinstance(self.values, Steps)):
            return self.rounded(self.low * (self.high / self.low) ** fractions)
        if self.continuous:
            return self.rounded(self.low + (self.high - self.low) * fractions)
        return self.codes_at(np.minimum((fractions * len(self.values)).astype(np.int64), len(self.values) - 1))

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        """The closest code that the option allows. NaN stays NaN."""
        if self.continuous:
            return np.clip(codes, self.low, self.high)
        if isinstance(self.values, Steps):
            return self.values.nearest(codes)
        known = self._codes
        return np.where(np.isnan(codes), np.nan, known[np.searchsorted((known[1:] + known[:-1]) / 2, codes)])

    def rounded(self, codes: np.ndarray) -> np.ndarray:
        """Like `nearest`, with a continuous number cut to six digits of its range: a person will read and type it."""
        codes = np.asarray(self.nearest(codes))
        if not self.continuous or self.low == self.high:
            return codes
        scale = codes if self.log else np.full(codes.shape, self.high - self.low)
        digits = (5 - np.floor(np.log10(np.nan_to_num(scale, nan=1.0)))).astype(int)
        short = np.array(list(map(round, codes.ravel().tolist(), digits.ravel().tolist()))).reshape(codes.shape)
        return np.where((codes == self.low) | (codes == self.high), codes, self.nearest(short))

    def allows(self, codes: np.ndarray) -> np.ndarray:
        return np.abs(self.nearest(codes) - codes) <= _TOLERANCE * np.abs(codes) * (not self.whole)

    def grid(self, most: int) -> tuple[Value, ...]:
        """Every value, or at most `most` that are spread from the first to the last."""
        if not self.continuous and len(self.values) <= most:
            return tuple(self.values)
        return tuple(self.values_of(np.unique(self.spread(np.linspace(0, 1, most)))))

    def code(self, value: Value | None) -> float:
        if value is None:
            return math.nan
        if self.kind != "choice":
            return float(value)
        return float(self._positions[value if value in self._positions else self.accept(value)])

    def value(self, code: float) -> Value | None:
        return self.values_of(np.array([code], float))[0]

    def values_of(self, codes: np.ndarray) -> list[Any]:
        """The values of a column of codes."""
        numbers = codes.tolist()
        if self.kind == "boolean" and not self.whole:
            return [None if code != code else code > 0.5 for code in numbers]
        if self.kind == "choice":
            return [None if code != code else self.values[int(code)] for code in numbers]
        if self.continuous or (isinstance(self.values, Steps) and not self.whole):
            return [None if code != code else code for code in numbers]
        return [None if code != code else whole_if_possible(code) for code in numbers]

    def parse(self, cell: object) -> Value | None:
        """Read a cell or a typed word as this option's kind. A number may lie outside the option's values."""
        cell = cell.item() if isinstance(cell, np.generic) else cell
        if self.kind == "choice" and isinstance(cell, str) and cell in self._by_text:
            return self._by_text[cell]
        if is_blank(cell):
            return None
        if self.kind == "choice":
            return self._parse_level(cell)
        number = _number(TRUTH_WORDS.get(str(cell).strip().lower(), cell) if self.kind == "boolean" else cell)
        if self.kind == "boolean":
            if number not in (0, 1):
                raise InfluenceError(f"{brief(cell)} is not a boolean", where=self.place, fix="Use true or false.")
            return int(number == 1) if self.whole else number == 1
        if number is None:
            raise InfluenceError(f"{brief(cell)} is not a number", where=self.place, fix=f"It takes {self.domain}.")
        return self.value(number)

    def _parse_level(self, cell: object) -> Value:
        text = show_value(cell).strip()
        if text in self._by_text:
            return self._by_text[text]
        # A spreadsheet or pandas may have turned the level "2" into 2.0, or "on" into True.
        meaning = _number(TRUTH_WORDS.get(text.lower(), cell))
        alike = [v for t, v in self._by_text.items() if _number(TRUTH_WORDS.get(t.lower(), t)) == meaning]
        if meaning is None or len(alike) != 1:
            raise InfluenceError(
                f"unknown level {brief(cell)}", where=self.place, fix=did_you_mean(text, self._by_text)
            )
        return alike[0]

    def accept(self, cell: object) -> Value:
        """Like `parse`, but only one of the option's own values will do."""
        value = self.parse(cell)
        if value is not None and self.kind != "numeric" and value in self._positions:
            return value
        code = np.array([self.code(value)])
        if not self.allows(code)[0]:
            raise InfluenceError(
                f"{brief(cell)} is not one of its values", where=self.place, fix=f"It takes {self.domain}."
            )
        return self.values_of(self.nearest(code))[0]

    @property
    def domain(self) -> str:
        """The values, in words."""
        if self.continuous:
            return f"any number from {self.low:g} to {self.high:g}"
        if isinstance(self.values, Steps) and len(self.values) > 3:
            steps = "" if self.values.step == 1 else f" in steps of {self.values.step}"
            return f"{self.low} to {self.high}{steps}"
        return listed(map(show_value, self.values))


def show_value(value: object) -> str:
    """A value as a study file spells it, without quotes."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def whole_if_possible(number: float) -> int | float:
    return int(number) if float(number).is_integer() and abs(number) <= MAX_WHOLE else number


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    # pandas' NA is recognised by name, to spare its import.
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell)


def _number(cell: Any) -> float | None:
    try:
        number = float(cell)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
