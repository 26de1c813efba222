"""A measured quantity."""

from dataclasses import dataclass

from influence.core.direction import Goal, read_direction
from influence.core.errors import InfluenceError, brief

ACROSS = ("each", "geomean", "total", "worst")  # how its values at several inputs are judged

SECONDS_IN = {
    "s": 1.0,
    "sec": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "μs": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
    "h": 3600.0,
}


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

    def times_worse(self, value: float, other: float) -> float | None:
        """How many times worse `value` is than `other`, if both are positive."""
        return (value / other) ** self.sign if min(value, other) > 0 else None


def named_metric(name: str, unit: str = "") -> Metric:
    """A metric that is not being optimised, with the goal that its name and unit give, or else `min`."""
    return Metric(name, read_direction(name, unit).goal or "min", unit)


def objective(name: str, unit: str = "", *, fix: str) -> Metric:
    """Like `named_metric`, but signs that conflict are an error. `fix` tells the user how to state the goal."""
    if conflict := read_direction(name, unit).conflict:
        raise undecided(name, conflict, fix)
    return named_metric(name, unit)


def undecided(name: str, conflict: str, fix: str) -> InfluenceError:
    return InfluenceError(f"it is not clear whether higher or lower {brief(name)} is better: {conflict}", fix=fix)
