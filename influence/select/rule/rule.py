"""The rule itself. Its text and all its exports make the choices of `Rule.choose`."""

from dataclasses import dataclass

import numpy as np

from influence.select.rule.conditions import ALWAYS, holds
from influence.select.selector import Selector
from influence.space import Node, Space


@dataclass(frozen=True, eq=False)
class Rule:
    """The selector's leaves are positions in `rows`, which are encoded configurations of `space`, best first.

    A row's inputs mean nothing, and it is valid where its condition holds. If the leaf's is not, the first that is
    takes its place. `never_run` are the positions of the rows that no run backs, which are only there for that.
    """

    space: Space
    selector: Selector
    rows: np.ndarray
    conditions: tuple[Node, ...]
    never_run: tuple[int, ...] = ()

    @property
    def options(self) -> list[str]:
        return [name for name in self.space.names if name not in self.space.inputs]

    @property
    def configurations(self) -> list[dict[str, object]]:
        return [{name: whole[name] for name in self.options} for whole in self.space.decode(self.rows)]

    @property
    def conditional(self) -> bool:
        return any(condition != ALWAYS for condition in self.conditions)

    def choose(self, points: np.ndarray) -> np.ndarray:
        """The position of the configuration for each of the encoded inputs, or -1 where none is valid."""
        valid = np.column_stack([holds(condition, self.selector.space, points) for condition in self.conditions])
        leaves = self.selector.choose(points).astype(int)
        first = np.where(valid.any(axis=1), valid.argmax(axis=1), -1)
        return np.where(valid[np.arange(len(points)), leaves], leaves, first)
