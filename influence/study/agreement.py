"""How far each source of earlier runs agreed with the study's own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from influence.study.earlier import Earlier

if TYPE_CHECKING:
    from influence.search import Problem
    from influence.study.findings.finding import Finding
    from influence.trials import Result

_FEWEST_PAIRS = 10
_MOST_COMPARED = 2000


@dataclass(frozen=True)
class Agreement:
    """A source of `size` configurations, against the study as it stood after `tried`.

    `concordance` is the share of the pairs of configurations here, as far as their order is known, that the source's
    model puts in the same order. The source's winner has a `status` here unless it was not run, and a `place` among
    the configurations that could win. `usable` is false if its runs show no differences.
    """

    name: str
    size: int
    tried: int
    usable: bool = False
    concordance: float | None = None
    status: str | None = None
    place: int | None = None


def compared_at(findings: Sequence[Finding]) -> Finding:
    """Sources are compared at one setting of the inputs: the target, or else the one with the most values."""
    single = [finding for finding in findings if finding.across == "each"] or findings
    return max(single, key=lambda finding: (finding.is_target, len(finding.ranked)))


def agreements(problem: Problem, results: Sequence[Result], findings: Sequence[Finding]) -> list[Agreement]:
    """One for each source that the user gave, in the first objective."""
    from influence.gp import one_thread
    from influence.search import AutoStrategy
    from influence.space import rows_with

    if not problem.earlier:
        return []
    space, metric, finding, auto = problem.space, problem.metrics[0], compared_at(findings), AutoStrategy()
    inputs = {name: finding.default.configuration[name] for name in space.inputs}
    auto.prepare(problem)
    observed = auto.reader.read(results)
    costs = metric.sign * observed.values[metric.name]
    known = rows_with(space, observed.matrix, inputs) & np.isfinite(costs) & observed.having("ok", "stopped")
    rows = np.flatnonzero(known)[:_MOST_COMPARED]
    statuses = {space.key(result.configuration): result.status for result in results}
    places = {space.key(configuration): at for at, configuration in enumerate(finding.ranked, 1)}
    found = []
    with one_thread():
        for earlier, source in zip(problem.earlier, auto.transfer.sources(metric, inputs), strict=True):
            assert isinstance(earlier, Earlier)
            if source is None:
                found.append(Agreement(earlier.name, len(earlier), len(results)))
                continue
            predicted = source.regret(observed.matrix)[0][rows]
            share = concordance(predicted, costs[rows], observed.having("ok")[rows])
            key = () if source.winner is None else space.key(space.decode(source.winner[None])[0])
            found.append(
                Agreement(earlier.name, len(earlier), len(results), True, share, statuses.get(key), places.get(key))
            )
    return found


def concordance(predicted: np.ndarray, costs: np.ndarray, finished: np.ndarray) -> float | None:
    """Harrell's index, or None for too few pairs. The cost of a run that has not `finished` is a lower bound."""
    better = (costs[:, None] < costs) & finished[:, None]
    if better.sum() < _FEWEST_PAIRS:
        return None
    return float(np.mean((1 + np.sign(predicted - predicted[:, None])[better]) / 2))
