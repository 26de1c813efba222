"""How much of the Pareto front each tuner finds in a few runs, on measured tables and on standard test functions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Trials, parser, table, write_report
from fronts_peer import SAMPLERS
from peer_process import PeerProcess
from systems import LEFT_OUT, MARK, WITH_INPUTS, positions, time_and_energy

from influence import Space, Study
from influence.optimize import non_dominated

BUDGET = 40
GP_SEEDS = 2
MARGIN = 0.1
LEAST_FACTOR = 1.25

METHOD = f"""
## Method

Each search has {BUDGET} distinct runs. Influence runs through a `Study` at its defaults, so these include the default
configuration and the verification. The hypervolume is that of all runs, as a share of the true front's. The reference
point lies {MARGIN:.0%} of the true front's extent behind its worst values. Tables are compared on the logarithms of
their metrics, with a reference of at least {LEAST_FACTOR} times each best value. The gap is the additive epsilon
indicator: how far, as a share of the way from the best values to the reference, the worst-served point of the true
front is from being matched. It shows a stretch of the front that was missed.

The energy tables are those of the latest release. In the other tables the objectives are the times of one configuration
on two machines or problems. ZDT1 and ZDT3 have four variables, and DTLZ2 has five, with three objectives. ZDT's front
lies at the ends of the ranges, which Influence's prior favours; DTLZ2's lies in their middle.

Optuna 5.1 gets each option as its rank, and the logarithms of a table's metrics. A pick that is no row, or has been
run, moves to the nearest row that has not. `GPSampler` has `deterministic_objective`, `TPESampler` is `multivariate`,
and `NSGAIISampler` has a population of 10, as its usual 50 would never breed. As it is slow, `GPSampler` has at most
{GP_SEEDS} seeds. Name a Python that has `benchmarks/tuning-peers.txt` with `--peers`. The systems marked *left out*
had no part in development.
"""


@dataclass
class Function:
    """`costs` maps points of the unit cube, (n, variables), to (n, objectives). `optimal` points cover its front."""

    name: str
    costs: Callable[[np.ndarray], np.ndarray]
    optimal: np.ndarray
    least_extent = 0.0

    @cached_property
    def front(self) -> np.ndarray:
        costs = self.costs(self.optimal)
        return costs[non_dominated(costs)]

    @property
    def levels(self) -> list[int]:
        return [0] * self.optimal.shape[1]

    @property
    def space(self) -> Space:
        return Space.from_dict({"options": {f"x{at}": {"min": 0.0, "max": 1.0} for at in range(len(self.levels))}})

    def measure(self, configuration: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """What a tuner is told, and the costs by which it is judged."""
        costs = self.costs(np.array([list(configuration.values())]))[0]
        return costs, costs

    def run(self, point: list[float], _: list[list[float]]) -> tuple[list[float], list[float]]:
        return point, self.costs(np.array([point]))[0].tolist()


class TwoMetrics:
    least_extent = float(np.log(LEAST_FACTOR))

    def __init__(self, name: str, frame: pd.DataFrame) -> None:
        """The two metrics are the last columns."""
        frame = frame.dropna(subset=frame.columns[-2:]).sample(frac=1, random_state=0)
        options = frame.iloc[:, :-2].loc[:, lambda columns: columns.nunique() > 1]
        self.name, self.space, self._costs = name, Space.from_table(options), np.log(frame.iloc[:, -2:].to_numpy(float))
        self.front = self._costs[non_dominated(self._costs)]
        self._rows = positions(self.space, options)
        self._ranks = np.column_stack([column.factorize(sort=True)[0] for _, column in options.items()])
        self.levels = (self._ranks.max(axis=0) + 1).tolist()

    def measure(self, configuration: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        costs = self._costs[self._rows[self.space.key(configuration)]]
        return np.exp(costs), costs

    def run(self, point: list[float], taken: list[list[float]]) -> tuple[list[float], list[float]]:
        """The nearest row that has not been run, and its costs."""
        nearest = np.argsort(np.abs(self._ranks - point) @ (1 / (np.array(self.levels) - 1)), kind="stable")
        row = next(row for row in nearest if self._ranks[row].tolist() not in taken)
        return self._ranks[row].tolist(), self._costs[row].tolist()


Task = Function | TwoMetrics


def zdt(points: np.ndarray, ripple: float) -> np.ndarray:
    first, distance = points[:, 0], 1 + 9 * points[:, 1:].mean(axis=1)
    return np.column_stack([first, distance - np.sqrt(first * distance) - ripple * first * np.sin(10 * np.pi * first)])


def dtlz2(points: np.ndarray) -> np.ndarray:
    (sine, next_sine), (cosine, next_cosine) = np.sin(points.T[:2] * np.pi / 2), np.cos(points.T[:2] * np.pi / 2)
    radius = 1 + ((points[:, 2:] - 0.5) ** 2).sum(axis=1)
    return (radius * np.array([cosine * next_cosine, cosine * next_sine, sine])).T


def two_inputs(path: Path, *inputs: str) -> pd.DataFrame:
    frame = pd.read_csv(path, dtype={"input": str})
    return frame.pivot(index=list(frame.columns[:-2]), columns="input", values="time")[list(inputs)].reset_index()


def tasks(data: Path, developed: bool) -> Iterator[Task]:
    yield TwoMetrics("VP8, time and energy", time_and_energy(data / "splconqueror/vp8-energy/measurements.csv"))
    yield TwoMetrics("convolution, K20 and V100", two_inputs(data / WITH_INPUTS["convolution"], "K20", "V100"))
    yield TwoMetrics("Kripke, two sizes", two_inputs(data / WITH_INPUTS["Kripke"], "2000", "12000"))
    for name in () if developed else ("HSQLDB", "Apache"):
        yield TwoMetrics(f"{name}, time and energy{MARK}", time_and_energy(data / LEFT_OUT[name]))
    line = np.linspace(0, 1, 500)[:, None] * [1, 0, 0, 0]
    yield Function("ZDT1", partial(zdt, ripple=0), line)
    yield Function("ZDT3", partial(zdt, ripple=1), line)
    steps = np.linspace(0, 1, 30)
    yield Function("DTLZ2", dtlz2, np.array([[first, second, 0.5, 0.5, 0.5] for first in steps for second in steps]))


def ours(task: Task, seed: int) -> list[list[float]]:
    names = [f"cost{at}" for at in range(task.front.shape[1])]
    study, found = Study(task.space, budget=BUDGET, seed=seed, metrics=dict.fromkeys(names, "min")), []
    for configuration in iter(study.ask, None):
        values, costs = task.measure(configuration)
        study.tell(configuration, dict(zip(names, values.tolist(), strict=True)))
        found.append(costs.tolist())
    return found


def theirs(peer: PeerProcess, sampler: str, task: Task, seed: int) -> list[list[float]]:
    peer.call("begin", sampler, task.levels, task.front.shape[1], seed)
    taken: list[list[float]] = []
    found = []
    for _ in range(BUDGET):
        point, costs = task.run(peer.call("ask"), taken)
        peer.call("tell", point, costs)
        taken.append(point)
        found.append(costs)
    return found


def hypervolume(points: np.ndarray) -> float:
    """What the points dominate of the unit cube, slice by slice."""
    points = points[(points < 1).all(axis=1)]
    points = points[np.argsort(points[:, 0])]
    widths = np.diff(points[:, 0], append=1.0)
    if points.shape[1] == 2:
        return float(widths @ (1 - np.minimum.accumulate(points[:, 1])))
    return sum(width * hypervolume(points[: at + 1, 1:]) for at, width in enumerate(widths) if width)


def scores(task: Task, found: list[list[float]]) -> tuple[float, float]:
    """The share of the true front's hypervolume, and the gap."""
    best = task.front.min(axis=0)
    extent = np.maximum((1 + MARGIN) * np.ptp(task.front, axis=0), task.least_extent)
    front, points = (task.front - best) / extent, (np.array(found) - best) / extent
    return hypervolume(points) / hypervolume(front), float((points - front[:, None]).max(axis=2).min(axis=1).max())


