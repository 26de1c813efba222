"""Samplers that measure sets of features on minimal configurations.

Feature-wise, pair-wise, higher-order and hot-spot are from Siegmund et al., ICSE 2012. Each includes the one before.
"""

import itertools
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping

import numpy as np

from influence.space.rows import row_key
from samplers.heuristics.features import Features
from samplers.heuristics.influences import Influences
from samplers.task import Rounds, Task
from samplers.views import Row

Partners = Mapping[int, set[int]]
Findings = tuple[Partners, np.ndarray]  # the features that each one interacts with, and how strongly in all


def single_rows(features: Features) -> Iterator[Row | None]:
    yield features.base
    for feature in range(len(features)):
        yield (row := features.row(feature))
        yield features.without(feature, row)


def feature_wise(task: Task) -> Rounds:
    yield single_rows(Features(task.space))


def negative_feature_wise(task: Task) -> Rounds:
    features = Features(task.space)
    yield itertools.chain([features.maximal], itertools.chain.from_iterable(_probes(features)))


def t_wise(task: Task) -> Rounds:
    features = Features(task.space)
    orders = range(2, min(task.recipe.t or 2, len(task.space.factors)) + 1)
    task.expect(sum(features.count(t) for t in orders))
    yield single_rows(features)
    for t in orders:
        yield features.rows(features.combinations(t))


def pair_wise(task: Task) -> Rounds:
    yield from _pairs(task, Features(task.space))


def higher_order(task: Task) -> Rounds:
    yield from _triples(task, Features(task.space))


def hot_spot(task: Task) -> Rounds:
    features = Features(task.space)
    partners, strength = yield from _triples(task, features)
    mean = sum(map(len, partners.values())) / max(1, len(partners))
    triples = {
        tuple(sorted((spot, partner, other)))
        for spot, known in partners.items()
        if len(known) > mean
        for partner, other in itertools.product(known, partners)
    }
    yield features.rows(features.ranked(sorted(triples), strength))


def _triples(task: Task, features: Features) -> Generator[Iterable[Row | None], None, Findings]:
    partners, strength = yield from _pairs(task, features)
    triples = {
        tuple(sorted((feature, *two)))
        for feature, known in partners.items()
        for two in itertools.combinations(known, 2)
    }
    pairs = sorted(
        {pair for triple in triples for pair in itertools.combinations(triple, 2) if pair[1] in partners[pair[0]]}
    )
    # Minimal rows alone leave a formula free to run wild far from them, so these pairs are also seen on a maximal row.
    far = (row for pair in features.ranked(pairs, strength) if (row := features.far(*pair)) is not features.maximal)
    both = itertools.zip_longest(features.rows(features.ranked(sorted(triples), strength)), far)
    yield itertools.chain.from_iterable(both)
    return partners, strength


def _pairs(task: Task, features: Features) -> Generator[Iterable[Row | None], None, Findings]:
    if task.measured is None:
        task.expect(features.count(2))
    yield single_rows(features)
    partners: dict[int, set[int]] = defaultdict(set)
    strength = np.zeros(len(features))
    if task.measured is None:
        yield features.rows(features.combinations(2))
        return partners, strength
    influences = Influences(task, features, single_rows(features))
    cleared = np.zeros((len(features), len(features)), bool)
    if _probes_pay(task, features):
        probes = list(_probes(features))
        yield itertools.chain.from_iterable(probes)
        cleared = _cleared(features, influences, probes)
    pairs = [pair for pair in features.combinations(2, influences.strength) if not cleared[pair]]
    yield features.rows(pairs)
    for pair, size in influences.interactions(pairs).items():
        strength[list(pair)] += abs(size)
        for feature, partner in (pair, pair[::-1]):
            partners[feature].add(partner)
    return partners, strength


def _probes(features: Features) -> Iterator[tuple[Row | None, Row | None]]:
    """For each feature, a maximal row with it and one without."""
    for feature in range(len(features)):
        row = features.far(feature)
        yield row, features.without(feature, row)


def _probes_pay(task: Task, features: Features) -> bool:
    """Whether more pairs are still to be measured, within the budget, than the probes would cost."""

    def lacking(rows: Iterable[Row | None], most: int) -> int:
        keys: set[bytes] = set()
        for row in rows:
            if row is not None and not task.known(row):
                keys.add(row_key(row))
            if len(keys) > most:
                break
        return len(keys)

    cost = lacking(itertools.chain.from_iterable(_probes(features)), 2 * len(features))
    if cost and task.recipe.n is not None and task.recipe.n < len(features) + 2 * cost:
        return False
    return not cost or lacking(features.rows(features.combinations(2)), cost) > cost


def _cleared(features: Features, influences: Influences, probes: list[tuple[Row | None, Row | None]]) -> np.ndarray:
    """The pairs in which one feature has the same influence with the other as on a minimal row.

    A maximal row holds one level of a choice, and clears no other. For a number, its far end stands for all values.
    """
    residuals = [influences.residual(*probe) for probe in probes]
    numeric = np.array([factor.ordered for factor in features.space.factors])
    cleared = np.zeros((len(features), len(features)), bool)
    for feature, margin in enumerate(influences.margins(residuals)):
        row, other = probes[feature]
        if row is not None and other is not None and row is not other and abs(residuals[feature][0]) <= margin:
            moved = numeric & (row == other) & (row != features.base)
            cleared[feature] = (features.held(row) & features.held(other)) | moved[features.factor]
    return cleared | cleared.T
