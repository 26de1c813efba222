"""Finding valid configurations under constraints, with python-sat.

Each question gets a new solver. One that was kept would answer by what it was asked before, and the same seed
would no longer give the same result.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from pysat.solvers import Glucose4

from influence.space.factors import Factor
from influence.space.options.values import Configuration
from influence.space.sat.circuit import FALSE, TRUE
from influence.space.sat.cnf import Cnf

if TYPE_CHECKING:
    from influence.space.space import Space

_MOST_TRIED = 256
_MOST_CELLS = 1 << 16


class Solver:
    """`partial` holds accepted values, and a target is a row with a code for every option."""

    def __init__(self, space: Space) -> None:
        self._space = space

    def complete(self, partial: Configuration, target: np.ndarray) -> np.ndarray | None:
        if not (prepared := self._prepare(partial)):
            return None
        cnf, given = prepared
        with Glucose4(bootstrap_with=cnf.clauses) as solver:
            solver.set_phases(_phases(cnf, target))
            return self._approach(cnf.row(solver.get_model()), partial, target) if solver.solve(given) else None

    def closest(self, partial: Configuration, target: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
        """The row whose options that differ from the target weigh least. An inactive option does not differ."""
        from pysat.examples.rc2 import RC2
        from pysat.formula import WCNF

        if not (prepared := self._prepare(partial)):
            return None
        cnf, given = prepared
        problem = WCNF()
        problem.nv, problem.hard = cnf.variables, cnf.clauses + [[literal] for literal in given]
        for name, wanted, weight in zip(self._space.names, cnf.literals(target), weights.tolist(), strict=True):
            inactive = cnf.literal(name, None)
            if name not in partial and wanted != TRUE:
                problem.append([wanted] if inactive == FALSE else [wanted, inactive], weight=weight)
        with RC2(problem, solver="g4", adapt=bool(self._space.groups)) as solver:
            model = solver.compute()
        return None if model is None else self._approach(cnf.row(model), partial, target)

    def _prepare(self, partial: Configuration) -> tuple[Cnf, list[int]] | None:
        """The clauses, and the literals that `partial` sets. None if it is plain that no row holds it."""
        cnf = self._space.cnf
        missing = {name: value for name, value in partial.items() if cnf.literal(name, value) == FALSE}
        between = {name: value for name, value in missing.items() if name in cnf.coarse and value is not None}
        if tied := {name: value for name, value in between.items() if name in self._space.rules.mentioned}:
            if self._is_impossible(partial):
                return None
            cnf = self._space.restrict(tied).cnf
        # A number that no rule mentions only has to be active, and is put in afterwards.
        loose = between.keys() - tied.keys()
        return cnf, [-cnf.literal(name, None) if name in loose else cnf.literal(name, v) for name, v in partial.items()]

    def _is_impossible(self, partial: Configuration) -> bool:
        """Where few combinations are left, trying them all is quicker than new clauses for values off the grid."""
        space, cnf = self._space, self._space.cnf
        free = [name for name in space.names if name in space.rules.mentioned and name not in partial]
        count = math.prod(len(cnf.codes[name]) for name in free)
        if cnf.coarsened or count * len(space.names) > _MOST_CELLS:
            return False
        rows, repeats = np.tile(space.defaults, (count, 1)), 1
        for name, value in partial.items():
            rows[:, space.index(name)] = space[name].code(value)
        for name in free:
            rows[:, space.index(name)] = np.resize(cnf.codes[name].repeat(repeats), count)
            repeats *= len(cnf.codes[name])
        return not space.rules.satisfied(rows).any()

    def _approach(self, row: np.ndarray, partial: Configuration, target: np.ndarray) -> np.ndarray:
        """Move each number as near to its target as the rules allow."""
        space = self._space
        for column in np.flatnonzero(np.abs(row - target) > 0):
            option = space.options[column]
            if option.name in partial:
                row[column] = target[column]
            elif option.ordered:
                codes = np.append(space.cnf.codes[option.name], target[column])
                codes = codes[np.abs(codes - target[column]) < abs(row[column] - target[column])]
                codes = codes[np.argsort(np.abs(codes - target[column]), kind="stable")]
                trials = np.tile(row, (min(len(codes), _MOST_TRIED), 1))
                trials[:, column] = codes[np.linspace(0, len(codes) - 1, len(trials)).astype(int)]
                row = next(iter(trials[space.rules.allow_change(option.name, trials)]), row)
        return row

    def distinct(
        self, targets: Iterator[np.ndarray], seen: np.ndarray, given: Sequence[int] = ()
    ) -> Iterator[np.ndarray]:
        """A new valid row near each target, until there is none left. The `given` literals hold in all."""
        cnf = self._space.cnf
        with Glucose4(bootstrap_with=cnf.clauses) as solver:
            for row in seen:
                solver.add_clause([-literal for literal in cnf.literals(row)])
            for target in targets:
                solver.set_phases(_phases(cnf, target))
                if not solver.solve(list(given)):
                    return
                row = cnf.row(solver.get_model())
                solver.add_clause([-literal for literal in cnf.literals(row)])
                yield row

    def optional(self, groups: Sequence[Factor]) -> set[str]:
        """The names of the groups that can have no member on."""
        cnf = self._space.cnf
        with Glucose4(bootstrap_with=cnf.clauses) as solver:
            return {g.name for g in groups if solver.solve([-cnf.literal(option.name, True) for option in g.options])}

    def clash(self) -> list[str]:
        """Constraints that cannot hold together, though they can without any one of them."""
        cnf = self._space.cnf
        switches = {cnf.variables + 1 + position: name for position, name in enumerate(cnf.asserted)}
        with Glucose4(bootstrap_with=cnf.definitions) as solver:
            for switch, name in switches.items():
                solver.append_formula([[-switch, *clause] for clause in cnf.asserted[name]])
            if solver.solve(list(switches)):
                return []
            core = sorted(solver.get_core() or switches)
            for switch in list(core):
                rest = [other for other in core if other != switch]
                core = core if solver.solve(rest) else rest
        return [switches[switch] for switch in core]


def _phases(cnf: Cnf, target: np.ndarray) -> list[int]:
    phases = cnf.literals(target)
    for selector, wanted in zip(cnf.selectors.values(), tuple(phases), strict=True):
        if len(selector.equal) > 2:
            level = selector.equal.index(wanted)
            phases += [-literal for literal in selector.equal if literal != wanted]
            phases += [literal if at <= level else -literal for at, literal in enumerate(selector.from_)]
    return phases
