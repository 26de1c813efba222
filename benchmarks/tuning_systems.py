"""The fully measured systems of the tuning benchmark, replayed through `Study` or folded for the other tuners."""

import re
import warnings
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from systems import DEVELOPED, LEFT_OUT, System, replay
from tuning_peers import CAP

from influence import InfluenceWarning, Study

_FILES = (
    DEVELOPED
    | LEFT_OUT
    | {
        "convolution A100": "tuning/convolution_A100.json.gz",
        "convolution MI250X": "tuning/convolution_MI250X_T4.json.gz",
    }
)
_TEN = ("HSMGP", "HIPAcc", "DUNE", "lrzip", "VP8", "Kripke", "LULESH", "mm", "convolution A100", "convolution MI250X")
_RUGGED = (
    ("TACO SpMM", ""),
    ("convolution", "K20"),
    ("convolution", "RTX_2070_SUPER"),
    ("convolution", "V100"),
    ("PETSc", "129"),
    ("PETSc", "257"),
    ("TACO SDDMM", ""),
    ("pnpoly", "K20"),
    ("pnpoly", "RTX_2070_SUPER"),
    ("syr2k", "XL"),
)
_VARIED = ("HSMGP", "lrzip", "Kripke", "mm", "convolution MI250X")


@dataclass
class VariedSystem(System):
    """In the `variant` "moved", no number is best at an end of its range. In "relabelled", its values are shuffled."""

    variant: str = ""

    @property
    def name(self) -> str:
        return f"{super().name} {self.variant}".strip()

    @property
    def stem(self) -> str:
        return re.sub(r"\W+", "_", self.name)

    @cached_property
    def frame(self) -> pd.DataFrame:
        frame = System(self.program, self.path, self.input).frame
        best, rng = frame.iloc[np.nanargmin(frame.iloc[:, -1])], np.random.default_rng(zlib.crc32(self.name.encode()))
        for name, column in frame.iloc[:, :-1].select_dtypes("number").items() if self.variant else ():
            if len(values := np.unique(column)) > 2:
                labels = _moved_inside(values, best[name]) if self.variant == "moved" else rng.permutation(values)
                frame[name] = labels[np.searchsorted(values, column)]
        return frame

    def search(self, strategy: str, seed: int) -> list[list[float | None]]:
        """Each run's value, if it finished, and its time, up to the first run that is near the best."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InfluenceWarning)
            study, runs = Study(self.space, strategy, CAP, seed), []
        for run in replay(study, self.value):
            runs.append([run.value, run.seconds])
            if run.reaches(self.goal):
                break
        return runs

    def reached(self, value: float | None) -> bool:
        return value is not None and value <= self.goal

    def folded(self) -> dict[str, Any]:
        """The table as level positions, with one column for each choice and none for what another column implies."""
        matrix, columns, ordered = self.space.encode(self.frame), [], []
        for factor in self.space.factors:
            cells = (
                pd.Series(np.nan_to_num(factor.codes(matrix), nan=-1)) if factor.grouped else self.frame[factor.name]
            )
            columns.append(cells.factorize(sort=True)[0])  # -1 where the option is inactive
            ordered.append(bool(factor.ordered and columns[-1].max() > 1))
        kept = [at for at, column in enumerate(columns) if not any(_implies(other, column) for other in columns)]
        rows = np.column_stack([columns[at] for at in kept])
        order = np.lexsort(rows.T[::-1])
        return {
            "levels": (rows.max(axis=0) + 1).tolist(),
            "ordered": [ordered[at] for at in kept],
            "when": [_condition(rows, column >= 0) for column in rows.T],
            "sampled": self.program.startswith("TACO"),  # these hold a random part of their space
            "rows": np.maximum(rows[order], 0).tolist(),
            "values": [None if np.isnan(value) else value for value in self.values[order].tolist()],
            "goal": self.goal,
        }


def _moved_inside(values: np.ndarray, best: float) -> np.ndarray:
    """New labels for the values. A best end gets the middle one, and its followers go to either side in turn."""
    if best not in (values[0], values[-1]):
        return values
    outwards = values[np.argsort(np.abs(np.arange(len(values)) - (len(values) - 1) // 2 - 0.25))]
    return outwards if best == values[0] else outwards[::-1]


def _implies(finer: np.ndarray, column: np.ndarray) -> bool:
    return bool(finer.max() > column.max() and _distinct(finer, column) == _distinct(finer) and finer.min() >= 0)


def _distinct(*columns: np.ndarray) -> int:
    return len(pd.DataFrame(np.column_stack(columns)).drop_duplicates())


def _condition(rows: np.ndarray, active: np.ndarray) -> list[Any] | None:
    """The column that says whether an option is active, and its levels at which it is."""
    if active.all():
        return None
    parent = next(at for at, column in enumerate(rows.T) if column.min() >= 0 and _implies(column, active))
    return [parent, np.unique(rows[active, parent]).tolist()]


def load_systems(data: Path) -> dict[str, list[VariedSystem]]:
    """By the group in which they are reported."""
    return {
        "ten": [VariedSystem(name, data / _FILES[name]) for name in _TEN],
        "rugged": [VariedSystem(name, data / _FILES[name], on) for name, on in _RUGGED],
        "varied": [
            VariedSystem(name, data / _FILES[name], "", how) for how in ("moved", "relabelled") for name in _VARIED
        ],
    }
