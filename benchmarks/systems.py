"""The fully measured public systems, which of them are left out while constants are chosen, and their replay."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from influence import InfluenceWarning, Space, Stopped, Study, read_measurements

DEVELOPED = {
    "HSMGP": "tables/hsmgp.csv",
    "HIPAcc": "tables/hipacc.csv",
    "DUNE": "tables/dune.csv",
    "lrzip": "tables/lrzip.csv",
    "VP8": "tables/vp8.csv",
    "Berkeley DB": "tables/bdbc.csv",
    "Kripke": "tuning/kripke.csv",
    "LULESH": "tuning/lulesh.csv",
    "mm": "tuning/mm.csv",
    "TACO SpMM": "tuning/taco_spmm.csv",
    "x264": "inputs/x264.csv",
    "z3": "inputs/z3.csv",
    "convolution": "inputs/gpus_convolution.csv",
    "PETSc": "inputs/petsc.csv",
}
# A program is left out whole, as its workloads resemble each other.
LEFT_OUT = {
    "TACO SDDMM": "tuning/taco_sddmm.csv",
    "dconvert": "inputs/dconvert.csv",
    "pnpoly": "inputs/gpus_pnpoly.csv",
    "syr2k": "inputs/syr2k.csv",
    "HSQLDB": "splconqueror/hsqldb-energy/measurements.csv",
    "Apache": "splconqueror/apache-energy/measurements.csv",
}
# By program, the tables that hold every configuration on several inputs.
WITH_INPUTS = {
    name: file
    for name, file in (DEVELOPED | {"Kripke": "inputs/kripke.csv"} | LEFT_OUT).items()
    if file.startswith("inputs/")
}
DEVELOPED_SHARE = 0.6  # of each recording of noise; the rest is left out
MARK = " (left out)"


@dataclass
class System:
    """One program on one input."""

    program: str
    path: Path
    input: str = ""

    @property
    def name(self) -> str:
        return f"{self.program} {self.input}".strip()

    @property
    def left_out(self) -> bool:
        return self.program in LEFT_OUT

    @property
    def label(self) -> str:
        return self.name + MARK * self.left_out

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The options, and the metric last. The rows are shuffled, as some files are sorted by their metric."""
        frame = _read(self.path)
        if self.input:
            frame = frame[frame["input"].astype(str) == self.input].drop(columns="input")
        return frame.sample(frac=1, random_state=0)

    @cached_property
    def space(self) -> Space:
        return Space.from_table(self.frame.iloc[:, :-1])

    @cached_property
    def values(self) -> np.ndarray:
        return self.frame.iloc[:, -1].to_numpy(float)

    @cached_property
    def best(self) -> float:
        return float(np.nanmin(self.values))

    @cached_property
    def goal(self) -> float:
        return near_best(self.values)

    @cached_property
    def _rows(self) -> dict[tuple[Any, ...], int]:
        return positions(self.space, self.frame)

    def row(self, configuration: dict[str, Any]) -> int:
        return self._rows[self.space.key(configuration)]

    def value(self, configuration: dict[str, Any]) -> float | None:
        value = float(self.values[self.row(configuration)])
        return None if np.isnan(value) else value


class Replayed(NamedTuple):
    """One run. `value` is None unless it finished, and `seconds` is what it is charged: nothing if it failed."""

    configuration: dict[str, Any]
    value: float | None
    seconds: float
    stopped: bool

    def reaches(self, goal: float) -> bool:
        return self.value is not None and self.value <= goal


def replay(
    study: Study, time_of: Callable[[dict[str, Any]], float | None], *, cut: bool = True, durations: bool = True
) -> Iterator[Replayed]:
    """The study's runs. With `cut`, a run stops at the study's limit. Without `durations`, all seem to cost nothing."""
    for configuration in iter(study.ask, None):
        value, limit = time_of(configuration), study.limit(configuration) if cut else None
        if value is not None and limit is not None and value > limit:
            run = Replayed(configuration, None, limit, stopped=True)
        else:
            run = Replayed(configuration, value, value or 0.0, stopped=False)
        yield run
        study.tell(configuration, Stopped() if run.stopped else value, seconds=run.seconds * durations)


def marked(program: str) -> str:
    return program + MARK * (program in LEFT_OUT)


def positions(space: Space, frame: pd.DataFrame) -> dict[tuple[Any, ...], int]:
    """The position of each of the frame's rows, by `space.key`."""
    return {space.key(configuration): at for at, configuration in enumerate(space.decode(space.encode(frame)))}


def stretch(samples: np.ndarray, developed: bool) -> np.ndarray:
    """A part of a recording, forwards and then backwards, so that it never jumps when it is repeated."""
    part = np.split(samples, [int(DEVELOPED_SHARE * len(samples))])[0 if developed else 1]
    return np.concatenate([part, part[-2:0:-1]])


def near_best(values: np.ndarray) -> float:
    """The highest value that counts as near the best: within 5% of it, or among the ten best."""
    ranked = np.sort(values)
    return float(max(1.05 * ranked[0], ranked[9]))


def time_and_energy(path: Path) -> pd.DataFrame:
    """An energy table's options and these two metrics, at the latest release."""
    frame = pd.read_csv(path, sep=";")
    if "revision" in frame:
        frame = frame[frame.revision == frame.revision.iloc[-1]]
    options = frame.drop(columns=["revision", "performance", "energy", "cpu", "fixed-energy"], errors="ignore")
    return options.assign(time=frame.performance, energy=frame.energy)


@cache
def _read(path: Path) -> pd.DataFrame:
    if path.parent.name.endswith("-energy"):
        return time_and_energy(path).drop(columns="energy")
    if path.parent.name == "inputs":
        return pd.read_csv(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InfluenceWarning)
        return read_measurements(path)


def all_systems(data: Path, developed: bool = False) -> dict[str, System]:
    """By name. Each workload, size and GPU is a system of its own."""
    systems = []
    for program, file in (DEVELOPED if developed else DEVELOPED | LEFT_OUT).items():
        inputs = sorted(set(_read(data / file)["input"].astype(str))) if file.startswith("inputs/") else [""]
        systems += [System(program, data / file, name) for name in inputs]
    return {system.name: system for system in systems}
