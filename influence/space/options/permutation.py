"""An option whose values are the orders in which some items can stand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

import numpy as np

from influence.core import InfluenceError, Key, brief, listed
from influence.space.options.base import COMMON_FIELDS, Entry, Option
from influence.space.options.orderings import MAX_ITEMS, MAX_LISTED, Orderings, ranks_of, sequences_of, split_items
from influence.space.options.relations import Relation, relations_among
from influence.space.options.values import Value, from_numpy, is_blank

_MOST_LEVELS = 32  # up to here, every ordering is tried as a choice's levels are


@dataclass(frozen=True, kw_only=True)
class PermutationOption(Option):
    """A value is text such as `k,i,j`. Without `values` it takes every ordering of its `items`, and never lists them.

    A code is the value's position, as a choice's is. An ordering that is not among the `values` has a code beyond
    them, so that a model can still be asked about it.
    """

    kind = "permutation"
    keys = {"permutation": Key(list, "the items to put in order")}  # noqa: RUF012  (a class variable of `Option`)
    categorical = True

    items: tuple[str, ...] = ()

    def _tidy(self) -> Sequence[Any]:
        given = self.items or sorted(split_items(self.values[0]) if self.values else (), key=lambda i: (len(i), i))
        object.__setattr__(self, "items", _checked_items(given))
        return Orderings(self.items) if isinstance(self.values, Orderings) or not self.values else super()._tidy()

    def _check(self) -> None:
        super()._check()
        if not self.any_order and len(self._listed) < len(self.values):
            raise InfluenceError("lists an ordering twice", where=self.place, fix="List each once.")

    @classmethod
    def matches(cls, entry: Entry) -> bool:
        return "permutation" in entry

    @classmethod
    def read(cls, entry: Entry) -> dict[str, Any]:
        if extra := [key for key in entry if key not in ("permutation", "values", *COMMON_FIELDS)]:
            raise InfluenceError(f"has both permutation and {extra[0]}", fix=f"Remove {extra[0]}.")
        values = entry.get("values", ())
        if "values" in entry and not (values and all(isinstance(value, str) for value in values)):
            raise InfluenceError("its values must be orderings", fix='Write them as "k,i,j", or remove values.')
        return {"items": _checked_items(entry["permutation"]), "values": values}

    def write(self) -> dict[str, Any]:
        return {"permutation": list(self.items)} | ({} if self.any_order else {"values": list(self.values)})

    @classmethod
    def can_hold(cls, values: Sequence[Value]) -> bool:
        if len(values) < 2 or not all(isinstance(value, str) and "," in value for value in values):
            return False
        orderings = {split_items(str(value)) for value in values}
        (items, *others) = {tuple(sorted(ordering)) for ordering in orderings}
        distinct = len(orderings) == len(values) and len(set(items)) == len(items)
        return not others and distinct and len(items) <= MAX_ITEMS and all(map(_is_item, items))

    @property
    def any_order(self) -> bool:
        return isinstance(self.values, Orderings)

    @property
    def wide(self) -> bool:
        return self.any_order and self.size > MAX_LISTED

    @property
    def minimal(self) -> Value | None:
        return self.default

    # Parsing and encoding

    def _sequence(self, cell: object) -> tuple[int, ...]:
        items = tuple(map(str, cell)) if isinstance(cell, list | tuple) else split_items(str(cell))
        if sorted(items) != sorted(self.items):
            raise InfluenceError(
                f"{brief(cell)} is not an ordering of {listed(self.items, MAX_ITEMS)}",
                where=self.place,
                fix=f"Name each item once, with commas between them, as in {','.join(self.items)}.",
            )
        return tuple(map(self.items.index, items))

    @cached_property
    def _listed(self) -> dict[tuple[int, ...], int]:
        return {} if self.any_order else {self._sequence(value): at for at, value in enumerate(self.values)}

    @cached_property
    def _ranks(self) -> np.ndarray:
        return ranks_of(np.array(list(self._listed), int).reshape(-1, len(self.items)))

    def parse(self, cell: object) -> Value | None:
        if is_blank(cell := from_numpy(cell)):
            return None
        if (sequence := self._sequence(cell)) in self._listed:
            return str(self.values[self._listed[sequence]])
        return ",".join(self.items[at] for at in sequence)

    def _own(self, value: Value) -> Value | None:
        return value if self.any_order or self._sequence(value) in self._listed else None

    def code(self, value: Value | None) -> float:
        if value is None:
            return math.nan
        if (sequence := self._sequence(value)) in self._listed:
            return float(self._listed[sequence])
        return float(len(self._listed) + ranks_of(np.array([sequence]))[0])

    def sequences(self, codes: np.ndarray) -> np.ndarray:
        """The items of n codes in their order, (n, items), as positions in `items`. NaN gives any."""
        whole, count = np.nan_to_num(codes).astype(np.int64), len(self._listed)
        ranks = np.where(whole < count, self._ranks[np.minimum(whole, count - 1)], whole - count) if count else whole
        return sequences_of(ranks, len(self.items))

    def places(self, codes: np.ndarray) -> np.ndarray:
        """The last answer is kept: each term of a formula asks."""
        key, (last, places) = codes.tobytes(), self.__dict__.get("_last", (None, None))
        if key != last:
            distinct, which = np.unique(codes, return_inverse=True)
            places = np.where(np.isnan(distinct)[:, None], np.nan, self.sequences(distinct).argsort(axis=1))[which]
            places.flags.writeable = False
            self.__dict__["_last"] = key, places
        return places

    def values_of(self, codes: np.ndarray) -> list[Any]:
        texts, count = Orderings(self.items).texts(self.sequences(codes)), len(self._listed)
        pairs = zip(codes.tolist(), texts, strict=True)
        return [None if code != code else self.values[int(code)] if code < count else text for code, text in pairs]

    @cached_property
    def codes(self) -> np.ndarray:
        return np.arange(len(self.values), dtype=float)

    def codes_at(self, positions: np.ndarray) -> np.ndarray:
        return positions.astype(float)

    def column(self, codes: np.ndarray) -> np.ndarray:
        return np.array(self.values_of(codes), object)

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(codes), 0, self.size - 1)

    def allows(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray(self.nearest(codes) == codes)

    # Drawing, stepping and comparing

    def levels(self, most: int) -> tuple[Value, ...]:
        """Of many: the default, and that with an item moved forward, from which the effect of each pair follows."""
        if not self.any_order or self.size <= _MOST_LEVELS:
            return tuple(self.values)
        usual, count = self.sequences(np.array([self.code(self.default)]))[0], len(self.items)
        moved = [_moved(count, later, earlier) for earlier, later in combinations(range(count), 2)]
        return tuple(Orderings(self.items).texts(usual[[list(range(count)), *moved]]))

    @cached_property
    def _steps(self) -> np.ndarray:
        count = len(self.items)
        swaps = [[{a: b, b: a}.get(at, at) for at in range(count)] for a, b in combinations(range(count), 2)]
        return np.unique([*swaps, *(_moved(count, *pair) for pair in permutations(range(count), 2))], axis=0)

    def moves(self, code: float, rng: np.random.Generator) -> np.ndarray:
        """Two items swapped, or one moved to another place. From a list of orderings, any other."""
        if not self.any_order:
            return self.codes
        return ranks_of(self.sequences(np.array([code]))[0][self._steps]).astype(float)

    def axes(self, codes: np.ndarray) -> list[np.ndarray]:
        """The pairs (Kendall's distance), each item's position (Spearman's), the first, the last, and the neighbours.

        Each of these adds up to a half to the squared distance between two random orderings.
        """
        count, pairs, places = len(self.items), self.pairs(codes), self.places(codes)
        positions = np.nan_to_num(places / (count - 1), nan=0.5) * (3 / count) ** 0.5
        first, second = np.triu_indices(count, 1)
        return [
            pairs / pairs.shape[1] ** 0.5,
            *positions.T[:, :, None],
            *((places == end) * 0.15**0.5 for end in (0, count - 1)),
            (np.abs(places[:, first] - places[:, second]) == 1) * (0.25 / count) ** 0.5,
        ]

    @cached_property
    def relations(self) -> tuple[Relation, ...]:
        """Of relations that say the same of all its orderings, the plainest."""
        if self.wide:
            return tuple(relations_among(len(self.items)))
        found: dict[bytes, Relation] = {}
        for relation in relations_among(len(self.items)):
            if np.ptp(values := relation.evaluate(self.places(self.codes)).astype(float)):
                found.setdefault((values - values.min()).tobytes(), relation)
        return tuple(found.values())

    def relabelled(self, rename: Callable[[str], str]) -> Option:
        values = () if self.any_order else list(map(rename, self.values))
        return replace(self, items=tuple(map(rename, self.items)), values=values, default=rename(str(self.default)))

    @property
    def domain(self) -> str:
        share = "any order" if self.any_order else f"{len(self.values):,} orderings"
        return f"{share} of {listed(self.items, MAX_ITEMS)}"


def _moved(count: int, source: int, target: int) -> list[int]:
    places = list(range(count))
    places.insert(target, places.pop(source))
    return places


def _is_item(text: str) -> bool:
    return bool(text) and split_items(text) == (text,) and text[0] not in "(["


def _checked_items(given: Sequence[object]) -> tuple[str, ...]:
    if not 2 <= len(given) <= MAX_ITEMS:
        fix = "Name at least two." if len(given) < 2 else "Split it into several permutations, or join some items."
        raise InfluenceError(f"a permutation has 2 to {MAX_ITEMS} items, not {len(given):,}", fix=fix)
    for item in given:
        if type(item) not in (str, int) or not _is_item(str(item)):
            fix = "Use whole numbers, or text that has no comma and does not begin with a space, quote or bracket."
            raise InfluenceError(f"{brief(item)} cannot be an item of a permutation", fix=fix)
    items = tuple(map(str, given))
    if twice := [item for item in items if items.count(item) > 1]:
        raise InfluenceError(f"a permutation has the item {brief(twice[0])} twice", fix="Give each its own name.")
    return items
