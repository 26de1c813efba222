"""Count and number the models of some clauses, so that a random number is a uniformly random model.

The clauses are compiled once: decide a variable, split what is left into independent parts, and remember each part.
A part is its open variables and its open clauses, both as bits.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from influence.space.sat.bits import bits_of, members, unpack
from influence.space.sat.elimination import ALWAYS, Clauses, elimination_order, representatives, substitute

MAX_STEPS = 60_000_000  # variables visited; about a minute

Component = tuple[int, int]


class Assignment(NamedTuple):
    """The models in which the variables `true` hold, `free` are anything, and each of `parts` has a model."""

    total: int
    true: int
    free: int
    parts: tuple["Decision", ...]


class Decision(NamedTuple):
    total: int
    branches: tuple[Assignment, ...]


class _TangledError(Exception):
    pass


def number_models(clauses: Clauses, variables: int, steps: int = MAX_STEPS) -> "Numbering | None":
    """None if it takes more than `steps`. The clauses must have a model."""
    try:
        return Numbering(clauses, variables, steps)
    except _TangledError:
        return None


class Numbering:
    def __init__(self, clauses: Clauses, variables: int, steps: int) -> None:
        same = representatives(clauses, variables)
        reduced = substitute(clauses, same)
        order = elimination_order(reduced, [v for v in range(1, variables + 1) if same[v] == v])
        # The variable to decide first is the highest bit. One bit beyond them all is never set, and stands for false.
        bit = {variable: position for position, variable in enumerate(order)} | {ALWAYS: len(order)}
        self._columns = np.array([bit[abs(literal)] for literal in same[1:]], int)
        self._flipped = np.array([(literal < 0) != (abs(literal) == ALWAYS) for literal in same[1:]], bool)
        self._width = len(order) + 1
        renamed = [[(bit[abs(literal)], literal > 0) for literal in clause] for clause in reduced]
        self._root = _Compiler(renamed, len(order), steps).run()
        self.total = self._root.total

    def models(self, numbers: Sequence[int]) -> np.ndarray:
        """For each number below `total`, the truth of the variables from 1 up."""
        return unpack([self._model(number) for number in numbers], self._width)[:, self._columns] ^ self._flipped

    def _model(self, number: int) -> int:
        true, stack = 0, [(self._root, number)]
        while stack:
            branch, number = stack.pop()
            true |= branch.true
            for variable in members(branch.free):
                true |= (number & 1) << variable
                number >>= 1
            for part in branch.parts:
                number, own = divmod(number, part.total)
                first = part.branches[0]
                stack.append((first, own) if own < first.total else (part.branches[1], own - first.total))
        return true


class _Compiler:
    def __init__(self, clauses: list[list[tuple[int, bool]]], variables: int, steps: int) -> None:
        # A clause of two is open just when both its variables are, so only longer ones need a bit.
        self._implied = [[[0, 0], [0, 0]] for _ in range(variables)]  # by variable and value: the false and true ones
        self._near = [0] * variables
        self._satisfied = [[0, 0] for _ in range(variables)]
        long = [clause for clause in clauses if len(clause) != 2]
        for clause in (clause for clause in clauses if len(clause) == 2):
            for (variable, value), (other, needed) in (clause, clause[::-1]):
                self._implied[variable][not value][needed] |= 1 << other
                self._near[variable] |= 1 << other
        for position, clause in enumerate(long):
            for variable, value in clause:
                self._satisfied[variable][value] |= 1 << position
        self._occurs = [off | on for off, on in self._satisfied]
        self._scope = [bits_of(variable for variable, _ in clause) for clause in long]
        self._positive = [bits_of(variable for variable, value in clause if value) for clause in long]
        self._whole = (1 << variables) - 1, (1 << len(long)) - 1
        self._known: dict[Component, Decision] = {}
        self._steps = steps

    def run(self) -> Assignment:
        """Parts nest as deeply as there are variables, so the recursion is kept on a list."""
        stack = [self._choose(part) for part in self._split(*self._whole)[1]]
        while stack:
            if (needed := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._choose(needed))
        return self._join(0, *self._split(*self._whole))

    def _choose(self, part: Component) -> Iterator[Component]:
        """Compile a part, yielding each smaller one that has to be compiled first."""
        self._steps -= part[0].bit_count()
        if self._steps < 0:
            raise _TangledError
        branches = []
        for value in (False, True):
            if (left := self._decide(part, part[0].bit_length() - 1, value)) is not None:
                free, parts = self._split(*left[1:])
                yield from (smaller for smaller in parts if smaller not in self._known)
                branches.append(self._join(left[0], free, parts))
        self._known[part] = Decision(sum(branch.total for branch in branches), tuple(branches))

    def _join(self, true: int, free: int, parts: list[Component]) -> Assignment:
        choices = tuple(self._known[part] for part in parts)
        total = 1 << free.bit_count()
        for choice in choices:
            total *= choice.total
        return Assignment(total, true, free, choices)

    def _decide(self, part: Component, variable: int, value: bool) -> tuple[int, int, int] | None:
        """Set a variable and all that follows: the true variables and the part that is left, or None on a clash."""
        variables, clauses = part
        true, false = (1 << variable, 0) if value else (0, 1 << variable)
        while fresh := (true | false) & variables:
            variables ^= fresh
            shortened = 0
            for variable in members(fresh):
                held = true >> variable & 1
                off, on = self._implied[variable][held]
                false, true = false | off, true | on
                clauses &= ~self._satisfied[variable][held]
                shortened |= self._occurs[variable]
            for clause in members(shortened & clauses):
                rest = self._scope[clause] & variables
                if not rest:
                    return None
                if rest.bit_count() == 1:
                    true, false = (true | rest, false) if rest & self._positive[clause] else (true, false | rest)
            if true & false & part[0]:
                return None
        return true & part[0], variables, clauses

    def _split(self, variables: int, clauses: int) -> tuple[int, list[Component]]:
        """The variables that no open clause holds, and the independent parts."""
        free, parts = 0, []
        near, occurs, scope = self._near, self._occurs, self._scope
        while variables:
            before, open_ = variables, clauses
            frontier = 1 << variables.bit_length() - 1
            while frontier:
                variables ^= frontier
                reached = touched = 0
                for variable in members(frontier):
                    reached |= near[variable]
                    touched |= occurs[variable]
                touched &= clauses
                clauses ^= touched
                for clause in members(touched):
                    reached |= scope[clause]
                frontier = reached & variables
            if (own := before ^ variables).bit_count() == 1:
                free |= own
            else:
                parts.append((own, open_ ^ clauses))
        return free, parts
