"""Runs made in rounds, and the differences between configurations that they show.

A round is a randomised block: its runs follow each other, so they share the machine's speed, which cancels.
"""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from influence.core import FEWEST_RUNS, Metric, Noise
from influence.trials import Identity, Purpose, Result, Trial, identity

Round = list[Trial]

ALONGSIDE = (Purpose.REFERENCE, Purpose.RECHECK)  # they may come at any time, and choose nothing
_ERROR_RATE = 0.05
_SPENDING = 2.5  # at this power, all looks together find a lead between two equals about as often as that rate
_WITHIN_FREEDOM = 6  # with less, the scatter within rounds says less than that of all repeats
_CLIP = 3.0  # robust standard deviations from a configuration's median


def rounds_of(runs: Iterable[Trial]) -> list[Round]:
    """The rounds among runs that are in order. One ends at any other run, or when a configuration comes again."""
    rounds: list[Round] = []
    current: Round = []
    for run in runs:
        if run.purpose in ALONGSIDE:
            continue
        if run.purpose not in (Purpose.RACE, Purpose.FINAL) or run.estimated:
            current = []
        elif current and _continues(current, run):
            current.append(run)
        else:
            rounds.append(current := [run])
    return rounds


def _continues(current: Round, run: Trial) -> bool:
    last = current[-1]
    told_together = run.configuration == last.configuration and 0 < run.started == last.started
    return run.purpose == last.purpose and (told_together or identity(run.configuration) not in members(current))


def members(runs: Iterable[Trial]) -> set[Identity]:
    return {identity(run.configuration) for run in runs}


class Comparison:
    """Each configuration's cost, lower being better, on the scale of the noise. Runs from id `until` on are left out.

    A cost is the median of the runs. For configurations that were in rounds, it is the generalised least-squares
    estimate in `run = configuration + round + noise`, with a random effect for each round and for each other run.
    """

    def __init__(
        self, metric: Metric, results: Sequence[Result], rounds: Sequence[Round], noise: Noise, until: float = math.inf
    ) -> None:
        self.noise = self.within = noise
        rounds = [one for one in rounds if one[0].id < until]
        # Each round is another look at the data, and another chance of a false lead. The shares have a finite sum.
        looks = 1 + sum(one[0].purpose == Purpose.RACE for one in rounds)
        self.confidence = 1 - _ERROR_RATE / (1 + math.log(looks)) ** _SPENDING
        self._sign, self._values = metric.sign, {}
        round_of = {id(run): at for at, one in enumerate(rounds) for run in one}
        blocked: dict[Identity, list[int]] = {}
        for result in results:
            key, values = identity(result.configuration), result.values(metric.name)
            if len(values) > 1 and (rounds or until < math.inf):
                runs = [run for run in result.counted if metric.name in run.metrics]
                kept = [(run, value) for run, value in zip(runs, values, strict=True) if run.id < until]
                values = tuple(value for _, value in kept) or values
                if any(id(run) in round_of for run, _ in kept):
                    blocked[key] = [round_of.get(id(run), -1) for run, _ in kept]
            self._values[key] = values
        self._position = {key: at for at, key in enumerate(blocked)}
        if blocked:
            self._fit(blocked)

    def _fit(self, blocked: Mapping[Identity, Sequence[int]]) -> None:
        groups = [np.array([self.noise.scaled(value) for value in self._values[key]]) for key in blocked]
        costs, rounds = np.concatenate(groups), np.concatenate(list(blocked.values()))
        design = np.repeat(np.eye(len(groups)), list(map(len, groups)), axis=0)
        blocks = (rounds[:, None] == np.unique(rounds[rounds >= 0])).astype(float)
        both = np.hstack([design, blocks])[rounds >= 0]
        effects, _, rank, _ = np.linalg.lstsq(both, costs[rounds >= 0], rcond=None)
        if self.noise.variance and (freedom := len(both) - int(rank)) >= _WITHIN_FREEDOM:
            squares = float(np.sum((costs[rounds >= 0] - both @ effects) ** 2))
            self.within = replace(self.noise, variance=squares / freedom, freedom=freedom)
        total = max(self.noise.variance, self.within.variance)
        shared = min(1 - self.within.variance / total, 1 - 1e-6) if total else 0.0
        # The inverse of the runs' correlation matrix, which has `shared` between any two runs of a round.
        sizes = blocks @ blocks.sum(axis=0) + (rounds < 0)
        same = blocks @ (blocks.T @ design) + design * (rounds < 0)[:, None]
        weighted = (design - same * (shared / (1 - shared + shared * sizes))[:, None]) / (1 - shared)
        inverse = np.linalg.inv(design.T @ weighted)
        self._costs = inverse @ (weighted.T @ _clipped(groups))
        # One that scatters more than the others is judged by its own variance.
        wider = [math.sqrt(max(1, self.noise.shrunk(self._values[key]) / (total or 1))) for key in blocked]
        self._covariance = total * inverse * np.outer(wider, wider)

    def cost(self, result: Result) -> float:
        key = identity(result.configuration)
        if key in self._position and self.noise.variance:
            return self._sign * float(self._costs[self._position[key]])
        return self._sign * self.noise.scaled(statistics.median(self._values[key]))

    def gap(self, result: Result, other: Result) -> float:
        """How far the first is behind the second."""
        return self.cost(result) - self.cost(other)

    def error(self, *results: Result) -> float:
        """The standard error of one cost, or of the gap between two."""
        if not self.noise.freedom:
            return 0.0
        keys = [identity(result.configuration) for result in results]
        at = [self._position[key] for key in keys if key in self._position]
        alone = self.noise.margin(*(self._values[key] for key in keys if key not in self._position))
        variance = (alone / self.noise.quantile(0.95)) ** 2 + sum(self._covariance[one, one] for one in at)
        return math.sqrt(max(variance - (2 * self._covariance[at[0], at[1]] if len(at) == 2 else 0), 0))

    def margin(self, result: Result, other: Result) -> float:
        """The gap beyond which a lead is clear. It is 0 where the noise is unknown."""
        paired = all(identity(one.configuration) in self._position for one in (result, other))
        noise = self.within if paired else self.noise
        return noise.quantile(self.confidence) * self.error(result, other) if noise.freedom else 0.0


def _clipped(groups: Sequence[np.ndarray]) -> np.ndarray:
    """The values with the outliers pulled in, so that one disturbed run does not decide."""
    middles = [float(np.median(group)) for group in groups]
    gaps = [np.sort(abs(group - middle))[len(group) % 2 :] for group, middle in zip(groups, middles, strict=True)]
    reach = _CLIP * Noise.of_residuals(np.concatenate(gaps).tolist(), relative=False).deviation
    return np.concatenate(
        [
            group.clip(middle - reach, middle + reach) if len(group) >= FEWEST_RUNS else group
            for group, middle in zip(groups, middles, strict=True)
        ]
    )
