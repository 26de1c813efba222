"""Every configuration that was run, with its value or its failure. A learner sees only those that succeeded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, convert

from influence.core import unreliable
from influence.model.training import Training, read_rows
from influence.space import Space, pack, row_keys, unpack
from influence.trials import FAILED

_UNFINISHED = (*FAILED, "stopped")

Repeats = Sequence[Sequence[float] | np.ndarray] | np.ndarray


@dataclass(frozen=True, eq=False)
class Measured:
    """Distinct encoded configurations (rows, options), each with a `status`: ok, failed, timeout or stopped.

    A value is the median of the `runs` that succeeded, a lower bound if the run was stopped, and else NaN.
    `runs` is 0 where their number is not known.
    """

    matrix: np.ndarray
    status: np.ndarray
    values: np.ndarray
    runs: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray, repeats: Repeats, status: Sequence[str] | np.ndarray | None = None) -> Measured:
        """Row i stands for the runs in `repeats[i]`, which ended in `status[i]`. Equal rows are one configuration."""
        ended = np.full(len(matrix), "ok") if status is None else np.asarray(status, str)
        each = [runs if len(runs) or how == "ok" else [np.nan] for runs, how in zip(repeats, ended, strict=True)]
        counts = np.array([len(runs) for runs in each], int)
        rows, ended = np.repeat(np.asarray(matrix, float), counts, axis=0), np.repeat(ended, counts)
        _, first, owner = np.unique(np.nan_to_num(rows, nan=-np.inf), axis=0, return_index=True, return_inverse=True)
        values, owner = np.concatenate([[], *each]).astype(float), owner.ravel()
        ok, failed, timeout, stopped = (np.bincount(owner, ended == how) for how in ("ok", *_UNFINISHED))
        lost = np.array(list(map(unreliable, failed + timeout, ok + failed + timeout + stopped)), bool)
        verdict = np.select([lost & (timeout > failed), lost, ok > 0], ["timeout", "failed", "ok"], "stopped")
        medians, bounds = _medians(np.where(ended == "ok", values, np.nan), owner), np.full(len(first), np.nan)
        np.fmax.at(bounds, owner, np.where(ended == "stopped", values, np.nan))
        value = np.select([verdict == "ok", verdict == "stopped"], [medians, bounds], np.nan)
        return cls(rows[first], verdict, value, np.where(verdict == "ok", ok, 0).astype(int))

    @classmethod
    def of_training(cls, training: Training) -> Measured:
        return cls(training.matrix, np.full(len(training), "ok"), training.y, np.zeros(len(training), int))

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def ok(self) -> np.ndarray:
        return self.status == "ok"

    @cached_property
    def failed(self) -> np.ndarray:
        return np.isin(self.status, FAILED)

    @cached_property
    def _positions(self) -> dict[bytes, int]:
        return {key: at for at, key in enumerate(row_keys(self.matrix))}

    def find(self, rows: np.ndarray) -> np.ndarray:
        """Each row's position, or -1 if it was never run."""
        return np.array([self._positions.get(key, -1) for key in row_keys(rows)], int)

    def at(self, rows: np.ndarray) -> Measured:
        """What is known of these rows, in their order. One that was never run has the status ""."""
        found = self.find(rows)
        columns = ((self.status, ""), (self.values, np.nan), (self.runs, 0))
        return Measured(rows, *(np.append(column, missing)[found] for column, missing in columns))

    def to_dict(self, table: np.ndarray | None) -> dict[str, Any]:
        """Configurations that are all rows of a stored `table` are written as their positions in it."""
        known = {} if table is None else {key: at for at, key in enumerate(row_keys(table))}
        positions = [known.get(key) for key in row_keys(self.matrix)]
        rows = {"matrix": pack(self.matrix)} if table is None or None in positions else {"rows": positions}
        unfinished = {how: np.flatnonzero(self.status == how).tolist() for how in _UNFINISHED}
        return {**rows, "values": pack(self.values), "runs": self.runs.tolist(), **unfinished}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Measured:
        if "rows" in stored and space.rows is not None:
            matrix = space.rows[_indices(stored["rows"])]
        else:
            matrix = read_rows(stored["matrix"], space)
        status = np.full(len(matrix), "ok", object)
        for how in _UNFINISHED:
            status[_indices(stored[how])] = how
        values, runs = unpack(stored["values"]).reshape(len(matrix)), _indices(stored["runs"]).reshape(len(matrix))
        if not np.isfinite(values[status == "ok"]).all():
            raise ValueError("a measurement is not a finite number")
        return cls(matrix, status.astype(str), values, runs)


def _medians(values: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """That of each owner's values that are not NaN."""
    ordered, sizes = values[np.lexsort((values, owner))], np.bincount(owner)
    starts, known = sizes.cumsum() - sizes, np.bincount(owner, ~np.isnan(values)).astype(int)
    return ordered[starts + np.maximum(known - 1, 0) // 2] / 2 + ordered[starts + known // 2] / 2


def _indices(stored: Any) -> np.ndarray:
    return np.array(convert(stored, list[Annotated[int, Meta(ge=0)]]), int)
