"""The pairs of options that share a term of the formula."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from influence.model import Block, Formula, Population, Term, product
from influence.space import Factor

_FALLING = ("<", "inactive", "inverse", "inverse1p", "inverse_min")
_CROSSINGS = 5
_CLEAR = 0.5  # the part of a pair's strength that must point one way for it to have a sign


@dataclass(frozen=True)
class Interaction:
    """`sign` is 1 if switching on or raising both adds more than each does alone, -1 if less, and 0 if it varies.

    `strength` is the size of that surplus against the spread of the whole formula.
    """

    first: str
    second: str
    strength: float
    sign: int

    def other(self, name: str) -> str:
        return self.second if name == self.first else self.first


def interactions_of(formula: Formula, population: Population, sample: np.ndarray) -> list[Interaction]:
    """Strongest first. Each row is crossed with another: what changing both options does beyond changing each.

    Only crossings count in which all four configurations are valid. That a child needs its parent is no interaction.
    """
    factors = population.space.factors
    owner = {column: at for at, factor in enumerate(factors) for column in factor.columns}
    shared: dict[tuple[int, int], list[Term]] = defaultdict(list)
    for term in formula.terms:
        for pair in combinations(sorted({owner[b.column] for b in term.blocks if b.column in owner}), 2):
            shared[pair].append(term)
    rows = np.tile(sample, (_CROSSINGS, 1))
    others = rows[np.random.default_rng(0).permutation(len(rows))]
    scale = 2 * formula.linear(sample).std() or 1.0
    found = []
    for (one, two), terms in shared.items():
        first, second = factors[one], factors[two]
        valid = _crossable(population, one, two, rows, others)
        if not valid.any():
            continue
        parts = [_second_difference(term, first, second, rows[valid], others[valid]) for term in terms]
        pulls = [
            np.sign(term.weight) * _direction(term, first) * _direction(term, second) * np.abs(part).mean()
            for term, part in zip(terms, parts, strict=True)
        ]
        sign = int(np.sign(sum(pulls))) if abs(sum(pulls)) > _CLEAR * sum(map(abs, pulls)) else 0
        if strength := float(np.sqrt(np.mean(np.sum(parts, axis=0) ** 2)) / scale):
            found.append(Interaction(first.name, second.name, strength, sign))
    return sorted(found, key=lambda interaction: -interaction.strength)


def _crossable(population: Population, one: int, two: int, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    valid = np.ones(len(rows), bool)
    for at in (one, two):
        valid &= population.active(at, rows) & population.active(at, others)
    if any({one, two} & component for component in population.components):
        space = population.space
        for changed in ([one], [two], [one, two]):
            columns = [column for at in changed for column in space.factors[at].columns]
            crossed = np.where(np.isin(np.arange(rows.shape[1]), columns), others, rows)
            valid &= population.allows(population.settled(space.settle(crossed)))
    return valid


def _second_difference(term: Term, first: Factor, second: Factor, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    values = term.weight * product((b for b in term.blocks if b.column not in first.columns + second.columns), rows)
    for factor in (first, second):
        blocks = [block for block in term.blocks if block.column in factor.columns]
        values *= product(blocks, rows) - product(blocks, others)
    return values


def hot_spots(interactions: Sequence[Interaction]) -> list[str]:
    """The options that take part in more interactions than the mean of those that take part in any."""
    counts = Counter(name for pair in interactions for name in (pair.first, pair.second))
    return [name for name, count in counts.most_common() if count * len(counts) > counts.total()]


def _direction(term: Term, factor: Factor) -> int:
    return math.prod(_slope(block, factor) for block in term.blocks if block.column in factor.columns)


def _slope(block: Block, factor: Factor) -> int:
    """Whether the block grows as its option is switched on, raised, or set to the level that the block names."""
    if block.kind not in ("==", "!="):
        return -1 if block.kind in _FALLING else 1
    option = factor.options[factor.columns.index(block.column)]
    lowest = not option.categorical and block.code == option.code(option.low)
    return -1 if lowest == (block.kind == "==") else 1
