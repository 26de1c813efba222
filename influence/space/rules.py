"""A space's conditions and constraints: checked against its options, and evaluated on whole matrices."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from influence.core import InfluenceError, brief, located
from influence.space.checks import MatrixColumns, PlainClauses, TruthTables
from influence.space.expr.expression import Expression
from influence.space.options.base import Option
from influence.space.type_check import check_types

_CHUNK_CELLS = 1 << 22


class _Checks(NamedTuple):
    batches: list[PlainClauses | TruthTables]
    single: Mapping[str, Expression]

    def batched(self, batch: PlainClauses | TruthTables) -> "_Checks":
        taken = set(batch.names)
        single = {name: rule for name, rule in self.single.items() if name not in taken}
        return _Checks([*self.batches, batch], single) if taken else self


class Rules:
    def __init__(self, options: Sequence[Option], constraints: Mapping[str, str | Expression]) -> None:
        self.options = tuple(options)
        self.by_name = {option.name: option for option in options}
        self.positions = {option.name: position for position, option in enumerate(options)}
        self.constraints = {name: self._read(text, f"constraint {brief(name)}") for name, text in constraints.items()}
        conditions = {o.name: self._read(o.when, f"{o.place}, when") for o in options if o.when is not None}
        self.conditions = _parents_first(conditions)
        self.ties = [set(rule.names) for rule in self.constraints.values()]  # the options that each rule relates
        self.ties += [{name, *rule.names} for name, rule in self.conditions.items()]
        self.mentioned = {name for rule in (*self.constraints.values(), *conditions.values()) for name in rule.names}

    def _read(self, text: object, where: str) -> Expression:
        with located(where):
            if not isinstance(text, str | Expression):
                raise InfluenceError(f"must be text in quotes, not {brief(text)}", fix='Write it as "a + b > 0".')
            expression = Expression(text) if isinstance(text, str) else text
            expression.check_names(self.by_name, "option")
            if not self._plain(expression):
                check_types(expression, self.by_name)
        return expression

    def _plain(self, expression: Expression) -> bool:
        """Whether it has only booleans and no text, and so no types to confuse."""
        quoted = any(sign in expression.text for sign in "'\",[")
        return not quoted and all(self.by_name[name].boolean for name in expression.names)

    @cached_property
    def _runs(self) -> tuple[np.ndarray, list[int]]:
        """The ends, (2, options), of the codes that are runs of whole numbers, and the columns of the others."""
        runs = list(map(_run_of, self.options))
        others = [column for column, ends in enumerate(runs) if not ends]
        return np.array([ends or (0, 0) for ends in runs], float).reshape(-1, 2).T, others

    @cached_property
    def _checks(self) -> _Checks:
        return _Checks([], self.constraints).batched(PlainClauses(self.options, self.constraints))

    @cached_property
    def _tabulated(self) -> _Checks:
        """Quicker, but only for codes that the options have."""
        return self._checks.batched(TruthTables(self.options, self._checks.single))

    def columns(self, matrix: np.ndarray) -> MatrixColumns:
        return MatrixColumns(self.options, self.positions, matrix)

    def active(self, name: str, matrix: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.conditions[name].holds(self.columns(matrix)), len(matrix))

    def outside(self, matrix: np.ndarray) -> np.ndarray:
        """The cells whose code the option does not have, or that are empty or filled against its condition."""
        (lows, highs), others = self._runs
        nearest = np.rint(matrix)
        wrong = np.minimum(np.maximum(nearest, lows, out=nearest), highs, out=nearest) != matrix
        for position in others:
            wrong[:, position] = ~self.options[position].allows(matrix[:, position])
        for name in self.conditions:
            position = self.positions[name]
            wrong[:, position] = np.where(self.active(name, matrix), wrong[:, position], ~np.isnan(matrix[:, position]))
        return wrong

    def broken(self, row: np.ndarray) -> list[str]:
        """The names of the constraints that a row breaks."""
        matrix = row[None]
        batches, single = self._checks if self.outside(matrix).any() else self._tabulated
        columns = self.columns(matrix)
        found = {name for name, rule in single.items() if not rule.allows(columns).all()}
        found.update(batch.names[at] for batch in batches for at in np.flatnonzero(~batch.met(matrix)[0]))
        return [name for name in self.constraints if name in found]

    def satisfied(self, matrix: np.ndarray) -> np.ndarray:
        """The rows that break no constraint, whether or not the options have their codes."""
        return self._passing(matrix, self._checks)

    def valid(self, matrix: np.ndarray) -> np.ndarray:
        return ~self.outside(matrix).any(axis=1) & self._passing(matrix, self._tabulated)

    def _passing(self, matrix: np.ndarray, checks: _Checks) -> np.ndarray:
        good = np.ones(len(matrix), bool)
        size = max(1, _CHUNK_CELLS // max(1, len(self.constraints)))
        for start in range(0, len(matrix), size):
            part, rows = good[start : start + size], matrix[start : start + size]
            for batch in checks.batches:
                part &= batch.met(rows).all(axis=1)
            columns = self.columns(rows)
            for rule in checks.single.values():
                if not part.any():
                    break
                part &= rule.allows(columns)
        return good

    def allow_change(self, name: str, matrix: np.ndarray) -> np.ndarray:
        """Which rows are valid, of rows that differ from a valid one only in the value of this active option."""
        good, columns = self.by_name[name].allows(matrix[:, self.positions[name]]), self.columns(matrix)
        for rule in self.constraints.values():
            if name in rule.names:
                good &= rule.allows(columns)
        for child, condition in self.conditions.items():
            if name in condition.names:
                good &= condition.holds(columns) != np.isnan(matrix[:, self.positions[child]])
        return good


def _run_of(option: Option) -> tuple[int, int] | None:
    """The first and the last code, if the option has every whole number between them."""
    if option.categorical:
        return 0, len(option.values) - 1
    whole = option.boolean or option.whole
    return (option.low, option.high) if whole and option.high - option.low + 1 == option.size else None


def _parents_first(conditions: dict[str, Expression]) -> dict[str, Expression]:
    try:
        order = list(TopologicalSorter({name: rule.names for name, rule in conditions.items()}).static_order())
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise InfluenceError(f"the `when` conditions form a circle: {circle}", fix="Remove one of them.") from None
    return {name: conditions[name] for name in order if name in conditions}
