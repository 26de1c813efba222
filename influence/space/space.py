"""The options of a program, and which combinations of their values are valid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import InfluenceError, PathLike, brief, did_you_mean, one_or_many
from influence.space import blame, drawing, encoding, listing, nearest, table
from influence.space.expr.expression import Expression
from influence.space.expr.syntax import quote_name, quote_value
from influence.space.factors import Factor, fold
from influence.space.options.base import Option
from influence.space.options.kinds import read_option, write_option
from influence.space.options.values import Configuration, is_blank
from influence.space.rows import distinct_rows, pack, row_keys
from influence.space.rules import Columns, Rules
from influence.space.sat import counting
from influence.space.sat.cnf import Cnf

if TYPE_CHECKING:
    import pandas as pd

    from influence.space.sat.solver import Solver

MAX_OPTIONS = 100_000
Partial = Mapping[str, Any]

# A whole study file may be passed, so its other sections are let through.
_KEYS = ("options", "constraints", "groups", "rows", "name", "version", "run", "metrics", "tune")
_SHAPE = 'Write {"options": {"threads": [1, 2, 4]}, "constraints": {"few": "threads < 4"}}.'


class Space:
    """Options with named constraints, or the rows of a table.

    A configuration is a dict in the user's own names, with None for an inactive option. A matrix holds
    configurations as rows of codes, one column for each option. `groups` are booleans that stand for one choice.
    """

    def __init__(
        self,
        options: Iterable[Option],
        constraints: Mapping[str, str | Expression] | None = None,
        *,
        groups: Iterable[Sequence[str]] = (),
        rows: np.ndarray | None = None,
        name: str = "",
    ) -> None:
        if isinstance(options, Mapping):
            raise InfluenceError("a space is made with Space.from_dict, Space.from_table or Space.load", fix=_SHAPE)
        self.options = tuple(options)
        if len(self.names) > MAX_OPTIONS:
            raise InfluenceError(f"{len(self.names):,} options; the limit is {MAX_OPTIONS:,}", fix="Use fewer.")
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InfluenceError(f"two options are named {brief(twice[0])}", fix="Rename one.")
        self.name = name
        self.inputs = tuple(option.name for option in self.options if option.role == "input")
        self.rules = Rules(self.options, constraints or {})
        self.constraints = self.rules.constraints
        self.groups = tuple(tuple(group) for group in groups if len(group) > 1)
        members = [name for group in self.groups for name in group]
        if len(set(members)) < len(members) or any(not self[name].boolean for name in members):
            raise InfluenceError("a group holds booleans that are in no other group", where="groups", fix="Mend it.")
        self.rows = None if rows is None else distinct_rows(rows[self.rules.satisfied(rows)])
        self._listed: tuple[int, np.ndarray | None] = (-1, None)

    @classmethod
    def load(cls, path: PathLike) -> Space:
        """Read a study file, a model in any supported format, or a table of configurations."""
        from influence.formats import load_space

        return load_space(path)

    @classmethod
    def from_table(cls, frame: pd.DataFrame, inputs: str | Iterable[str] = ()) -> Space:
        """The space in which valid means "is a row of `frame`"."""
        import pandas as pd

        frame = pd.DataFrame(frame)
        options = table.options_of(frame, one_or_many(inputs))
        rows = distinct_rows(encoding.encode_frame(options, frame))
        return cls(table.with_conditions(options, rows), groups=table.groups_of(options, rows), rows=rows)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Space:
        """Build a space from `options` and `constraints` as a study file writes them."""
        if not isinstance(stored, Mapping):
            raise InfluenceError(f"a space cannot be {brief(stored)}", fix=_SHAPE)
        if unknown := [key for key in stored if key not in _KEYS]:
            raise InfluenceError(f"unknown key {brief(unknown[0])}", fix=f"{did_you_mean(unknown[0], _KEYS)} {_SHAPE}")
        for key in ("options", "constraints"):
            if not isinstance(stored.get(key, {}), Mapping):
                raise InfluenceError(f"{key} must be a table", fix=f"Write [{key}], and below it one on each line.")
        options = [read_option(name, raw) for name, raw in stored.get("options", {}).items()]
        if not options:
            raise InfluenceError("there are no options", fix="List them under [options], as in threads = [1, 2, 4].")
        rows = None if stored.get("rows") is None else np.array(stored["rows"], float).reshape(-1, len(options))
        groups, name = stored.get("groups", ()), str(stored.get("name", ""))
        return cls(options, stored.get("constraints"), groups=groups, rows=rows, name=name)

    def to_dict(self, rows: bool = True) -> dict[str, Any]:
        """What `from_dict` reads. Without `rows`, a table becomes every combination of its columns' values."""
        constraints = {name: rule.text for name, rule in self.constraints.items()}
        if self.rows is not None and not rows:
            constraints |= table.group_rules(self.names, self.groups, self.rows)
        stored: dict[str, Any] = {"name": self.name, "options": {o.name: write_option(o) for o in self.options}}
        stored |= {"constraints": constraints, "groups": [list(group) for group in self.groups]}
        stored = {key: value for key, value in stored.items() if value}
        return stored | {"rows": pack(self.rows)} if rows and self.rows is not None else stored

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(option.name for option in self.options)

    def __getitem__(self, name: str) -> Option:
        return self.options[self.index(name)]

    def __contains__(self, name: object) -> bool:
        return name in self.rules.positions

    def __repr__(self) -> str:
        valid = f"{len(self.constraints)} constraints" if self.rows is None else f"{len(self.rows)} rows"
        return f"<Space of {len(self.options)} options and {valid}>"

    def index(self, name: str) -> int:
        if name not in self.rules.positions:
            raise InfluenceError(f"unknown option {brief(name)}", fix=did_you_mean(name, self.names))
        return self.rules.positions[name]

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        return fold(self.options, self.groups, {o.name for o in self.options if o.constant} - self.gapped)

    @cached_property
    def gapped(self) -> set[str]:
        """The options that are empty in some rows of a table."""
        gaps = () if self.rows is None else np.flatnonzero(np.isnan(self.rows).any(axis=0))
        return {self.names[column] for column in gaps}

    @cached_property
    def cnf(self) -> Cnf:
        return Cnf(self.rules)

    @cached_property
    def solver(self) -> Solver:
        from influence.space.sat.solver import Solver

        return Solver(self)

    def encode(self, configurations: Iterable[Partial] | pd.DataFrame) -> np.ndarray:
        """A matrix of codes. Other columns are ignored, and a number may lie outside its option's values."""
        if hasattr(configurations, "columns"):
            return encoding.encode_frame(self.options, configurations)
        return encoding.encode_records(self.options, configurations)

    def decode(self, matrix: np.ndarray) -> list[Configuration]:
        columns = [option.values_of(codes) for option, codes in zip(self.options, matrix.T, strict=True)]
        return [dict(zip(self.names, values, strict=True)) for values in zip(*columns, strict=True)]

    def frame(self, matrix: np.ndarray) -> pd.DataFrame:
        import pandas as pd

        columns = {option.name: option.values_of(codes) for option, codes in zip(self.options, matrix.T, strict=True)}
        return pd.DataFrame({name: pd.Series(v, dtype=object if None in v else None) for name, v in columns.items()})

    def columns(self, matrix: np.ndarray) -> Columns:
        """What an `Expression` is evaluated on."""
        return self.rules.columns(matrix)

    def key(self, configuration: Partial) -> tuple[Any, ...]:
        return tuple(configuration.get(name) for name in self.names)

    def accept(self, partial: Partial) -> Configuration:
        """The options' own values for a partial selection, which may be typed as text."""
        return {
            name: None if is_blank(cell) and self[name].parse(cell) is None else self[name].accept(cell)
            for name, cell in partial.items()
        }

    def normalise(self, configuration: Partial) -> Configuration:
        """The same configuration in the options' own values and order, with inactive options set to None."""
        return self.decode(self.settle(self.encode([self.accept(configuration)])))[0]

    @cached_property
    def defaults(self) -> np.ndarray:
        """Each option's default code, whether or not they are valid together."""
        return np.array([option.code(option.default) for option in self.options])

    def settle(self, matrix: np.ndarray) -> np.ndarray:
        """Empty the options that are inactive, and give empty ones that are active their default."""
        matrix = np.array(matrix, float)
        for name in self.rules.conditions:
            column = self.index(name)
            filled = np.where(np.isnan(matrix[:, column]), self.defaults[column], matrix[:, column])
            matrix[:, column] = np.where(self.rules.active(name, matrix), filled, np.nan)
        return matrix

    @cached_property
    def _row_keys(self) -> set[bytes]:
        return set() if self.rows is None else set(row_keys(self.rows))

    def valid(self, matrix: np.ndarray) -> np.ndarray:
        if self.rows is not None:
            return np.array([key in self._row_keys for key in row_keys(matrix)], bool)
        return ~self.rules.outside(matrix).any(axis=1) & self.rules.satisfied(matrix)

    def is_valid(self, configuration: Partial) -> bool:
        return not self.violations(configuration)

    def violations(self, configuration: Partial) -> list[str]:
        """The names of the constraints that a configuration breaks, and of options whose value does not fit."""
        return blame.violations(self, configuration)

    def check(self) -> None:
        """Refuse a space with no valid configuration, naming the constraints that clash."""
        # The solver sees a wide range only on a grid, so a random draw may find what it cannot.
        if self.complete({}) is None and not len(self.random(1, np.random.default_rng(0))):
            raise blame.contradiction(self)

    @cached_property
    def _default(self) -> Configuration:
        if (found := self.closest({})) is not None:
            return found
        self.check()
        return self.decode(self.random(1, np.random.default_rng(0)))[0]

    @property
    def default(self) -> Configuration:
        """The options' defaults, or the valid configuration nearest to them."""
        return dict(self._default)

    def closest(self, partial: Partial, to: Partial | None = None) -> Configuration | None:
        """The valid configuration that holds `partial` and differs from `to`, or the defaults, in fewest options."""
        return nearest.find(self, partial, nearest.aim_at(self, to, exact=True))

    def complete(self, partial: Partial, prefer: Partial | None = None) -> Configuration | None:
        """A valid configuration that holds `partial` and leans to `prefer`. Quicker than `closest`, and not exact."""
        return nearest.find(self, partial, nearest.aim_at(self, prefer, exact=False))

    def minimal(self, partial: Partial | None = None) -> Configuration | None:
        """A valid configuration that holds `partial`, with as few booleans on and numbers raised as can be."""
        return nearest.find(self, partial or {}, self._lowest)

    @cached_property
    def _lowest(self) -> nearest.Aim:
        return nearest.aim_at_end(self, [option.minimal for option in self.options])

    def may_be_empty(self, factor: Factor) -> bool:
        """Whether a valid configuration has no member of this group on."""
        return factor.name in self._optional_groups

    @cached_property
    def _optional_groups(self) -> set[str]:
        groups = [factor for factor in self.factors if factor.grouped]
        if self.rows is not None:
            return {factor.name for factor in groups if np.isnan(factor.codes(self.rows)).any()}
        return self.solver.optional(groups)

    def random(self, n: int, rng: np.random.Generator, exclude: Iterable[Partial] | np.ndarray = ()) -> np.ndarray:
        """`n` distinct valid rows, or all that are left. Under tight constraints they are not exactly uniform."""
        return drawing.draw(self, n, rng, exclude if isinstance(exclude, np.ndarray) else self.encode(exclude))

    def listing(self, limit: int) -> np.ndarray | None:
        """Every valid row, or None if there are more than `limit`."""
        if self.rows is None and self._listed[1] is None and limit > self._listed[0]:
            self._listed = limit, listing.list_space(self, limit)
        rows = self._listed[1] if self.rows is None else self.rows
        return rows if rows is not None and len(rows) <= limit else None

    def count(self) -> int | None:
        """The exact number of valid configurations, or None if they cannot be counted."""
        return self._count

    @cached_property
    def _count(self) -> int | None:
        return counting.count_space(self) if self.rows is None else len(self.rows)

    def restrict(self, fix: Partial | None = None, where: str | Iterable[str | Expression] = ()) -> Space:
        """The part of this space that has the values in `fix` and meets the conditions in `where`."""
        added: dict[str, str | Expression] = {}
        for name, value in self.accept(fix or {}).items():
            spelt = quote_name(name)
            same = f"active({spelt}) and " * (self[name].when is not None or name in self.gapped)
            added[f"fix {name}"] = f"not active({spelt})" if value is None else f"{same}{spelt} == {quote_value(value)}"
        added |= {f"where {rule}": rule for rule in one_or_many(where)}
        if not added:
            return self
        kept = {f"{name} (earlier)" if name in added else name: rule for name, rule in self.constraints.items()}
        return Space(self.options, kept | added, groups=self.groups, rows=self.rows, name=self.name)
