"""The options of a program, and which combinations of their values are valid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean, listed, one_or_many
from influence.space import drawing, encoding, listing, nearest, table
from influence.space.expr.expression import Columns, Expression
from influence.space.expr.syntax import quote_name, quote_value
from influence.space.factors import Factor, fold
from influence.space.options.base import Option
from influence.space.options.kinds import read_options, write_option
from influence.space.options.values import Configuration, is_blank
from influence.space.parts import IndependentPart, split
from influence.space.rows import distinct_rows, pack, row_keys
from influence.space.rules import Rules
from influence.space.sat import counting
from influence.space.sat.cnf import Cnf
from influence.space.sat.positions import Positions, stand_ins

if TYPE_CHECKING:
    import pandas as pd

    from influence.space.sat.solver import Solver

MAX_OPTIONS = 100_000
_MOST_KEPT = 1024
Partial = Mapping[str, Any]

# A whole study file may be passed, so its other sections are let through.
_KEYS = ("options", "constraints", "groups", "rows", "name", "version", "run", "metrics", "tune")
_SHAPE = 'Write {"options": {"threads": [1, 2, 4]}, "constraints": {"few": "threads < 4"}}.'


class Space:
    """Options with named constraints, or the rows of a table.

    A configuration is a dict in the user's own names, with None for an inactive option. A matrix holds
    configurations as rows of codes, in shape (rows, options). `groups` are booleans that stand for one choice.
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
        self._closest: dict[str, Configuration | None] = {}

    @classmethod
    def from_table(cls, frame: pd.DataFrame, inputs: str | Iterable[str] = ()) -> Self:
        """The space in which valid means "is a row of `frame`".

        Args:
            frame: Shape (configurations, options). An empty cell is an inactive option.
            inputs: The columns that the problem sets. They are modelled, but never tuned.

        Example:
            >>> space = Space.from_table(pd.DataFrame({"solver": ["cg", "cg", "lu"], "threads": [1, 2, 1]}))
            >>> space.is_valid({"solver": "lu", "threads": 2})
            False
        """
        import pandas as pd

        frame = pd.DataFrame(frame)
        options = table.options_of(frame, one_or_many(inputs))
        return cls.of_rows(options, encoding.encode_frame(options, frame))

    @classmethod
    def of_rows(cls, options: list[Option], matrix: np.ndarray) -> Self:
        """Like `from_table`, for codes of shape (rows, options)."""
        rows = distinct_rows(matrix)
        return cls(table.with_conditions(options, rows), groups=table.groups_of(options, rows), rows=rows)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Build a space from `options` and `constraints` as a study file writes them.

        Args:
            stored: `options` maps each name to a list, a `range` or an array of values, or to a dict with keys such
                as `min`, `max` and `when`. `constraints`, if there are any, maps a name to a condition.

        Example:
            >>> omega = {"min": 0.5, "max": 1.9, "when": "solver == 'sor'"}
            >>> Space.from_dict({"options": {"solver": ["cg", "sor"], "omega": omega, "levels": range(1, 9)}}).default
            {'solver': 'cg', 'omega': None, 'levels': 1}
        """
        if not isinstance(stored, Mapping):
            raise InfluenceError(f"a space cannot be {brief(stored)}", fix=_SHAPE)
        if unknown := [key for key in stored if key not in _KEYS]:
            raise InfluenceError(f"unknown key {brief(unknown[0])}", fix=f"{did_you_mean(unknown[0], _KEYS)} {_SHAPE}")
        for key in ("options", "constraints"):
            if not isinstance(stored.get(key, {}), Mapping):
                raise InfluenceError(f"{key} must be a table", fix=f"Write [{key}], and below it one on each line.")
        options = read_options(stored.get("options", {}))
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
        """The options' names, in the order in which they were given.

        Example:
            >>> Space.from_dict({"options": {"threads": [1, 2], "simd": [False, True]}}).names
            ('threads', 'simd')
        """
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
    def parts(self) -> list[IndependentPart]:
        return split(self)

    @cached_property
    def cnf(self) -> Cnf:
        return Cnf(self.rules, {name: stand_ins(self, option) for name, option in self.wide_permutations.items()})

    @cached_property
    def wide_permutations(self) -> dict[str, Option]:
        """Those with too many orderings to list. `cnf` has only a few of each, but the `solver` knows all."""
        return {o.name: o for o in self.options if o.wide}

    @cached_property
    def solver(self) -> Solver | Positions:
        from influence.space.sat.solver import Solver

        return Positions(self) if self.wide_permutations else Solver(self)

    def encode(self, configurations: Iterable[Partial] | pd.DataFrame) -> np.ndarray:
        """Codes of shape (rows, options). Other columns are ignored; a number may lie outside its option's values."""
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
        """Which rows of a matrix are valid, shape (rows,)."""
        if self.rows is not None:
            return np.array([key in self._row_keys for key in row_keys(matrix)], bool)
        return self.rules.valid(matrix)

    def is_valid(self, configuration: Partial) -> bool:
        """Whether a configuration has only the options' own values, and breaks no constraint.

        Args:
            configuration: A value for each option. An inactive or constant one may be left out.

        Example:
            >>> space = Space.from_dict({"options": {"threads": [1, 2, 4]}, "constraints": {"few": "threads < 4"}})
            >>> space.is_valid({"threads": 2}), space.is_valid({"threads": 4})
            (True, False)
        """
        return not self.violations(configuration)

    def violations(self, configuration: Partial) -> list[str]:
        """The names of the constraints that a configuration breaks, and of options whose value does not fit.

        Args:
            configuration: A value for each option. An inactive or constant one may be left out.

        Example:
            >>> space = Space.from_dict({"options": {"threads": [1, 2, 4]}, "constraints": {"few": "threads < 4"}})
            >>> space.violations({"threads": 5})
            ['the values of threads', 'few']
        """
        try:
            row = self.encode([configuration])
        except InfluenceError as error:
            return [f"{error.where}: {error.cause}" if error.where else error.cause]
        if self.valid(row)[0]:
            return []
        outside = [self.names[column] for column in np.flatnonzero(self.rules.outside(row)[0])]
        found = [f"the values of {name}" for name in outside if name not in self.gapped]
        found += self.rules.broken(row[0])
        return found or ["the rows of the table"]

    def check(self) -> None:
        """Refuse a space with no valid configuration, naming the constraints that clash."""
        # The solver sees a wide range only on a grid, so a random draw may find what it cannot.
        if self.complete({}) is None and not len(self.random(1, np.random.default_rng(0))):
            raise _contradiction(self)

    @cached_property
    def _default(self) -> Configuration:
        if (found := self.closest({})) is not None:
            return found
        self.check()
        return self.decode(self.random(1, np.random.default_rng(0)))[0]

    @property
    def default(self) -> Configuration:
        """The options' defaults, or the valid configuration nearest to them.

        Example:
            >>> Space.from_dict({"options": {"threads": [1, 2, 4]}, "constraints": {"some": "threads > 1"}}).default
            {'threads': 2}
        """
        return dict(self._default)

    def closest(self, partial: Partial, to: Partial | None = None) -> Configuration | None:
        """The valid configuration that holds `partial` and differs from `to`, or the defaults, in fewest options."""
        if to is not None:
            return nearest.find(self, partial, nearest.prefer_values(self, to, exact=True))
        # A study asks for the default at each input after every run.
        if (key := repr(dict(partial))) not in self._closest:
            if len(self._closest) >= _MOST_KEPT:
                self._closest.clear()
            self._closest[key] = self.closest(partial, {})
        return copy(self._closest[key])

    def complete(self, partial: Partial, prefer: Partial | None = None) -> Configuration | None:
        """A valid configuration that holds `partial`, or None if there is none.

        Args:
            partial: The values that some options must have.
            prefer: Values that the others lean to; by default, their defaults. The answer is found quickly, and
                need not be the nearest.

        Example:
            >>> options = {"mpi": [False, True], "ranks": [1, 2, 4]}
            >>> space = Space.from_dict({"options": options, "constraints": {"parallel": "ranks > 1 implies mpi"}})
            >>> space.complete({"ranks": 4})
            {'mpi': True, 'ranks': 4}
        """
        return nearest.find(self, partial, nearest.prefer_values(self, prefer, exact=False))

    def minimal(self, partial: Partial | None = None) -> Configuration | None:
        """A valid configuration that holds `partial`, with as few booleans on and numbers raised as can be.

        Args:
            partial: The values that some options must have. If no valid configuration has them, the answer is None.

        Example:
            >>> space = Space.from_dict({"options": {"simd": [True, False], "lto": [True, False], "tile": [32, 8]}})
            >>> space.minimal({"lto": True})
            {'simd': False, 'lto': True, 'tile': 8}
        """
        return nearest.find(self, partial or {}, self._lowest)

    @cached_property
    def _lowest(self) -> nearest.Preference:
        return nearest.prefer_end(self, [option.minimal for option in self.options])

    def may_be_empty(self, factor: Factor) -> bool:
        """Whether a valid configuration may have no member of this group on, or this option inactive."""
        if factor.grouped:
            return factor.name in self._optional_groups
        return factor.option.when is not None if self.rows is None else factor.name in self.gapped

    @cached_property
    def _optional_groups(self) -> set[str]:
        groups = [factor for factor in self.factors if factor.grouped]
        if self.rows is not None:
            return {factor.name for factor in groups if np.isnan(factor.codes(self.rows)).any()}
        return self.solver.optional(groups)

    def random(self, n: int, rng: np.random.Generator, exclude: Iterable[Partial] | np.ndarray = ()) -> np.ndarray:
        """`n` distinct valid rows, or all that are left. Under tight constraints they are not exactly uniform."""
        return self._drawing.distinct(n, rng, exclude if isinstance(exclude, np.ndarray) else self.encode(exclude))

    @cached_property
    def _drawing(self) -> drawing.Drawing:
        return drawing.Drawing(self)

    def listing(self, limit: int) -> np.ndarray | None:
        """Every valid row, or None if there are more than `limit`."""
        if self.rows is None and self._listed[1] is None and limit > self._listed[0]:
            self._listed = limit, listing.list_space(self, limit)
        rows = self._listed[1] if self.rows is None else self.rows
        return rows if rows is not None and len(rows) <= limit else None

    def count(self) -> int | None:
        """The exact number of valid configurations, or None if they cannot be counted, as with a continuous option.

        Example:
            >>> options = {"x": range(1, 101), "y": range(1, 101)}
            >>> Space.from_dict({"options": options, "constraints": {"order": "x < y"}}).count()
            4950
        """
        return self._count

    @cached_property
    def _count(self) -> int | None:
        return counting.count_space(self) if self.rows is None else len(self.rows)

    def restrict(self, fix: Partial | None = None, where: str | Iterable[str | Expression] = ()) -> Self:
        """The part of this space that has the values in `fix` and meets the conditions in `where`.

        Args:
            fix: The values at which to hold some options.
            where: A condition on the options, or several.

        Example:
            >>> space = Space.from_dict({"options": {"simd": [False, True], "tile": [8, 16, 32]}})
            >>> space.restrict({"simd": True}, where="tile >= 16").count()
            2
        """
        added: dict[str, str | Expression] = {}
        for name, value in self.accept(fix or {}).items():
            spelt = quote_name(name)
            same = f"active({spelt}) and " * (self[name].when is not None or name in self.gapped)
            added[f"fix {name}"] = f"not active({spelt})" if value is None else f"{same}{spelt} == {quote_value(value)}"
        added |= {f"where {rule}": rule for rule in one_or_many(where)}
        if not added:
            return self
        kept = {f"{name} (earlier)" if name in added else name: rule for name, rule in self.constraints.items()}
        return type(self)(self.options, kept | added, groups=self.groups, rows=self.rows, name=self.name)


def _named(name: str, text: str) -> str:
    """A condition from `--where` is named by its own text, which need not be said twice."""
    return brief(text) if name == f"where {text}" else f"{name} ({brief(text)})"


def _contradiction(space: Space) -> InfluenceError:
    """The error for a space without a valid configuration."""
    names = list(space.constraints) if space.rows is not None else space.solver.clash()
    rules = listed(_named(name, space.constraints[name].text) for name in names)
    fix = f"Loosen or remove {'one' if len(names) > 1 else 'it'}."
    if space.rows is not None:
        return InfluenceError(f"no row of the table satisfies {rules}", fix=fix)
    involved = {option for name in names for option in space.constraints[name].names}
    if wide := sorted((space.cnf.coarse & involved) - space.wide_permutations.keys()):
        fix += f" Only a grid over {listed(wide)} was searched: give it a larger step."
    return InfluenceError(f"no configuration satisfies {rules}" + (" together" if len(names) > 1 else ""), fix=fix)
