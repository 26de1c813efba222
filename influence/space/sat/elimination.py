"""Clauses made smaller, and an order of their variables in which they fall apart early."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

from influence.space.sat.bits import bits_of, members

Clauses = Sequence[Sequence[int]]
ALWAYS = 1 << 40  # stands in for a literal that always holds


def forced(clauses: Clauses, variables: int, literals: set[int]) -> set[int]:
    """Those of the literals that hold in every model. Each model found clears all that it does not hold."""
    from pysat.solvers import Glucose4

    found, open_ = set(), set(literals)
    with Glucose4(bootstrap_with=clauses) as solver:
        solver.add_clause([variables, -variables])  # so that every model has every variable
        while open_:
            literal = open_.pop()
            solver.set_phases([-other for other in open_])
            if solver.solve([-literal]):
                open_.intersection_update(solver.get_model())
            else:
                found.add(literal)
    return found


def representatives(clauses: Clauses, variables: int) -> list[int]:
    """For each variable from 0 up, the first literal that it is found equal to in every model: its own, or ±ALWAYS."""
    from pysat.solvers import Glucose4

    same = list(range(variables + 1))
    with Glucose4(bootstrap_with=clauses) as solver:
        solver.add_clause([variables, -variables])
        solver.solve()
        for literal in forced(clauses, variables, set(solver.get_model())):
            same[abs(literal)] = ALWAYS if literal > 0 else -ALWAYS
            solver.add_clause([literal])
        for variable in range(1, variables + 1):
            if same[variable] == variable:
                with_it, without = (solver.propagate([sign * variable])[1] for sign in (1, -1))
                for literal in set(with_it) & {-other for other in without}:
                    if abs(literal) > variable and same[abs(literal)] == abs(literal):
                        same[abs(literal)] = variable if literal > 0 else -variable
    return same


def substitute(clauses: Clauses, same: Sequence[int]) -> list[tuple[int, ...]]:
    """The clauses over the representatives, without those that always hold."""
    found: dict[tuple[int, ...], None] = {}
    for clause in clauses:
        literals = {same[literal] if literal > 0 else -same[-literal] for literal in clause} - {-ALWAYS}
        if ALWAYS not in literals and not any(-literal in literals for literal in literals):
            found[tuple(sorted(literals))] = None
    return list(found)


def elimination_order(clauses: Clauses, variables: Sequence[int]) -> list[int]:
    """Each time, the variable whose removal joins the fewest pairs of its neighbours. The last ones tie the most."""
    near: dict[int, int] = defaultdict(int)
    for clause in clauses:
        bits = bits_of(map(abs, clause))
        for literal in clause:
            near[abs(literal)] |= bits ^ (1 << abs(literal))

    def cost(variable: int) -> tuple[int, int, int]:
        mine = near[variable]
        return sum((mine & ~near[other]).bit_count() - 1 for other in members(mine)), mine.bit_count(), variable

    costs = {variable: cost(variable) for variable in variables}
    queue, order = sorted(costs.values()), []
    while queue:
        entry = heapq.heappop(queue)
        variable = entry[2]
        if costs.get(variable) != entry:
            continue
        del costs[variable]
        order.append(variable)
        for other in members(near[variable]):
            near[other] = (near[other] | near[variable]) & ~(1 << other | 1 << variable)
        for other in members(near[variable]):
            costs[other] = cost(other)
            heapq.heappush(queue, costs[other])
    return order
