"""The fully measured systems of the tuning benchmark, replayed through `Study` or folded for the other tuners."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import systems
from tuning_peers import CAP, WITHIN

from influence import InfluenceWarning, Study

FILES = {
    "HSMGP": "tables/hsmgp.csv",
    "HIPAcc": "tables/hipacc.csv",
    "DUNE": "tables/dune.csv",
    "lrzip": "tables/lrzip.csv",
    "VP8": "tables/vp8.csv",
    "Kripke": "tuning/kripke.csv",
    "LULESH": "tuning/lulesh.csv",
    "mm": "tuning/mm.csv",
    "convolution A100": "tuning/convolution_A100.json.gz",
    "convolution MI250X": "tuning/convolution_MI250X_T4.json.gz",
}


class System(systems.System):
    @property
    def stem(self) -> str:
        return self.path.name.partition(".")[0]

    def search(self, strategy: str, seed: int, earlier: Path | None = None) -> list[float | None]:
        """The values of a search's runs, up to the first that is within reach of the optimum."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InfluenceWarning)
            study, values = Study(self.space, strategy, CAP, seed, earlier=earlier), []
        for configuration in iter(study.ask, None):
            values.append(self.value(configuration))
            if self.reached(values[-1]):
                break
            study.tell(configuration, values[-1])
        return values

    def reached(self, value: float | None) -> bool:
        return value is not None and value <= WITHIN * self.best

    def folded(self) -> dict[str, Any]:
        """The table as level positions, with one column for each choice and none for what another column implies."""
        matrix = self.space.encode(self.frame)
        columns = []
        for factor in self.space.factors:
            codes = factor.codes(matrix) if factor.grouped else self.frame[factor.name].to_numpy()
            levels, positions = np.unique(codes, return_inverse=True)
            columns.append((positions, len(levels), factor.ordered and len(levels) > 2))
        kept = [
            (positions, count, ordered)
            for positions, count, ordered in columns
            if not any(more > count and len(np.unique(other * count + positions)) == more for other, more, _ in columns)
        ]
        rows = np.column_stack([positions for positions, _, _ in kept])
        order = np.lexsort(rows.T[::-1])
        return {
            "levels": [count for _, count, _ in kept],
            "ordered": [ordered for _, _, ordered in kept],
            "rows": rows[order].tolist(),
            "values": [None if np.isnan(value) else value for value in self.values[order].tolist()],
        }


def load_systems(data: Path) -> dict[str, System]:
    return {name: System(name, data / file) for name, file in FILES.items()}
