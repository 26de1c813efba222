"""What to optimize: one model's prediction, within bounds on the predictions of others."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from influence.optimize.bounds import with_metrics
from influence.space import Configuration, Expression, Space, numbers_of, value_of

if TYPE_CHECKING:
    from influence.model import Model


@dataclass(frozen=True)
class Goal:
    """`models` are by metric name, all on `space`'s options. `signs` turn each objective into lower is better.

    With `experienced`, a measured value replaces the prediction. `avoid` says of rows which to pass over.
    """

    space: Space
    models: Mapping[str, Model]
    signs: Mapping[str, int]
    bounds: tuple[Expression, ...] = ()
    experienced: bool = False
    avoid: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def metrics(self) -> list[str]:
        """The objectives, then the metrics that are only bounded."""
        bounded = (name for bound in self.bounds for name in bound.names if name in self.models)
        return list(dict.fromkeys((*self.signs, *bounded)))

    @property
    def exact(self) -> bool:
        return all(self.models[name].exact_ for name in self.metrics)

    @property
    def relevant(self) -> list[str]:
        """The options that can change a prediction or a bound."""
        names = {
            name for metric in self.metrics for term in self.models[metric].formula_.terms for name in term.options
        }
        names |= {name for bound in self.bounds for name in bound.names}
        return [name for name in self.space.names if name in names or not self.exact]

    @property
    def idle(self) -> Configuration:
        """The default of each option on which neither the goal nor a rule depends."""
        space = self.space
        if self.avoid is not None:
            return {}
        involved = {*self.relevant, *space.rules.mentioned, *space.rules.conditions, *chain(*space.groups)}
        return {name: value for name, value in space.default.items() if name not in involved}

    def values(self, metric: str, rows: np.ndarray) -> np.ndarray:
        model = self.models[metric]
        if not self.experienced:
            return model.predict_codes(rows)
        return model.neighbours_.values(rows, self.signs.get(metric, model.metric_.sign))

    def was_run(self, rows: np.ndarray) -> np.ndarray:
        """The rows whose own run counts in place of the formula."""
        if not self.experienced:
            return np.zeros(len(rows), bool)
        return self.models[self.metrics[0]].measured_.find(rows) >= 0

    def costs(self, rows: np.ndarray) -> np.ndarray:
        """A column for each objective."""
        return np.column_stack([sign * self.values(name, rows) for name, sign in self.signs.items()])

    def excess(self, rows: np.ndarray) -> np.ndarray:
        """0 where the bounds hold. Elsewhere it grows with the miss, which gives a search its direction."""
        total = np.zeros(len(rows)) if self.avoid is None else self.avoid(rows).astype(float)
        if not self.bounds:
            return total
        predicted = {name: self.values(name, rows) for name in self.metrics}
        columns = with_metrics(self.space.columns(rows), predicted)
        for bound in self.bounds:
            miss = np.zeros(())
            if bound.tree.op in ("<", "<=", ">", ">="):
                left, right = (numbers_of(value_of(side, columns)) for side in bound.tree.args)
                miss = np.nan_to_num(np.abs(left - right) / (np.abs(left) + np.abs(right) + 1e-300))
            total += np.where(bound.allows(columns), 0.0, 1.0 + miss)
        return total
