"""What every kind of option offers. The methods here serve any kind whose values are listed."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from influence.core import InfluenceError, Key, brief, listed
from influence.space.options.values import Value, check_value, from_numpy, kind_of, show_value

if TYPE_CHECKING:
    import pandas as pd

    from influence.space.options.relations import Relation

Entry = Mapping[str, Any]  # an option's table in a study file

SHAPES = "Write a list such as [1, 2, 4], or a range such as { min = 1, max = 8 }."
COMMON_FIELDS = ("log", "default", "when", "role", "unit", "flag")  # they are also keys of an entry

_TOLERANCE = 1e-12  # relative: forgives the last digits of a number that went through a file or a sum


@dataclass(frozen=True)
class Option(ABC):
    """One setting of a program, with the values that it can take.

    An option whose `when` does not hold is inactive, and its value is None. In a matrix a value is a code: 0 or 1,
    the position of a choice, the number itself, or NaN. `flag` is what a program gets: a boolean's text when it is
    on, a pattern such as `-j{}` for the others, or a text for each of the `values`. Methods that map an array of codes
    keep its shape.
    """

    kind: ClassVar[str]  # its name in files
    keys: ClassVar[Mapping[str, Key]] = {"values": Key(list, "the values to choose from")}  # of its entry

    boolean: ClassVar[bool] = False  # it is off or on, and an inactive one counts as off
    categorical: ClassVar[bool] = False  # its codes only tell labels apart
    ordered: ClassVar[bool] = False  # its codes are quantities, which can be compared and interpolated
    continuous: ClassVar[bool] = False  # it takes any number in a range, and `values` is empty

    name: str
    values: Sequence[Any] = ()
    _: KW_ONLY
    log: bool = False
    default: Value | None = None
    when: str | None = None
    role: Literal["option", "input"] = "option"
    unit: str = ""
    flag: str | Sequence[str] | None = None
    items: tuple[str, ...] = field(default=(), init=False, repr=False)  # what each value puts in order, if anything

    def __post_init__(self) -> None:
        given = self.values
        object.__setattr__(self, "values", self._tidy())
        self._check()
        if not isinstance(self.flag, str | None):
            object.__setattr__(self, "flag", self._flags_in_order(given, self.flag))
        object.__setattr__(self, "default", self.low if self.default is None else self.accept(self.default))

    def _tidy(self) -> Sequence[Any]:
        """The values that were given, each once, in the order of their codes."""
        return tuple(dict.fromkeys(map(from_numpy, self.values)))

    def _check(self) -> None:
        if not self.name.strip() or not (self.values or self.continuous):
            raise InfluenceError("an option needs a name and at least one value", where=self.place, fix="Add them.")

    def _flags_in_order(self, given: Sequence[Any], flags: Sequence[str]) -> tuple[str, ...]:
        if not isinstance(given, list | tuple) or not 0 < len(given) == len(flags):
            fix = 'List the values, and give each one text: "" passes nothing.'
            raise InfluenceError("a list of flags needs as many listed values", where=self.place, fix=fix)
        by_value = dict(zip(map(self.accept, given), flags, strict=True))
        return tuple(by_value[value] for value in self.values)

    # Its entry in a study file, and its column in a table

    @classmethod
    def matches(cls, entry: Entry) -> bool:
        """Whether the entry describes an option of this kind."""
        return "values" in entry and entry.get("kind", kind_of(entry["values"])) == cls.kind

    @classmethod
    def read(cls, entry: Entry) -> dict[str, Any]:
        """The fields that a matching entry's own `keys` give."""
        values = entry["values"]
        if extra := [key for key in entry if key not in ("values", "kind", *COMMON_FIELDS)]:
            raise InfluenceError(f"has both values and {extra[0]}", fix="Give a list or a range, not both.")
        if not values:
            raise InfluenceError("has no values", fix=SHAPES)
        seen: set[object] = set()
        for value in values:
            check_value(value)
            if value in seen or show_value(value) in seen:
                raise InfluenceError(f"lists {brief(value)} twice", fix="List each value once.")
            seen |= {value, show_value(value)}
        if not cls.can_hold(values):
            raise InfluenceError(f"its values are not {cls.kind}", fix="Remove kind.")
        return {"values": values, "default": values[0]}

    def write(self) -> dict[str, Any]:
        """The keys that `read` turns back into these values."""
        return {"values": list(self.values)} | ({} if kind_of(self.values) == self.kind else {"kind": self.kind})

    @classmethod
    def can_hold(cls, values: Sequence[Value]) -> bool:
        """Whether an option of this kind can have just these values, such as those of a table's column."""
        return False

    # Its values

    @property
    def size(self) -> float:
        """How many values there are."""
        return len(self.values) or math.inf

    @property
    def constant(self) -> bool:
        return len(self.values) == 1 and self.when is None

    @property
    def nominal(self) -> bool:
        """Whether its values are unrelated labels, so that a run at one says nothing about another."""
        return self.categorical and not self.items

    @property
    def low(self) -> Any:
        return self.values[0]

    @property
    def high(self) -> Any:
        return self.values[-1]

    @property
    def minimal(self) -> Value | None:
        """Its value in the configuration with the fewest features."""
        return self.low

    @property
    def span(self) -> float:
        """What a difference of codes is divided by to give a distance. Without an order that distance is 0."""
        return math.inf

    @cached_property
    def whole(self) -> bool:
        """Whether every value is an integer."""
        return bool(self.values) and all(type(value) is int for value in self.values)

    # Parsing

    @abstractmethod
    def parse(self, cell: object) -> Value | None:
        """Read a cell or a typed word; a blank one is None. A number may lie outside the option's values."""

    def accept(self, cell: object) -> Value:
        """Like `parse`, but only one of the option's own values will do."""
        value = self.parse(cell)
        if value is None or (own := self._own(value)) is None:
            raise InfluenceError(
                f"{brief(cell)} is not one of its values", where=self.place, fix=f"It takes {self.domain}."
            )
        return own

    def _own(self, value: Value) -> Value | None:
        """The option's own value that a parsed one stands for."""
        return value if value in self._positions else None

    @cached_property
    def _positions(self) -> dict[Value, int]:
        return {value: position for position, value in enumerate(self.values)}

    # Encoding

    def code(self, value: Value | None) -> float:
        return math.nan if value is None else float(value)

    def value(self, code: float) -> Value | None:
        return self.values_of(np.array([code], float))[0]

    @abstractmethod
    def values_of(self, codes: np.ndarray) -> list[Any]:
        """The values of codes of shape (n,), with None for NaN."""

    def encode(self, cell: object) -> float:
        return self.code(self.parse(cell))

    def encode_column(self, cells: pd.Series) -> np.ndarray:
        """The codes of n cells, shape (n,)."""
        which, distinct = cells.factorize()
        return np.array([*map(self.encode, distinct), np.nan])[which]

    @cached_property
    def codes(self) -> np.ndarray:
        """The code of every value, in rising order. Look at `size` first: a range may have billions."""
        return np.array(self.values, float)

    def codes_at(self, positions: np.ndarray) -> np.ndarray:
        """The codes of the values at these positions."""
        return self.codes[positions]

    def column(self, codes: np.ndarray) -> np.ndarray:
        """Codes as an expression reads them."""
        return codes

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        """The closest code that the option allows. NaN stays NaN."""
        known = self.codes
        return np.where(np.isnan(codes), np.nan, known[np.searchsorted((known[1:] + known[:-1]) / 2, codes)])

    def rounded(self, codes: np.ndarray) -> np.ndarray:
        """Like `nearest`, but short enough for a person to read and type."""
        return np.asarray(self.nearest(codes))

    def allows(self, codes: np.ndarray) -> np.ndarray:
        near = np.abs(self.nearest(codes) - codes) <= _TOLERANCE * np.abs(codes) * (not self.whole)
        return near & np.isfinite(codes)

    # Drawing and stepping

    def spread(self, fractions: np.ndarray) -> np.ndarray:
        """Map numbers in [0, 1] to codes: evenly over the values, or over the logarithm of a `log` range."""
        return self.codes_at(np.minimum((fractions * len(self.values)).astype(np.int64), len(self.values) - 1))

    def grid(self, most: int) -> tuple[Value, ...]:
        """Every value, or at most `most` that are spread from the first to the last."""
        if self.size <= most:
            return tuple(self.values)
        return tuple(self.values_of(np.unique(self.spread(np.linspace(0, 1, most)))))

    def levels(self, most: int) -> tuple[Value, ...]:
        """The values that stand for the option: a grid of `most` where they are ordered, and else all."""
        return self.grid(most) if self.ordered else tuple(self.values)

    def moves(self, code: float, rng: np.random.Generator) -> np.ndarray:
        """The codes that a local search may step to from this one, shape (m,). They may include it."""
        return self.codes

    # The order of its `items`. Most kinds have none.

    @property
    def any_order(self) -> bool:
        """Whether it takes every ordering."""
        return False

    @property
    def wide(self) -> bool:
        """Whether its orderings are too many to list."""
        return False

    @property
    def relations(self) -> tuple[Relation, ...]:
        """What can be said of its orderings."""
        return ()

    def places(self, codes: np.ndarray) -> np.ndarray:
        """Each item's position from 0, (n, items), or NaN."""
        return np.empty((len(codes), 0))

    def pairs(self, codes: np.ndarray) -> np.ndarray:
        """For each pair of items, (n, pairs): 1 if they stand as in `items`, else 0, and a half for NaN."""
        places, (first, second) = self.places(codes), np.triu_indices(len(self.items), 1)
        return np.where(np.isnan(codes)[:, None], 0.5, places[:, first] < places[:, second])

    def axes(self, codes: np.ndarray) -> list[np.ndarray]:
        """Families of axes, each (n, axes), for the ways in which an order tends to matter."""
        return []

    # Printing

    @property
    def labels(self) -> tuple[str, ...]:
        """The user's own words that its values are made of."""
        return tuple(value for value in self.values if isinstance(value, str)) if self.nominal else self.items

    def relabelled(self, rename: Callable[[str], str]) -> Option:
        """The same option with each label, and each value that is text, renamed. Its codes stay."""
        if not self.labels:
            return self
        default, *values = (rename(v) if isinstance(v, str) else v for v in (self.default, *self.values))
        return replace(self, values=values, default=default)

    def flag_of(self, value: Value | None) -> str:
        """What the program gets for this value. A `{}` in it stands for the value."""
        if value is None or self.flag is None:
            return ""
        if isinstance(self.flag, str):
            return "" if self.boolean and not value else self.flag
        return self.flag[self._positions[value]] if value in self._positions else ""

    @property
    def place(self) -> str:
        return f"option {brief(self.name)}"

    @property
    def domain(self) -> str:
        """The values, in words."""
        return listed(map(show_value, self.values))
