"""The option values that failed configurations share, as a decision list."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from influence.space import Factor, Space, level_text, quote_name, quote_value, spread_out

MOST_CONDITIONS = 3
_MOST_PATTERNS = 4
_MOST_LEVELS = 32
_FEWEST_FAILURES = 2  # a search avoids what has failed once, so one failure always has some value to itself
_SIGNS = {"==": "=", "!=": "≠", ">=": "≥", "<=": "≤"}


class Condition(NamedTuple):
    """A test of one factor, in words and as an expression that is false where the option is inactive."""

    text: str
    rule: str

    @classmethod
    def of(cls, factor: Factor, test: str, level: float) -> Condition:
        text = f"{factor.name} {_SIGNS[test]} {level_text(factor, level)}"
        if factor.grouped:
            members = (option for at, option in enumerate(factor.options) if (at == level) == (test == "=="))
            return cls(text, f"({' or '.join(quote_name(option.name) for option in members)})")
        option = factor.options[0]
        name = quote_name(option.name)
        return cls(text, f"(active({name}) and {name} {test} {quote_value(option.value(level))})")


@dataclass(frozen=True)
class Pattern:
    """Of the configurations that meet all the conditions, how many were tried and failed. No conditions: the rest.

    `rule` is the expression that holds for them.
    """

    conditions: tuple[str, ...]
    rule: str
    failed: int
    tried: int

    @property
    def text(self) -> str:
        return " and ".join(self.conditions) or "all others"


def find_patterns(space: Space, matrix: np.ndarray, kinds: Sequence[Sequence[int] | np.ndarray]) -> list[Pattern]:
    """The conditions that go with failure more than chance would have it, and then the rest.

    `kinds` has the positions of the failed rows, commonest kind first. One kind of failure hides the cause of another,
    so each is set against the successes alone, and then all together.
    """
    lost = np.isin(np.arange(len(matrix)), np.concatenate([[], *kinds]))
    tests = dict(conditions(space, matrix)) if lost.any() else {}
    if not tests:
        return []
    named, holds = list(tests), np.array(list(tests.values()))
    found: list[Pattern] = []
    left = np.ones(len(lost), bool)
    for kind in [*kinds[:_MOST_PATTERNS], np.flatnonzero(lost)]:
        compared = ~lost | np.isin(np.arange(len(lost)), kind)
        for chosen in _rules(holds[:, left & compared], lost[left & compared], _MOST_PATTERNS - len(found)):
            inside = holds[chosen].all(axis=0)
            texts, rules = zip(*(named[at] for at in chosen), strict=True)
            found.append(Pattern(texts, " and ".join(rules), int((inside & lost).sum()), int(inside.sum())))
            left &= ~inside
    if found and left.any():
        rest = " and ".join(f"not ({pattern.rule})" for pattern in found)
        found.append(Pattern((), rest, int(lost[left].sum()), int(left.sum())))
    return found


def conditions(space: Space, matrix: np.ndarray) -> Iterator[tuple[Condition, np.ndarray]]:
    """Each condition worth trying, and the rows that meet it."""
    for factor in space.factors:
        option, codes = factor.option, factor.codes(matrix)
        for relation in (one for one in option.relations if one.kind in ("before", "at")):
            rule = f"(active({quote_name(option.name)}) and {relation.rule(option.name, option.items)})"
            yield Condition(relation.label(option.name, option.items), rule), relation.evaluate(option.places(codes))
        if option.any_order:
            continue
        levels = np.unique(codes[~np.isnan(codes)])
        for level in spread_out(levels, _MOST_LEVELS):
            if factor.ordered and level not in levels[[0, -1]]:
                yield Condition.of(factor, ">=", level), codes >= level
                yield Condition.of(factor, "<=", level), codes <= level
            yield _level(factor, level, levels), codes == level
            if factor.categorical and len(levels) > 2:
                yield Condition.of(factor, "!=", level), (codes != level) & ~np.isnan(codes)


def _level(factor: Factor, level: float, levels: np.ndarray) -> Condition:
    """What fails at the end of the numbers that were tried is taken to fail beyond it too."""
    option = factor.options[0]
    if factor.ordered and len(levels) > 1:
        if levels[-1] == level < option.high:
            return Condition.of(factor, ">=", level)
        if levels[0] == level > option.low:
            return Condition.of(factor, "<=", level)
    return Condition.of(factor, "==", level)


def _rules(holds: np.ndarray, lost: np.ndarray, most: int) -> list[list[int]]:
    """Two causes may each look like chance until both are named, so the list that is worth most as a whole is kept."""
    rules: list[list[int]] = []
    totals = [0.0]
    while len(rules) < most and lost.any() and not lost.all():
        worth, chosen = max(_growing(holds, lost))
        rules.append(chosen)
        totals.append(totals[-1] + worth)
        rest = ~holds[chosen].all(axis=0)
        holds, lost = holds[:, rest], lost[rest]
    return rules[: int(np.argmax(totals))]


def _growing(holds: np.ndarray, lost: np.ndarray) -> Iterator[tuple[float, list[int]]]:
    """Ever longer rules, each with its gain in log-likelihood less the price of picking its conditions among all."""
    price = 1 + np.log(len(holds))
    chosen: list[int] = []
    for extra in range(MOST_CONDITIONS):
        gains = _gains(holds & holds[chosen].all(axis=0), lost)
        chosen = [*chosen, int(gains.argmax())]
        yield gains.max() - price * (1 + extra / 2), chosen


def _gains(groups: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """How much better two failure rates, a higher one inside each group, explain the runs than one rate does."""
    size, bad = groups.sum(axis=1), (groups & lost).sum(axis=1)
    gains = _fit(bad, size) + _fit(lost.sum() - bad, len(lost) - size) - _fit(lost.sum(), np.array(len(lost)))
    return np.where((bad >= _FEWEST_FAILURES) & (bad * len(lost) > lost.sum() * size), gains, 0.0)


def _fit(bad: np.ndarray, size: np.ndarray) -> np.ndarray:
    rate = bad / np.maximum(size, 1)
    return xlogy(bad, rate) + xlogy(size - bad, 1 - rate)
