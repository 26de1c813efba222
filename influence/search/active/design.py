"""Choosing the runs after which a Gaussian process is surest of the whole space."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from influence.gp import CensoredProcess, GaussianProcess, HintedCoordinates
from influence.model import EVEN
from influence.optimize import Score
from influence.search.active.variance import VarianceReduction
from influence.search.auto.acquisition import log_probability_of_success
from influence.search.auto.branches import lacks_runs
from influence.space import Space, distinct_rows, row_keys


@dataclass(frozen=True)
class DesignParameters:
    """The tuned numbers of `ActiveDesign`."""

    first_round: int = 15  # runs that are placed by the prior alone
    least_round: int = 5
    round_growth: float = 0.1  # of the runs so far
    fit_steps: int = 25
    shrinkage: float = 0.8  # of the hyperparameters towards their prior, as a fit to few runs is overconfident
    pool_rows: int = 500  # candidates, and as many rows that stand for the space
    least_pool_rows: int = 64
    pool_cells: int = 1 << 16  # rows times options: in a wide space a solver may have to find each row
    level_turn: int = 4  # one run in so many goes to a level that has had none
    max_rows: int = 1000  # later runs are random, as the cost grows with the cube of the rows


DESIGN = DesignParameters()
_MOST_KEPT = 8  # fits


def round_of(runs: int) -> range:
    """The positions of the runs in the round that follows so many."""
    start, stop = 0, DESIGN.first_round
    while stop <= runs:
        start, stop = stop, stop + max(DESIGN.least_round, int(DESIGN.round_growth * stop))
    return range(start, stop)


class ActiveDesign:
    """The process is the one that the formula is distilled from. Each round learns anew which options matter."""

    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed % 2**63
        self._covariance = EVEN.covariance(HintedCoordinates(space))
        self._size = int(np.clip(DESIGN.pool_cells // len(space.options), DESIGN.least_pool_rows, DESIGN.pool_rows))
        self._choices = [one for one in space.factors if one.boolean or one.option.nominal]
        self._reference = space.random(self._size, np.random.default_rng([self._seed, 0, 1]))
        self._pool: tuple[object, np.ndarray] | None = None
        self._priors: dict[bytes, VarianceReduction] = {}
        self._fits: dict[bytes, GaussianProcess] = {}

    def choose(
        self,
        tried: np.ndarray,
        values: np.ndarray,
        failed: np.ndarray,
        count: int = 1,
        penalty: Score | None = None,
        vague: np.ndarray | None = None,
    ) -> np.ndarray:
        """At most `count` further rows, the most instructive first.

        `tried` (runs, options) includes the runs in flight. `values` (metrics, runs) are NaN where there is none, and
        `failed` (runs,) says where none will come. Only the runs of earlier rounds are learned from, unless a whole
        round is asked for. The `penalty` of a row is taken from the logarithm of its gain. The `vague` runs,
        (runs,), gave only a lower bound, and leave their places as little known as they were.
        """
        rng = np.random.default_rng([self._seed, len(tried), 2])
        designed = min(count, DESIGN.max_rows - len(tried)) if self._space.factors else 0
        vague = np.zeros(len(tried), bool) if vague is None else vague
        rows = np.array(list(islice(self._greedy(tried, vague, values, failed, designed, penalty), max(designed, 0))))
        rows = rows.reshape(-1, tried.shape[1])
        if len(rows) < count:
            rows = np.vstack([rows, self._space.random(count - len(rows), rng, np.vstack([tried, rows]))])
        return rows

    def _greedy(
        self,
        tried: np.ndarray,
        vague: np.ndarray,
        values: np.ndarray,
        failed: np.ndarray,
        count: int,
        penalty: Score | None,
    ) -> Iterator[np.ndarray]:
        learned = round_of(len(tried)).start if count == 1 else len(tried)
        taken, pool = set(row_keys(tried)), self._candidates(tried[:learned], count)
        if not (free := np.array([key not in taken for key in row_keys(pool)], bool)).any():
            return
        ended = failed | np.isfinite(values).any(axis=0)
        chance = self._chance(tried[:learned], ended[:learned], failed[:learned], np.vstack([pool, self._reference]))
        worth, weights = np.split(chance, [len(pool)])
        reductions = [
            self._prior(theta, pool).given(tried[~vague])
            for theta in (self._theta(tried[:learned], one[:learned], vague[:learned]) for one in values)
        ]
        thrift = np.exp(-penalty(pool)) if penalty else 1.0
        while free.any():
            # A formula says nothing of a level without a run, however small its share of the space.
            due = len(tried) >= DESIGN.first_round and len(tried) % DESIGN.level_turn == 0
            among = new if due and (new := free & self._has_new_level(pool, tried, failed)).any() else free
            # A failed run teaches nothing, and is wasted as well.
            gains = thrift * worth**2 * sum(reduction.gains(weights) for reduction in reductions)
            at = int(np.where(among, gains, -1).argmax())
            yield pool[at]
            free[at], tried = False, np.vstack([tried, pool[at]])
            for reduction in reductions:
                reduction.add(at)

    def _candidates(self, earlier: np.ndarray, count: int) -> np.ndarray:
        """Random rows for the round after `earlier`, and some with the levels that those lack."""
        key = (earlier.tobytes(), count)
        if self._pool is None or self._pool[0] != key:
            space, wanted = self._space, max(count, len(round_of(len(earlier))))
            rng = np.random.default_rng([self._seed, len(earlier), 0])
            rows = space.random(max(self._size, 2 * wanted), rng, earlier)
            rare = islice(self._rare(np.vstack([earlier, rows]), rng), -(-wanted // DESIGN.level_turn))
            self._pool, self._priors = (key, distinct_rows(np.vstack([rows, *rare]))), {}
        return self._pool[1]

    def _prior(self, theta: np.ndarray, pool: np.ndarray) -> VarianceReduction:
        """The proposals of a round share it."""
        if (key := theta.tobytes()) not in self._priors:
            self._priors = dict(list(self._priors.items())[-_MOST_KEPT:])
            self._priors[key] = VarianceReduction(self._covariance, theta, pool, self._reference)
        return self._priors[key]

    def _rare(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """A valid row for each level that is in none of these, like a random one of them in its other options."""
        space = self._space
        for factor in self._choices:
            seen = set(factor.codes(rows).tolist())
            for code, setting in zip(factor.option.codes.tolist(), factor.settings(), strict=True):
                if code not in seen:
                    like = space.decode(rows[[rng.integers(len(rows))]])[0]
                    if (found := space.complete(setting, like)) is not None:
                        yield space.encode([found])

    def _has_new_level(self, rows: np.ndarray, tried: np.ndarray, failed: np.ndarray) -> np.ndarray:
        new, failed = np.zeros(len(rows), bool), np.pad(failed, (0, len(tried) - len(failed)))
        for factor in self._choices:
            codes = factor.codes(rows)
            new |= ~np.isnan(codes) & lacks_runs(factor.codes(tried)[:, None] == codes, failed, 1)
        return new

    def _theta(self, matrix: np.ndarray, values: np.ndarray, censored: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        matrix, values = matrix[known], values[known]
        if len(np.unique(values)) < 2:
            return np.zeros(self._covariance.hyperprior.size)
        relative = (values > 0).all() or (values < 0).all()
        targets = np.log(np.abs(values)) if relative else values / np.abs(values).max()
        return DESIGN.shrinkage * self._fit(matrix, targets, censored[known]).theta

    def _chance(self, matrix: np.ndarray, ended: np.ndarray, failed: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """That a run of each of the `rows` would give a value."""
        if len(np.unique(failed[ended])) < 2:
            return np.ones(len(rows))
        process = self._fit(matrix[ended], 0.5 - failed[ended], np.zeros(ended.sum(), bool))
        return np.exp(log_probability_of_success(process, rows)) + 1e-9

    def _fit(self, matrix: np.ndarray, targets: np.ndarray, censored: np.ndarray) -> GaussianProcess:
        """The proposals of a round share their fits."""
        if (key := matrix.tobytes() + targets.tobytes() + censored.tobytes()) not in self._fits:
            self._fits = dict(list(self._fits.items())[-_MOST_KEPT:])
            self._fits[key] = CensoredProcess(self._covariance, matrix, targets, censored).fit(DESIGN.fit_steps).process
        return self._fits[key]
