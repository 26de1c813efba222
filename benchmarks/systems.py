"""The fully measured public systems, and which of them are left out while constants are chosen."""

import warnings
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from influence import InfluenceWarning, Space, read_measurements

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
    def _by_key(self) -> dict[tuple[Any, ...], float]:
        configurations = self.space.decode(self.space.encode(self.frame))
        return dict(zip(map(self.space.key, configurations), self.values.tolist(), strict=True))

    def value(self, configuration: dict[str, Any]) -> float | None:
        value = self._by_key[self.space.key(configuration)]
        return None if np.isnan(value) else value


def near_best(values: np.ndarray) -> float:
    """The highest value that counts as near the best: within 5% of it, or among the ten best."""
    ranked = np.sort(values)
    return float(max(1.05 * ranked[0], ranked[9]))


@cache
def _read(path: Path) -> pd.DataFrame:
    if path.parent.name.endswith("-energy"):  # the time of the latest release
        frame = pd.read_csv(path, sep=";").drop(columns=["cpu", "energy", "fixed-energy"], errors="ignore")
        if "revision" in frame:
            frame = frame[frame.revision == frame.revision.iloc[-1]].drop(columns="revision")
        return frame.rename(columns={"performance": "time"})
    if path.parent.name == "inputs":
        return pd.read_csv(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InfluenceWarning)
        return read_measurements(path)


def all_systems(data: Path) -> dict[str, System]:
    """By name. Each workload, size and GPU is a system of its own."""
    systems = []
    for program, file in (DEVELOPED | LEFT_OUT).items():
        inputs = sorted(set(_read(data / file)["input"].astype(str))) if file.startswith("inputs/") else [""]
        systems += [System(program, data / file, name) for name in inputs]
    return {system.name: system for system in systems}
