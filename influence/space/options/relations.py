"""What a person can say of an ordering, such as "i before k". Formulas and patterns of failure are made of these."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from influence.space.expr.syntax import quote_name, quote_value

# In terms of the positions `a` and `b` of two items, or of a place `k`. Python and constraints read the same text.
RELATIONS = {"before": "{a} < {b}", "next": "{a} + 1 == {b}", "at": "{a} == {k}", "position": "{a}"}
_BASE = 100
_MOST_PLACED = 6  # of more items, only the first and the last place are told apart


class Relation(NamedTuple):
    """`item` is a position in the option's items. So is `other`, but for `at`, where it is a place."""

    kind: str
    item: int
    other: int = 0

    @property
    def code(self) -> float:
        """Both numbers as one, which is how a formula's block holds them."""
        return float(_BASE * self.item + self.other)

    @classmethod
    def of(cls, kind: str, code: float) -> Relation:
        return cls(kind, *divmod(int(code), _BASE))

    def among(self, positions: Sequence[int]) -> Relation:
        """The same, where the items are listed in another order and have these positions."""
        other = positions[self.other] if self.kind in ("before", "next") else self.other
        return Relation(self.kind, positions[self.item], other)

    def evaluate(self, places: np.ndarray) -> np.ndarray:
        """From each item's position, (rows, items), to (rows,). Where they are NaN, it is false or NaN."""
        own, other = places[:, self.item], places[:, self.other]
        if self.kind == "before":
            return own < other
        return own if self.kind == "position" else own + 1 == other if self.kind == "next" else own == self.other

    def label(self, name: str, items: Sequence[str]) -> str:
        item, other = items[self.item], items[self.other]
        if self.kind == "position":
            return f"position({name}, {item})"
        if self.kind != "at":
            return f"{name}: {item} {'right ' * (self.kind == 'next')}before {other}"
        end = {0: "first", len(items) - 1: "last"}.get(self.other)
        return f"{name}: {item} {end}" if end else f"{name}[{self.other}] == {item}"

    def source(self, positions: Sequence[str]) -> str:
        """As code, given how that asks for the position of each item."""
        return RELATIONS[self.kind].format(a=positions[self.item], b=positions[self.other], k=self.other)

    def rule(self, name: str, items: Sequence[str]) -> str:
        """As a constraint."""
        return self.source([f"position({quote_name(name)}, {quote_value(item)})" for item in items])


def relations_among(count: int) -> list[Relation]:
    """All that can be said of so many items, the plainest first."""
    pairs, places = list(permutations(range(count), 2)), range(1, count - 1) if count <= _MOST_PLACED else ()
    return [
        *(Relation("before", *pair) for pair in pairs),
        *(Relation("at", item, place) for place, item in product((0, count - 1, *places), range(count))),
        *(Relation("next", *pair) for pair in pairs),
        *(Relation("position", item) for item in range(count)),
    ]
