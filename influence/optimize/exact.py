"""The proven optimum of a formula, with CP-SAT over the space's clauses."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from influence.model import Formula, Neighbours
from influence.optimize.goal import Goal
from influence.optimize.linear import LinearFormula, SolverVariables
from influence.space import Expression, value_of

_PRECISION = 1e-6  # rounding to integers may hide a better configuration by at most this, relative
_ROUNDING = 1e-12  # equal predictions differ by this much with the order of their sums
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def solve(
    goal: Goal, top: int, rivals: np.ndarray, deadline: float, *, distinct: bool
) -> tuple[np.ndarray, str | None]:
    """Rows that hold the best together with `rivals`, and the reason why that is not proven, if there is one.

    They come in the order of their predictions. A row that was not run never costs less than is predicted, so the
    search ends once `top` rows cost no more than the latest prediction.
    """
    space, cnf = goal.space, goal.space.cnf
    (metric, sign), *_ = goal.signs.items()
    formula = goal.models[metric].formula_
    variables = SolverVariables(cnf)
    objective = LinearFormula(formula, variables)
    variables.model.minimize(sign * objective.total)
    for bound in goal.bounds:
        _add_bound(bound, goal, variables)
    relevant = [space.index(name) for name in goal.relevant]
    caveat: str | None = None
    found: list[np.ndarray] = []
    neighbours, taken = goal.models[metric].neighbours_, Counter[bytes]()
    costs, floor = goal.costs(rivals)[:, 0], -math.inf
    while (costs <= floor).sum() < top:
        solver, status = _run(variables.model, deadline)
        if status == cp_model.INFEASIBLE:
            break
        if status != cp_model.OPTIMAL:
            caveat = "the time limit ran out" if status != cp_model.MODEL_INVALID else "its numbers are too large"
            if status != cp_model.FEASIBLE:
                break
        row = cnf.row(variables.assignment(solver))
        variables.forbid([cnf.literals(row)[column] for column in relevant])
        predicted = sign * formula.predict(row[None])[0]
        floor = predicted + _ROUNDING * abs(predicted)
        if goal.was_run(row[None])[0] or goal.excess(row[None])[0] == 0:
            new = (one for one in _equals(goal, row, relevant) if not goal.was_run(one[None])[0])
            wanted = top - int((costs <= floor).sum())
            rows = np.array(list(islice(new, 1 if distinct else max(wanted, 1)))).reshape(-1, len(row))
            rows = rows[goal.excess(rows) == 0]
            found += list(rows)
            costs = np.append(costs, goal.costs(rows))
            taken.update(neighbours.cell_keys(rows))
        # A cell is corrected as one, so its best comes first. Row by row, a wide range would take thousands of turns.
        enough = goal.experienced and taken[neighbours.cell_keys(row[None])[0]] >= top
        if enough or _avoids_cell(goal, neighbours, row):
            _forbid_cell(neighbours, row, variables)
        if objective.error > _PRECISION * _size(formula, row, objective):
            caveat = caveat or "the formula's terms differ too much in size for exact arithmetic"
    return np.array(found).reshape(-1, len(space.options)), caveat


def _avoids_cell(goal: Goal, neighbours: Neighbours, row: np.ndarray) -> bool:
    if goal.avoid is None or neighbours.measured.find(row[None])[0] >= 0:
        return False
    return bool(neighbours.cell_failed(row[None])[0] and goal.avoid(row[None])[0])


def _forbid_cell(neighbours: Neighbours, row: np.ndarray, variables: SolverVariables) -> None:
    literals = []
    for column in neighbours.axes:
        name = neighbours.space.names[column]
        alike = neighbours.cells(column, variables.cnf.codes[name]) == neighbours.cells(column, row[[column]])
        literals.append(~variables.among(name, alike))
    variables.model.add_bool_or(literals)


def _run(model: cp_model.CpModel, deadline: float) -> tuple[cp_model.CpSolver, Any]:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1  # several would make the answer depend on timing
    # The presolve of OR-Tools 9.15 sums coefficients in 32 bits and then certifies wrong optima:
    # https://github.com/google/or-tools/issues/5293
    solver.parameters.cp_model_presolve = False
    solver.parameters.cp_model_probing_level = 0  # most of the time for an option with hundreds of values, and no help
    solver.parameters.max_time_in_seconds = max(deadline - time.monotonic(), 0.0)
    # Its own handler swallows Ctrl-C, and then leaves the process with none, so the next one kills it outright.
    solver.parameters.catch_sigint_signal = False
    with ThreadPoolExecutor(1) as pool:  # Python hears signals only while its main thread is outside the solver
        try:
            return solver, pool.submit(solver.solve, model).result()
        finally:
            solver.stop_search()


def _size(formula: Formula, row: np.ndarray, objective: LinearFormula) -> float:
    """What rounding errors are measured against. In a logarithm they are relative already."""
    return 1.0 if formula.multiplicative else max(abs(formula.linear(row[None])[0]), objective.finest)


def _equals(goal: Goal, row: np.ndarray, relevant: list[int]) -> Iterator[np.ndarray]:
    """The rows that agree with this one where it matters, the nearest to the default first."""
    space = goal.space
    matters = {space.names[column]: space.options[column].value(row[column]) for column in relevant}
    nearest = space.encode([space.closest(matters) or space.decode(row[None])[0]])
    yield nearest[0]
    yield from space.solver.distinct(
        repeat(nearest[0]), nearest, [space.cnf.literal(*pair) for pair in matters.items()]
    )


def _add_bound(bound: Expression, goal: Goal, variables: SolverVariables) -> None:
    """State `metric < number` to the solver, loosened by the rounding. Other bounds are checked on each answer."""
    for test in bound.tree.args if bound.tree.op == "and" else (bound.tree,):
        if test.op not in _FLIPPED:
            continue
        for op, (name, limit) in ((test.op, test.args), (_FLIPPED[test.op], test.args[::-1])):
            if name.op != "name" or name.value not in goal.models or limit.names:
                continue
            formula = goal.models[name.value].formula_
            value = float(value_of(limit, {}))
            if formula.multiplicative:
                value = math.log(value) if value > 0 else -math.inf
            side = 1 if op in ("<", "<=") else -1
            if formula.floor and side > 0 and value < formula.floor:
                value = -math.inf
            elif formula.floor and side < 0 and value <= formula.floor:
                continue  # it holds however low the sum is
            bounded = LinearFormula(formula, variables)
            most = (side * (value - formula.intercept) + 2 * bounded.error) * bounded.scale
            variables.model.add(side * bounded.total <= math.ceil(np.clip(np.nan_to_num(most), -(2.0**52), 2.0**52)))
