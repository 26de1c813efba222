"""Choosing between ways to do the same work: by their expected times, and by runs only where those are too close."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from influence.core import InfluenceError, brief
from influence.model import fit_weights

_PRIOR_RUNS = 0.5  # how many whole runs the given costs and the given error count for


@dataclass(frozen=True)
class SchemeChoice:
    """The chosen scheme. `close` holds those within the model's error of the cheapest, the cheapest first."""

    scheme: str
    expected: dict[str, float]
    close: tuple[str, ...]
    measured: dict[str, float]


class SchemeChooser:
    """Chooses the scheme expected to be fastest, and learns from each whole run that it asks for.

    Whole runs refit the error, and one non-negative weight for each named part of the costs.

    Args:
        error: The relative error that is expected of the costs at first, such as 0.2 for 20%.

    Example:
        >>> costs = {"rows": {"compute": 1.0, "network": 0.9}, "blocks": {"compute": 1.0, "network": 0.3}}
        >>> SchemeChooser(error=0.2).choose(costs).scheme
        'blocks'
    """

    def __init__(self, error: float = 0.2) -> None:
        if not 0 <= error < math.inf:
            raise InfluenceError(f"the error is {brief(error)}", fix="Give a share, such as 0.2 for 20%.")
        self._first_error = math.log1p(error)
        self._runs: list[tuple[dict[str, float], float]] = []
        self._misses: list[float] = []
        self._weights: dict[str, float] = {}

    @property
    def error(self) -> float:
        """The relative error of the expected times, judged on each run before it was learned from.

        Example:
            >>> round(SchemeChooser(0.25).error, 2)
            0.25
        """
        squares = _PRIOR_RUNS * self._first_error**2 + sum(miss**2 for miss in self._misses)
        return math.expm1(math.sqrt(squares / (_PRIOR_RUNS + len(self._misses))))

    def choose(
        self, costs: Mapping[str, float | Mapping[str, float]], measure: Callable[[str], float] | None = None
    ) -> SchemeChoice:
        """Take the cheapest scheme. If others lie within the error, `measure(scheme)` times each and decides.

        Args:
            costs: Each scheme's expected time, or a dict of named parts that add up to it.
            measure: Runs the scheme that it is given, and returns its time. Without it, nothing is run.

        Returns:
            The chosen `scheme`, the `expected` and `measured` times by scheme, and the schemes that were `close`.

        Example:
            >>> choice = SchemeChooser().choose({"a": 1.0, "b": 1.1, "c": 3.0}, measure={"a": 1.3, "b": 1.2}.get)
            >>> choice.scheme, choice.close
            ('b', ('a', 'b'))
        """
        if not costs:
            raise InfluenceError("there is no scheme to choose from", fix="Give the cost of at least one.")
        parts = {scheme: _parts(scheme, cost) for scheme, cost in costs.items()}
        expected = {scheme: self._expect(cost) for scheme, cost in parts.items()}
        reach = min(expected.values()) * (1 + self.error)
        close = tuple(scheme for scheme in sorted(expected, key=expected.__getitem__) if expected[scheme] <= reach)
        if measure is None or len(close) == 1:
            return SchemeChoice(close[0], expected, close, {})
        measured = {scheme: _time(scheme, measure(scheme)) for scheme in close}
        self._misses += [math.log(measured[scheme] / expected[scheme]) for scheme in close if expected[scheme]]
        self._runs += [(parts[scheme], measured[scheme]) for scheme in close if expected[scheme]]
        self._refit()
        return SchemeChoice(min(measured, key=measured.__getitem__), expected, close, measured)

    def _expect(self, parts: Mapping[str, float]) -> float:
        return sum(self._weights.get(name, 1.0) * seconds for name, seconds in parts.items())

    def _refit(self) -> None:
        names = list(dict.fromkeys(name for parts, _ in self._runs for name in parts))
        if not names:
            return
        # One made-up run for each part holds its weight near 1 until real runs say otherwise.
        values = np.vstack([np.eye(len(names)), [[parts.get(name, 0.0) for name in names] for parts, _ in self._runs]])
        times = np.r_[np.ones(len(names)), [seconds for _, seconds in self._runs]]
        trust = np.r_[np.full(len(names), _PRIOR_RUNS / (1 + len(names))), np.ones(len(self._runs))]
        self._weights = dict(zip(names, fit_weights(values, times, trust).tolist(), strict=True))


def _parts(scheme: str, cost: float | Mapping[str, float]) -> dict[str, float]:
    parts = {name: float(part) for name, part in cost.items()} if isinstance(cost, Mapping) else {"": float(cost)}
    if not all(0 <= part < math.inf for part in parts.values()):
        raise InfluenceError(f"the cost of {brief(scheme)} is {brief(cost)}", fix="Give finite times of 0 or more.")
    return parts


def _time(scheme: str, seconds: float) -> float:
    if seconds is None or not 0 < seconds < math.inf:
        raise InfluenceError(f"measuring {brief(scheme)} gave {brief(seconds)}", fix="Return its time, above 0.")
    return float(seconds)
