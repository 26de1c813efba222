"""A formula as a linear expression in integers, which is all that CP-SAT takes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from influence.model import Formula, Term
from influence.space import Cnf, TooLargeError

_RANGE = 2**40  # of the whole sum: far inside 64 bits, and exact in the doubles that the solver reports
_MAX_CELLS = 400_000


class SolverVariables:
    """A CP-SAT model that holds a space's clauses."""

    def __init__(self, cnf: Cnf) -> None:
        self.cnf = cnf
        self.model = cp_model.CpModel()
        self._booleans = [self.model.new_bool_var("") for _ in range(cnf.variables)]
        for clause in cnf.clauses:
            self.model.add_bool_or([self[literal] for literal in clause])
        for selector in cnf.selectors.values():
            if len(selector.equal) > 2:  # implied by the clauses, but the linear relaxation cannot see that
                self.model.add_exactly_one(self[literal] for literal in selector.equal)

    def __getitem__(self, literal: int) -> Any:
        return self._booleans[literal - 1] if literal > 0 else ~self._booleans[-literal - 1]

    def levels(self, name: str) -> list[Any]:
        return [self[literal] for literal in self.cnf.selectors[name].equal]

    def among(self, name: str, chosen: np.ndarray) -> Any:
        """A literal for "the option has one of the chosen levels"."""
        levels = [level for level, wanted in zip(self.levels(name), chosen, strict=True) if wanted]
        if len(levels) == 1:
            return levels[0]
        literal = self.model.new_bool_var("")
        self.model.add(sum(levels) == literal)
        return literal

    def all_of(self, literals: Sequence[Any]) -> Any:
        if len(literals) <= 1:
            return literals[0] if literals else self[1]
        gate = self.model.new_bool_var("")
        for literal in literals:
            self.model.add_implication(gate, literal)
        self.model.add_bool_or([gate, *(~literal for literal in literals)])
        return gate

    def forbid(self, literals: Iterable[int]) -> None:
        self.model.add_bool_or([self[-literal] for literal in literals])

    def assignment(self, solver: cp_model.CpSolver) -> list[int]:
        return [number for number, variable in enumerate(self._booleans, 1) if solver.boolean_value(variable)]


class LinearFormula:
    """`total / scale` is the sum of the formula's terms, give or take `error`."""

    def __init__(self, formula: Formula, variables: SolverVariables) -> None:
        self._variables = variables
        tables = [(term.weight, _factors(term, variables.cnf)) for term in formula.terms]
        numeric = [[values for values in factors.values() if not _indicator(values)] for _, factors in tables]
        if sum(math.prod(map(len, factors)) for factors in numeric) > _MAX_CELLS:
            raise TooLargeError
        sizes = [abs(weight) * math.prod(np.abs(v).max() for v in factors.values()) for weight, factors in tables]
        if not math.isfinite(sum(sizes)):
            raise TooLargeError
        self.scale = _RANGE / (sum(sizes) or 1.0)
        self.error = len(tables) / 2 / self.scale
        self.finest = min((size for size in sizes if size), default=1.0)
        self.total = cp_model.LinearExpr.sum([self._term(weight * self.scale, factors) for weight, factors in tables])

    def _term(self, weight: float, factors: dict[str, np.ndarray]) -> Any:
        variables = self._variables
        if not all(values.any() for values in factors.values()):
            return 0
        switches = [variables.among(name, values) for name, values in factors.items() if _indicator(values)]
        gate = variables.all_of(switches)
        numeric = sorted((n for n, values in factors.items() if not _indicator(values)), key=lambda n: len(factors[n]))
        if not numeric:
            return round(weight) * gate
        table = np.rint(weight * math.prod(np.ix_(*(factors[name] for name in numeric)))).astype(np.int64)
        levels = [variables.levels(name) for name in numeric]
        if len(levels) == 1 and not switches:
            return _weighted(levels[0], table)
        return self._looked_up(table, levels, gate, gated=bool(switches))

    def _looked_up(self, table: np.ndarray, levels: list[list[Any]], gate: Any, *, gated: bool) -> Any:
        """A variable that is the table's cell at the options' levels, or 0 where the gate is shut."""
        model, (*outer, inner) = self._variables.model, levels
        value = model.new_int_var(min(0, int(table.min())), max(0, int(table.max())), "")
        model.add(value == 0).only_enforce_if(~gate)
        # Once all its other options are set, the term is a weighted sum of the last one's levels.
        for cell in np.ndindex(*table.shape[:-1]):
            given = [gate, *(own[at] for own, at in zip(outer, cell, strict=True))]
            model.add(value == _weighted(inner, table[cell])).only_enforce_if(given)
        # Implied by the above. But only rules without a condition give the solver the bounds that shorten its proof.
        for axis, own in enumerate(levels):
            cells = np.moveaxis(table, axis, 0).reshape(len(own), -1)
            cells = np.column_stack([cells, np.zeros(len(own), np.int64)]) if gated else cells
            model.add(value >= _weighted(own, cells.min(axis=1)))
            model.add(value <= _weighted(own, cells.max(axis=1)))
        return value


def _weighted(levels: list[Any], weights: np.ndarray) -> Any:
    return cp_model.LinearExpr.weighted_sum(levels, weights.tolist())


def _factors(term: Term, cnf: Cnf) -> dict[str, np.ndarray]:
    """For each option of the term, the product of its blocks at each of its levels."""
    return {
        name: math.prod((b.evaluate(cnf.codes[name]) for b in term.blocks if b.option == name), start=np.ones(1))
        for name in term.options
    }


def _indicator(values: np.ndarray) -> bool:
    return bool(np.isin(values, (0, 1)).all())