def main() -> None:
    arguments = parser(__doc__, resume="FILE", left_out=True, peers="tuning-peers.txt")
    arguments.add_argument("--seeds", type=int, default=3)
    given = arguments.parse_args()
    own, cached = Trials(given.resume), Trials(given.cache / "fronts.jsonl")
    tuners, names, results = {"Influence": ours}, [], []
    with PeerProcess(given.peers, "fronts_peer.py") as peer:
        if given.peers:
            tuners |= {f"Optuna {name.removesuffix('Sampler')}": partial(theirs, peer, name) for name in SAMPLERS}
        for task in tasks(given.data, given.developed):
            names.append(task.name)
            for tuner, search in tuners.items():
                trials = own if search is ours else cached
                places = [{"task": task.name, "tuner": tuner, "seed": seed} for seed in range(given.seeds)]
                places = places[: GP_SEEDS if tuner == "Optuna GP" else None]
                found = [trials.result(at, partial(search, task, at["seed"])) for at in places]
                results.append(np.mean([scores(task, one) for one in found], axis=0))
    means = np.reshape(results, (len(names), len(tuners), 2))
    sections = []
    for at, figure in enumerate(("The hypervolume, as a share of the true front's", "The gap, where lower is better")):
        caption = f"{figure}. Means of {given.seeds} seeds, after {BUDGET} runs."
        rows = [[name, *(f"{value:.1%}" for value in row)] for name, row in zip(names, means[..., at], strict=True)]
        rows.append(["mean", *(f"**{value:.1%}**" for value in means[..., at].mean(axis=0))])
        sections += [caption, table(["problem", *tuners], rows)]
    write_report(given.out, "fronts", "Several objectives", [*sections, METHOD], given.flags)


if __name__ == "__main__":
    main()
