"""How a sample lies in its space, and unmeasured configurations of the kind that a model will be asked about."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from influence.model.formula import Formula, product
from influence.model.stepwise.basis import is_size
from influence.model.training import Training

_EXPECTED_MEETINGS = 4.0  # two values that would have met this often by chance, and never did, exclude each other
_MOST_LEVELS = 32
_MOST_SOLVED = 100  # with more options, drawing thousands of valid rows takes the solver too long
_ROWS, _SOLVED_ROWS = 2500, 300
_SWEEPS = 3
_KEPT_OUTSIDE = 0.1
_RARE = 3  # rows
_FAR_LARGER = 2.0
_GENERATIONS, _PARENTS, _CHILDREN, _MUTATION = 5, 8, 160, 0.25
_MOST_DESIGNED_ROWS = 42


def knows_more(training: Training) -> bool:
    """Whether the space says more about what is valid than the measured rows do."""
    return training.space.rows is None or len(training.space.rows) > 2 * len(training)


class Unmeasured:
    """`rows` (at most 2,500, options) stand for the whole space. Where that is only the table, they mix its rows."""

    def __init__(self, training: Training, seed: int) -> None:
        self._training, self._space, self._rng = training, training.space, np.random.default_rng(seed)
        space = training.space
        self._drawn = knows_more(training) and (len(space.options) <= _MOST_SOLVED or not space.constraints)
        if not self._drawn:
            self._inside = self._mixtures(_ROWS)
        elif space.rows is not None or not space.constraints:
            self._inside = space.random(_ROWS, self._rng)
        else:
            drawn = space.random(min(max(5 * len(training), _SOLVED_ROWS), _ROWS), self._rng)
            self._inside = np.vstack([drawn, self._crossed(drawn, drawn, _ROWS - len(drawn), 0.5)])
        self._inside = self._within_sizes(self._inside)
        self.rows = self._inside if self._drawn else self._stretched(self._inside)

    def lowest(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Rows on which a function of rows is least: corners, which a random sample seldom holds."""
        rows = self._inside
        for _ in range(_GENERATIONS):
            rows = rows[np.unique(function(rows), return_index=True)[1][:_PARENTS]]
            rows = np.vstack([rows, self._crossed(rows, self._inside, _CHILDREN, _MUTATION)])
        return rows[np.unique(function(rows), return_index=True)[1][:_PARENTS]]

    def peaks(self, formula: Formula) -> np.ndarray:
        """For each product that measured numbers can make far larger than it was in any run, a row with those numbers.

        Under rare conditions, a large weight on a small value fits a few runs, and a random sample misses the rest.
        """
        measured, rows = self._training.matrix, []
        for term in formula.terms:
            numbers = {block.column for block in term.blocks if not block.indicator}
            if not numbers or len(term.options) < 2:
                continue
            sizes = np.abs(product(term.blocks, measured))
            row = measured[sizes.argmax()].copy()
            for column in numbers:
                own = [block for block in term.blocks if block.column == column]
                row[column] = measured[np.abs(product(own, measured)).argmax(), column]
            if abs(product(term.blocks, row[None])[0]) > _FAR_LARGER * sizes.max():
                rows.append(row)
        return self._valid(np.array(rows)) if rows else measured[:0]

    def _crossed(self, parents: np.ndarray, donors: np.ndarray, count: int, share: float) -> np.ndarray:
        """The valid ones among `count` parents that have each taken a share of their factors from a donor."""
        space, rng = self._space, self._rng
        if not len(parents) or not space.factors:
            return parents[:0]
        taken = np.zeros((count, len(space.options)), dtype=bool)
        for factor in space.factors:
            taken[:, factor.columns] = rng.random((count, 1)) < share
        return self._valid(np.where(taken, rng.choice(donors, count), rng.choice(parents, count)))

    def _valid(self, rows: np.ndarray) -> np.ndarray:
        if self._drawn:
            rows = self._space.settle(rows)
            return rows[self._space.valid(rows)]
        member = self._settings.membership(rows)
        return rows[~((member @ self._settings.clashes) * member).any(axis=1)]

    def _within_sizes(self, matrix: np.ndarray) -> np.ndarray:
        """With inputs and barely measured sizes held to their range. Beyond it a process levels off, unlike a time.

        Where a number's measured range is a small part of the space, most rows get a measured value as well. The
        formula would else follow that guess at the cost of the runs.
        """
        matrix = matrix.copy()
        for column, (option, codes) in enumerate(zip(self._space.options, self._training.matrix.T, strict=True)):
            seen = np.unique(codes[~np.isnan(codes)])
            if option.ordered and is_size(option, seen) and (option.role == "input" or len(seen) == 2):
                matrix[:, column] = np.clip(matrix[:, column], seen[0], seen[-1])
            elif option.ordered and len(seen):
                outside = np.flatnonzero((matrix[:, column] < seen[0]) | (matrix[:, column] > seen[-1]))
                if 2 * len(outside) > len(matrix):
                    moved = outside[self._rng.random(len(outside)) > _KEPT_OUTSIDE]
                    matrix[moved, column] = self._rng.choice(seen, len(moved))
        return matrix

    def _stretched(self, matrix: np.ndarray) -> np.ndarray:
        """With some numbers moved past the greatest measured one, as a new row is once in n + 1 times.

        A positive number may be a size, whose growth a formula has to continue, so it is left alone.
        """
        matrix, measured = matrix.copy(), self._training.matrix
        for column, option in enumerate(self._space.options):
            codes = measured[~np.isnan(measured[:, column]), column]
            if option.ordered and len(codes) and np.sum(codes == codes.max()) <= _RARE and codes.min() <= 0:
                moved = (self._rng.random(len(matrix)) < 1 / (len(codes) + 1)) & ~np.isnan(matrix[:, column])
                gap = 2 * np.ptp(codes) / len(set(codes))
                matrix[moved, column] = codes.max() + self._rng.exponential(gap, moved.sum())
        return matrix

    @cached_property
    def _settings(self) -> _Settings:
        return _Settings(self._training)

    def _mixtures(self, count: int) -> np.ndarray:
        """Measured rows that keep taking one factor's setting from another, where nothing speaks against it."""
        space, measured, rng = self._space, self._training.matrix, self._rng
        levels, clashes = self._settings.numbers(measured), self._settings.clashes
        first, levels = np.arange(count) % len(measured), np.ascontiguousarray(levels.T)
        sources = np.tile(first, (len(space.factors), 1))  # the row of each setting
        rivals = {setting: np.flatnonzero(clashes[setting]) for setting in np.flatnonzero(clashes.any(axis=1)).tolist()}
        contested = [rivals.keys() & set(own) for own in levels.tolist()]
        holders = np.zeros((len(clashes), -(-count // 8)), np.uint8)  # for each setting, a bit for each row

        def note(position: int) -> None:
            held = levels[position].take(sources[position])
            for setting in contested[position]:
                holders[setting] = np.packbits(held == setting)

        for position in range(len(space.factors)):
            note(position)
        for _ in range(_SWEEPS):
            for position in rng.permutation(len(space.factors)).tolist():
                donors = rng.integers(len(measured), size=count)
                offered, clashing = levels[position].take(donors), np.zeros(count, bool)
                for setting in contested[position]:
                    blocked = np.unpackbits(np.bitwise_or.reduce(holders[rivals[setting]]), count=count)
                    clashing |= blocked.view(bool) & (offered == setting)
                sources[position] = np.where(clashing, sources[position], donors)
                note(position)
        matrix = np.asfortranarray(measured[first])
        for factor, rows in zip(space.factors, sources, strict=True):
            for column in factor.columns:
                matrix[:, column] = measured[:, column].take(rows)
        return matrix


class _Settings:
    """A number for each measured setting of each factor. `clashes` (settings, settings) says which never meet."""

    def __init__(self, training: Training) -> None:
        self._factors = training.space.factors
        seen = (np.unique(factor.codes(training.matrix)) for factor in self._factors)
        # Of very many values, only whether the option is active counts.
        self._seen = [np.array([np.inf, np.nan]) if len(codes) > _MOST_LEVELS else codes for codes in seen]
        sizes = [len(codes) for codes in self._seen]
        self._starts, owner = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
        member = self.membership(training.matrix)
        counts = member.sum(axis=0)
        expected = np.outer(counts, counts) >= _EXPECTED_MEETINGS * len(training)
        self.clashes = (member.T @ member == 0) & expected & (owner[:, None] != owner)

    def numbers(self, matrix: np.ndarray) -> np.ndarray:
        """(rows, factors), for rows that are made of measured settings."""
        places = [
            seen.searchsorted(factor.codes(matrix)) for factor, seen in zip(self._factors, self._seen, strict=True)
        ]
        return np.array(places, dtype=int).T.reshape(len(matrix), len(places)) + self._starts[:-1]

    def membership(self, matrix: np.ndarray) -> np.ndarray:
        """1 for each setting that a row has: (rows, settings)."""
        member = np.zeros((len(matrix), self._starts[-1]), dtype=np.float32)
        np.put_along_axis(member, self.numbers(matrix), 1, axis=1)
        return member


def is_designed(training: Training) -> bool:
    """Whether the rows are few, and are every combination or vary a base."""
    if len(training) > _MOST_DESIGNED_ROWS or not training.space.factors:
        return False
    return varies_base(training) or math.prod(len(set(column)) for column in _codes(training).T) == len(training)


def varies_base(training: Training) -> bool:
    """Whether the rows are a base with each factor changed alone, and perhaps in pairs."""
    if not training.space.factors:
        return False
    codes = _codes(training)
    bases, ordered = codes, np.sort(codes, axis=0)
    if len(codes) > _MOST_DESIGNED_ROWS:
        tallies = (np.unique(column, return_counts=True) for column in codes.T)
        bases = np.array([[values[counts.argmax()] for values, counts in tallies]])
    changes = (bases[:, None] != codes).sum(axis=2)
    singles = np.count_nonzero(ordered[1:] != ordered[:-1])
    return bool(((changes <= 2).all(axis=1) & ((changes == 1).sum(axis=1) == singles)).any())


def _codes(training: Training) -> np.ndarray:
    return np.nan_to_num([factor.codes(training.matrix) for factor in training.space.factors], nan=-np.inf).T
