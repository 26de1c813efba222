"""Run a sampler round by round."""

from collections.abc import Iterator

import numpy as np

from influence.space.rows import row_key
from samplers.crossing import arrange
from samplers.recipe import Recipe
from samplers.task import Measured, Task
from samplers.views import Row, View


class Plan:
    """The distinct, valid rows that a recipe asks for. With a `design`, the recipe leaves the numbers to that.

    The caller adds to `measured` as results come in. Without it, the plan is the rounds that need no values.
    """

    def __init__(
        self, space: View, recipe: Recipe, design: Recipe | None = None, measured: Measured | None = None
    ) -> None:
        self._task = Task(space, recipe, measured)
        self._rounds, self._endless = arrange(self._task, design)
        self._round: Iterator[Row | None] = iter(())
        self._open: dict[bytes, Row] = {}

    def wanted(self) -> Iterator[Row]:
        """The rows that the first unfinished round still lacks. They are worked out only as they are taken."""
        measured = self._task.measured or {}
        self._open = {name: row for name, row in self._open.items() if name not in measured}
        yield from list(self._open.values())
        while True:
            for row in self._round:
                if row is not None and (name := row_key(row)) not in measured and name not in self._open:
                    self._open[name] = row
                    yield row
            if self._open and self._task.measured is not None:
                return
            following = next(self._rounds, None)
            if following is None:
                return
            self._round = iter(following)

    def rows(self, most: int | None = None) -> np.ndarray:
        """The first rows that are wanted, as a matrix: `most` of them, or the recipe's `n`."""
        task = self._task
        most = most or (task.size if self._endless else task.recipe.n)
        if self._endless:
            task.expect(task.size)
        rows: list[Row] = []
        for row in self.wanted():
            rows.append(row)
            task.expect(len(rows))
            if len(rows) == most:
                break
        return np.array(rows).reshape(len(rows), len(task.space.factors))
