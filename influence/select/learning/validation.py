"""Learning a selector, testing it on process counts that it has not seen, and saying what to measure next."""

import numpy as np

from influence.select.learning.lattice import make_lattice
from influence.select.learning.models import Embedding
from influence.select.learning.policy import Policy, choose_policy, loss_of, score_algorithms
from influence.select.learning.rules import make_tree
from influence.select.selector import Tree, Validation, follow
from influence.select.timings import Timings

_LEFT_OUT_ONE_BY_ONE = 12
_FOLDS = 6


def learn_tree(timings: Timings, seed: int, least_margin: float = 0.0) -> tuple[Tree, Policy]:
    policy = choose_policy(timings, least_margin)
    lattice = make_lattice(timings, seed)
    return make_tree(timings, lattice, score_algorithms(timings, lattice.points, policy)[0]), policy


def validate(timings: Timings, seed: int) -> Validation | None:
    """Learn everything anew without some of the counts, and look up the times of the choices on those."""
    column, folds = timings.folds(_LEFT_OUT_ONE_BY_ONE + 1)
    if len(folds) > _LEFT_OUT_ONE_BY_ONE:
        folds = timings.folds(_FOLDS)[1]
    if not folds:
        return None
    chosen = np.zeros(len(timings), int)
    for out in folds:
        names = follow(learn_tree(timings.take(~out), seed)[0], timings.points[out])
        chosen[out] = [timings.algorithms.index(name) for name in names]
    loss = loss_of(timings, chosen)
    over_chosen = over_best = None
    if timings.default is not None:
        usual = timings.losses[:, timings.default]
        over_chosen, over_best = float(np.exp(np.nanmean(usual - loss))), float(np.exp(np.nanmean(usual)))
    unmeasured = int((~timings.ran[np.arange(len(timings)), chosen]).sum())
    mean, worst = float(np.exp(loss.mean())), float(np.exp(loss.max()))
    return Validation(timings.space.names[column], len(timings), mean, over_chosen, over_best, worst, unmeasured)


def next_inputs(timings: Timings, policy: Policy, count: int, seed: int) -> np.ndarray:
    """Unmeasured inputs within the range where a rival could well beat the choice, each far from the ones before."""
    from scipy.spatial import KDTree

    lattice = make_lattice(timings, seed)
    points = lattice.points[lattice.measured :]
    points = points[((timings.points.min(axis=0) <= points) & (points <= timings.points.max(axis=0))).all(axis=1)]
    if not len(points) or not count:
        return points[:0]
    scores, spread = score_algorithms(timings, points, policy)
    rows, chosen = np.arange(len(points)), scores.argmin(axis=1)
    overlap = spread + spread[rows, chosen, None] - (scores - scores[rows, chosen, None])
    overlap[rows, chosen] = 0
    # A point that is new in one input only extends the user's grid, and is easier to run.
    new = sum(~np.isin(points[:, column], timings.points[:, column]) for column in range(points.shape[1]))
    priority = (overlap.max(axis=1) + 1e-3) / np.maximum(new, 1) ** 3
    embed = Embedding(timings)
    places = embed(points)
    distance = KDTree(embed(timings.points)).query(places, p=1)[0]
    picks: list[int] = []
    while len(picks) < count and distance.max() > 0:
        picks.append(int((priority * -np.expm1(-distance)).argmax()))
        distance = np.minimum(distance, np.abs(places - places[picks[-1]]).sum(axis=1) / 2)
    return points[picks]
