"""The configurations that an explanation speaks of: the valid ones, within the values that were measured."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from itertools import compress

import numpy as np

from influence.model.explain.ties import Branch, Ties, declared_branches
from influence.space import Space, differ, distinct_rows, joined

Setting = Mapping[int, np.ndarray]  # the codes of some factors' columns, by the factors' positions

_MOST_FACTORS = 64  # of more, only those in use are followed
_MOST_LISTED = 20_000
_MOST_INSPECTED = 4000
_POOL = 200
_GRID = 1024
_TRIAL = 2048
_TIGHT = 0.02  # where a smaller part of all combinations is valid, drawing them one option at a time is hopeless
_MOST_TRIES = 32


class Population:
    """`measured` (rows, options) are the runs that have a value, and `used` the factors that a model depends on.

    A factor is known by its position in `Space.factors`. A study's space says what is valid. A table that holds most
    combinations is taken to list them; any other stands for all that keep the rules which its rows imply.
    """

    def __init__(self, space: Space, measured: np.ndarray, used: Collection[int]) -> None:
        self.space, self._measured = space, measured
        declared = declared_branches(space)
        everything = len(space.factors) <= _MOST_FACTORS
        self.followed = list(range(len(space.factors))) if everything else sorted(with_parents(used, declared))
        self._by_rules = space.rows is None and (everything or not space.constraints)
        self._ruled = space.rows is not None or bool(space.constraints)
        self._declared = [branch for branch in declared if branch.child in self.followed]

    @cached_property
    def _listing(self) -> np.ndarray | None:
        return self.space.listing(_MOST_LISTED) if self._by_rules else None

    @cached_property
    def _pool(self) -> np.ndarray:
        """Rows that are known to be valid."""
        space, rng = self.space, np.random.default_rng(0)
        rows = space.rows if space.rows is not None else self._listing
        if rows is None:
            drawn = space.random(_POOL, rng) if self._by_rules or not len(self._measured) else self._measured[:0]
            rows = distinct_rows(np.vstack([self._measured, drawn]))
        return rows[rng.permutation(len(rows))]

    @cached_property
    def _ties(self) -> Ties:
        rows = self._pool[:_MOST_INSPECTED]
        listed = self._listing is not None and len(rows) == len(self._listing)
        return Ties(self.space, rows, self.followed, all_there_are=listed)

    @cached_property
    def _rules(self) -> list[set[int]]:
        """The factors of each constraint."""
        if not self._by_rules:
            return self._ties.related() if self._ruled else []
        owner = {option.name: at for at, factor in enumerate(self.space.factors) for option in factor.options}
        return [{owner[name] for name in rule.names if name in owner} for rule in self.space.constraints.values()]

    @cached_property
    def branches(self) -> list[Branch]:
        """Parents first. A child may have several, and is active where all of them say so."""
        branches = list(self._declared)

        def may_tie(one: int, other: int) -> bool:
            return not self._by_rules or any(one in rule and other in rule for rule in self._rules)

        for branch in self._ties.branches({one.child for one in branches}, may_tie) if self._ruled else ():
            clashing = any(one.child == branch.child and differ(one.rest, branch.rest).any() for one in branches)
            if not clashing and branch.child not in with_parents(branch.parents, branches):
                branches.append(branch)
        above: dict[int, set[int]] = {}
        for branch in branches:
            above.setdefault(branch.child, set()).update(set(branch.parents) - {branch.child})
        order = list(TopologicalSorter(above).static_order())
        return sorted(branches, key=lambda branch: order.index(branch.child))

    @cached_property
    def components(self) -> list[set[int]]:
        """The sets of factors that rules join. A factor in none of them can always be changed on its own."""
        rules = [*self._rules, *({branch.child, *branch.parents} for branch in self.branches)]
        holes = self._complete and len(self._pool) < math.prod(map(len, self._values.values()))
        return joined([*rules, *({at} for at in self.followed if holes)])

    def active(self, factor: int, rows: np.ndarray) -> np.ndarray:
        active = np.ones(len(rows), bool)
        for branch in self.branches:
            if branch.child == factor:
                active &= branch.active(rows)
        return active

    def settled(self, rows: np.ndarray, implied: np.ndarray | bool = True) -> np.ndarray:
        """The rows with each inactive child at rest. Where not `implied`, only a `when` counts."""
        rows = rows.copy(order="F")
        for branch in self.branches:
            rows[np.ix_(~branch.active(rows) & (implied | branch.declared), branch.columns)] = branch.rest
        return rows

    def allows(self, rows: np.ndarray) -> np.ndarray:
        """Which settled rows are valid."""
        if self._complete:
            return self.space.valid(rows)
        return self._keeps_rules(rows)

    def _keeps_rules(self, rows: np.ndarray) -> np.ndarray:
        kept = self.space.rules.satisfied(rows) if len(self.followed) == len(self.space.factors) else True
        return kept & (self._ties.allow(rows) if self._ruled and not self._by_rules else np.ones(len(rows), bool))

    @cached_property
    def _complete(self) -> bool:
        """Whether the space is a table that holds most of the combinations which keep its implied rules."""
        if self.space.rows is None or len(self.followed) < len(self.space.factors):
            return False
        rows = self._scatter(_TRIAL, {}, self.followed)
        rows = rows[self._keeps_rules(rows)]
        return bool(self.space.valid(rows).sum() > len(rows) / 2)

    @cached_property
    def _values(self) -> dict[int, np.ndarray]:
        """For each factor, the codes (values, columns) that it takes while it is active, all equally likely."""
        known = self._measured if len(self._measured) else self._pool
        values = {}
        for at in self.followed:
            factor = self.space.factors[at]
            active = self.active(at, known)
            codes = distinct_rows((known[active] if active.any() else known)[:, factor.columns])
            if factor.ordered and self.space.rows is None and not np.isnan(codes).any():
                option = factor.option
                even = option.size <= _GRID and not option.log
                grid = option.codes if even else option.spread((np.arange(_GRID) + 0.5) / _GRID)
                inside = grid[(grid >= codes.min()) & (grid <= codes.max())] if len(self._measured) else grid
                codes = inside[:, None] if len(inside) >= len(codes) else codes
            values[at] = codes
        return values

    def _inside(self, rows: np.ndarray) -> np.ndarray:
        """The rows whose active options all have values among or between the measured ones."""
        inside = np.ones(len(rows), bool)
        for at in self.followed if len(self._measured) else ():
            factor = self.space.factors[at]
            codes, seen = factor.codes(rows), factor.codes(self._measured)
            seen = seen[~np.isnan(seen)]
            if factor.ordered and len(seen):
                inside &= ~(codes < seen.min()) & ~(codes > seen.max())
            else:
                inside &= np.isin(codes, seen) | np.isnan(codes)
        return rows[inside]

    @cached_property
    def listed(self) -> np.ndarray | None:
        """Every configuration, if they are few enough."""
        rows = self.space.rows if self._complete else self._listing
        return None if rows is None else self._inside(rows)

    def _scatter(
        self, count: int, setting: Setting, drawn: Iterable[int], pool: np.ndarray | None = None
    ) -> np.ndarray:
        """Rows of the pool, with some factors drawn anew by Latin hypercube. The draws do not depend on the setting."""
        rng = np.random.default_rng(0)
        if pool is None:
            pool = self._measured if len(self._measured) else self._pool
        rows = np.asfortranarray(pool[np.arange(count) % len(pool)])
        for at in drawn:
            picks = ((rng.permutation(count) + rng.random()) / count * len(self._values[at])).astype(int)
            rows[:, self.space.factors[at].columns] = self._values[at][picks]
        for at, codes in setting.items():
            rows[:, self.space.factors[at].columns] = codes
        return self.settled(rows)

    @cached_property
    def _acceptance(self) -> float:
        return float(self.allows(self._scatter(_TRIAL, {}, self.followed)).mean())

    @property
    def tight(self) -> bool:
        """Whether the constrained options are only ever taken together, from rows that are known to be valid."""
        return self._acceptance < _TIGHT

    @cached_property
    def known(self) -> np.ndarray:
        """Valid rows within the measured values."""
        return rows if len(rows := self._inside(self._pool)) else self._measured

    def _holding(self, rows: np.ndarray, setting: Setting) -> np.ndarray:
        for at, codes in setting.items():
            rows = rows[~differ(rows[:, self.space.factors[at].columns], codes).any(axis=1)]
            rows = rows[self.active(at, rows)]
        return rows

    def draw(self, count: int, setting: Setting | None = None) -> np.ndarray:
        """At most `count` rows that have the setting, with its factors active. Rows may repeat.

        Each option is drawn on its own, so a parent's values are equally likely however many children they have.
        """
        setting, rows = setting or {}, self._measured[:0]
        if not self.tight:
            tries = math.ceil(count * min(1 / self._acceptance, _MOST_TRIES))
            rows = self._holding(self._scatter(tries, setting, self.followed), setting)
            rows = rows[self.allows(rows)]
        if not len(rows):
            bound = set[int]().union(*self.components)
            pool = self._holding(self.known, {at: codes for at, codes in setting.items() if at in bound})
            if len(pool):
                rows = self._scatter(count, setting, [at for at in self.followed if at not in bound], pool)
        return rows[:count]

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        """How many configurations each drawn row stands for, up to a factor. A continuous child counts once."""
        logs = np.zeros(len(rows))
        for child in {branch.child for branch in self.branches}:
            if not self.space.factors[child].option.continuous:
                logs += self.active(child, rows) * math.log(len(self._values[child]))
        return np.exp(logs - logs.max(initial=0))

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and their weights, as `draw` has them: all the rows, if they are at most half as many."""
        if self.listed is not None and 0 < len(self.listed) <= count // 2:
            return self.listed, 1 / self.sizes(self.listed)
        rows = self.draw(count)
        return rows, np.ones(len(rows))

    def having(self, settings: Sequence[Setting], count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each setting, all its rows or `count` of them, with weights that count every configuration once."""
        if self.listed is not None and len(self.listed) <= count * len(settings):
            cells = [self._holding(self.listed, setting) for setting in settings]
            return [(rows, np.ones(len(rows))) for rows in cells]
        cells = [self.draw(count, setting) for setting in settings]
        return [(rows, np.ones(len(rows)) if self.tight else self.sizes(rows)) for rows in cells]

    @cached_property
    def inseparable(self) -> list[set[int]]:
        """The sets of factors none of which can be changed without another, such as parts of a fixed sum."""
        bound = sorted(set[int]().union(*self._rules))
        rows = self.draw(_POOL) if bound else self._measured[:0]
        stuck = set(compress(bound, (self._stuck(at, rows) for at in bound)))
        return [group for group in joined(rule & stuck for rule in self._rules) if len(group) > 1]

    def _stuck(self, factor: int, rows: np.ndarray) -> bool:
        rows, columns = rows[self.active(factor, rows)], self.space.factors[factor].columns
        rng = np.random.default_rng(0)
        moved = rows.copy()
        for child in {branch.child for branch in self.branches if factor in branch.parents}:
            own, values = self.space.factors[child].columns, self._values[child]
            hidden = values[rng.integers(len(values), size=len(rows))]
            moved[:, own] = np.where(self.active(child, rows)[:, None], rows[:, own], hidden)
        moved[:, columns] = rng.permutation(rows[:, columns])
        moved = moved[differ(moved[:, columns], rows[:, columns]).any(axis=1)]
        return bool(len(moved)) and not self.allows(self.settled(moved)).any()


def with_parents(factors: Iterable[int], branches: Sequence[Branch]) -> set[int]:
    found = set(factors)
    while added := {parent for branch in branches if branch.child in found for parent in branch.parents} - found:
        found |= added
    return found
