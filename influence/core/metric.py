"""A measured quantity."""

from dataclasses import dataclass
from typing import Literal

Goal = Literal["min", "max"]


def with_unit(name: str, unit: str) -> str:
    """`time (ms)`, unless the name has the unit already."""
    return name if not unit or name.endswith((f"({unit})", f"[{unit}]")) else f"{name} ({unit})"


@dataclass(frozen=True)
class Metric:
    name: str
    goal: Goal = "min"
    unit: str = ""

    @property
    def label(self) -> str:
        return with_unit(self.name, self.unit)

    @property
    def sign(self) -> int:
        """The factor that makes lower better."""
        return -1 if self.goal == "max" else 1
