"""Turning the choices on a lattice into a short decision tree."""

import math

import numpy as np

from influence.select.learning.lattice import Lattice
from influence.select.selector import MAX_DEPTH, Split, Test, Tree
from influence.select.timings import Timings

_UNMEASURED = 0.5  # the weight of a point between measured inputs
_RULE_PENALTY = 0.01  # what a rule must save, in log time at one measured input of a small table
_FORBIDDEN = 1e6

Positions = dict[Test, tuple[int, int]]  # each test's chain, and its place on it


def make_tree(timings: Timings, lattice: Lattice, scores: np.ndarray, noise: float = 0.0) -> Tree:
    """Grow a tree that makes every choice, then drop the rules that save too little, or less than the `noise`.

    No pruning brings in a masked algorithm, or replaces the default at a measured input where it was kept.
    """
    from sklearn.tree import DecisionTreeClassifier

    chosen = scores.argmin(axis=1)
    measured = np.arange(len(chosen)) < lattice.measured
    weights = np.where(measured, 1.0, _UNMEASURED)
    costs = np.minimum((scores - scores.min(axis=1, keepdims=True)) * weights[:, None], _FORBIDDEN)
    costs[np.outer(measured & (chosen == timings.default), np.arange(costs.shape[1]) != timings.default)] = _FORBIDDEN
    chains = _chains(timings, lattice)
    features = np.column_stack([sum(~test.holds(lattice.points) for test in chain) for chain in chains])
    grown = DecisionTreeClassifier(criterion="entropy", max_depth=MAX_DEPTH, random_state=0)
    totals = grown.fit(features, chosen, sample_weight=weights).decision_path(features).T @ costs
    nodes = grown.tree_
    penalty = max(_RULE_PENALTY, noise) * max(1, math.sqrt(lattice.measured / 200))

    positions = {test: (chain, at) for chain, tests in enumerate(chains) for at, test in enumerate(tests)}

    def prune(node: int) -> tuple[float, Tree]:
        alone = float(totals[node].min()) + penalty, timings.algorithms[totals[node].argmin()]
        if nodes.children_left[node] < 0:
            return alone
        (left, yes), (right, no) = prune(nodes.children_left[node]), prune(nodes.children_right[node])
        test = chains[nodes.feature[node]][int(nodes.threshold[node])]
        return alone if alone[0] <= left + right else (left + right, _joined(Split(test, yes, no), positions))

    return prune(0)[1]


def _joined(split: Split, positions: Positions) -> Tree:
    """One branch alone, if it makes the other's choices as well. Pruning leaves such neighbours behind."""
    if _given(split.yes, split.test, False, positions) == split.no:
        return split.yes
    return split.no if _given(split.no, split.test, True, positions) == split.yes else split


def _given(tree: Tree, test: Test, answer: bool, positions: Positions) -> Tree:
    """What is left of a tree once the answer to a test is known."""
    if not isinstance(tree, Split):
        return tree
    (chain, known), (own_chain, own) = positions[test], positions[tree.test]
    if chain == own_chain and (own >= known if answer else own <= known):
        return _given(tree.yes if answer else tree.no, test, answer, positions)
    yes, no = (_given(branch, test, answer, positions) for branch in (tree.yes, tree.no))
    return yes if yes == no else Split(tree.test, yes, no)


def _chains(timings: Timings, lattice: Lattice) -> list[list[Test]]:
    """Lists of tests in which each one implies the next, so that the number that fail is one ordered feature."""
    chains = list(lattice.edges.values())
    for column in timings.categorical:
        # A point may stand for all the levels that an input lacks, and no test can name those.
        codes = np.intersect1d(lattice.points[:, column], timings.space.options[column].codes)
        chains += [[Test(column, "==", code)] for code in codes.tolist()]
    if timings.count is not None and timings.mixed_counts:
        chains.append([Test(timings.count, "power of two")])
    return chains
