"""Tuning across inputs, on tables that hold every configuration on every input: one winner for all, and a target."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import transfer_peer
from common import Trials, geometric_mean, parser, table, write_report
from systems import DEVELOPED, LEFT_OUT, near_best
from transfer_peer import Peer

from influence import InfluenceWarning, Space, Stopped, Study

ACROSS_RUNS = 80
TARGET_RUNS = 150
PEER_OPENING = 20  # runs at the small input
METRICS = {"time": "min"}
COMBINED: dict[str, Callable[..., Any]] = {
    "geomean": lambda times: np.exp(np.log(times).mean(axis=-1)),
    "total": lambda times: times.sum(axis=-1),
    "worst": lambda times: times.max(axis=-1),
}

METHOD = f"""
## Method

Influence runs through a `Study`, with `ask` and `tell`. A table's default is the row nearest to each option's lowest
value. A figure for a program is the geometric mean over seeds, and the last rows are geometric means over programs.
Programs marked * were left out while the constants were chosen.

**One configuration for all inputs.** Each search has {ACROSS_RUNS} runs, where a run is one configuration on one
input. Influence's include the default and the winner on every input, and it cuts slow runs short as `influence tune`
does. "Every input" is a study of the geometric mean that runs each candidate on all inputs. The peer spends all its
runs on the search, and its answer is the configuration that it predicts to be best, unconfirmed.

**A target.** The target is the input with the highest median time, and the other one that with the lowest. A search
ends at its first run at the target that is within 5% of the best or among the ten best rows, or after {TARGET_RUNS}
configurations. It is charged the time of all its runs until then, on both inputs. "Cut" stops a run at `Study.limit`,
as `influence tune` does by default. The peer cannot use a stopped run, so compare it with the columns without cuts.
It makes {PEER_OPENING} runs at the small input, and then turns to the target.

The peer is {transfer_peer.METHOD}
"""


@dataclass
class Program:
    """`times` has a row for each of the configurations in `options`, and a column for each of the `inputs`."""

    name: str
    options: pd.DataFrame
    inputs: list[Any]
    times: np.ndarray

    @classmethod
    def read(cls, name: str, path: Path) -> "Program":
        frame = pd.read_csv(path).sample(frac=1, random_state=0)
        names = list(frame.columns[:-2])
        frame["row"] = frame.groupby(names, dropna=False, sort=False).ngroup()
        times = frame.pivot(index="row", columns="input", values="time")
        options = frame.drop_duplicates("row")[names].reset_index(drop=True)
        return cls(name, options, times.columns.tolist(), times.to_numpy())

    @cached_property
    def ends(self) -> "Program":
        """On its cheapest and its dearest input."""
        order = np.argsort(np.nanmedian(self.times, axis=0))[[0, -1]]
        return Program(self.name, self.options, [self.inputs[at] for at in order], self.times[:, order])

    @cached_property
    def plain(self) -> Space:
        return Space.from_table(self.options)

    @cached_property
    def space(self) -> Space:
        return Space.from_table(pd.concat([self.options.assign(input=one) for one in self.inputs]), "input")

    @cached_property
    def _rows(self) -> dict[tuple[Any, ...], int]:
        return dict(zip(map(self.plain.key, self.plain.decode(self.plain.encode(self.options))), count()))

    def row(self, configuration: dict[str, Any]) -> int:
        return self._rows[self.plain.key(configuration)]

    @cached_property
    def near(self) -> float:
        """The highest time at the last input that counts as near the best."""
        return near_best(self.times[:, -1])

    def excess(self, row: int | None, across: str) -> float:
        """A configuration against the best single one. No answer counts as the worst."""
        combined = COMBINED[across](self.times)
        return float((np.nanmax(combined) if row is None else combined[row]) / np.nanmin(combined))


def replayed(study: Study, program: Program, *, cut: bool) -> Iterator[tuple[int, float, float]]:
    """Each run's input, its true time, and the time that it took. A space without inputs is at the last one."""
    for configuration in iter(study.ask, None):
        at = program.inputs.index(configuration.get("input", program.inputs[-1]))
        time, limit = program.times[program.row(configuration), at], study.limit(configuration) if cut else None
        took = min(time, limit or np.inf)
        yield at, time, took
        study.tell(configuration, Stopped() if took < time else time, seconds=took)


def one_for_all(program: Program, seed: int, across: str) -> float:
    study = Study(program.space, budget=ACROSS_RUNS, seed=seed, metrics=METRICS, across=across)
    for _ in replayed(study, program, cut=True):
        pass
    return program.excess(study.best and program.row(study.best), across)


def on_every_input(program: Program, seed: int) -> float:
    study = Study(program.plain, budget=ACROSS_RUNS // len(program.inputs), seed=seed, metrics=METRICS)
    for configuration in iter(study.ask, None):
        study.tell(configuration, COMBINED["geomean"](program.times[program.row(configuration)]))
    return program.excess(study.best and program.row(study.best), "geomean")


def peer_for_all(peer: Peer, program: Program, seed: int) -> float:
    peer.begin(program.options, seed)
    runs: list[transfer_peer.Run] = []
    while True:
        task, row, best = peer.across(runs, len(program.inputs))
        if len(runs) == ACROSS_RUNS:
            return program.excess(best, "geomean")
        runs.append((task, row, float(program.times[row, task])))


def until_near(program: Program, runs: Iterator[tuple[int, float, float]]) -> dict[str, float]:
    """The machine time, in runs of the best configuration at the target, and the runs that were made there."""
    spent, there, reached = 0.0, 0, False
    for at, time, took in runs:
        spent, there = spent + took, there + (at == 1)
        if reached := at == 1 and time <= program.near:
            break
    return {"time": float(spent / np.nanmin(program.times[:, 1])), "there": there, "reached": bool(reached)}


def to_target(program: Program, seed: int, *, alone: bool, cut: bool) -> dict[str, float]:
    space, target = (program.plain, None) if alone else (program.space, {"input": program.inputs[1]})
    study = Study(space, budget=TARGET_RUNS, seed=seed, metrics=METRICS, target=target)
    return until_near(program, replayed(study, program, cut=cut))


def peer_to_target(peer: Peer, program: Program, seed: int) -> dict[str, float]:
    def runs() -> Iterator[tuple[int, float, float]]:
        made: list[transfer_peer.Run] = []
        for task in [0] * PEER_OPENING + [1] * (TARGET_RUNS - PEER_OPENING):
            row = peer.at_target(made, task)
            made.append((task, row, time := float(program.times[row, task])))
            yield task, time, time

    peer.begin(program.options, seed)
    return until_near(program, runs())


Method = tuple[Callable[[Program, int], Any], int]  # with its number of seeds
Results = dict[str, dict[str, list[Any]]]  # by method and program, one for each seed


def collect(trials: Trials, part: str, programs: list[Program], methods: dict[str, Method]) -> Results:
    def results(name: str, program: Program) -> list[Any]:
        (method, seeds), place = methods[name], {"part": part, "method": name, "program": program.name}
        return [trials.result(place | {"seed": seed}, partial(method, program, seed)) for seed in range(seeds)]

    return {name: {program.name: results(name, program) for program in programs} for name in methods}


def rows_of(figures: Results, about: dict[str, list[object]], text: Callable[[float], str]) -> list[list[object]]:
    means = {name: np.array([geometric_mean(by[name]) for by in figures.values()]) for name in about}
    rows = [[name + "*" * (name in LEFT_OUT), *about[name], *map(text, means[name])] for name in about]
    blank, left_out = [None] * len(next(iter(about.values()))), [name for name in about if name in LEFT_OUT]
    for label, names in {"left out": left_out, "all": list(about)}.items():
        if names:
            overall = map(geometric_mean, np.transpose([means[name] for name in names]))
            rows.append([f"**{label}**", *blank, *(f"**{text(value)}**" for value in overall)])
    return rows


def seeds_text(methods: dict[str, Method]) -> str:
    return "Seeds: " + "; ".join(f"{name}, {seeds}" for name, (_, seeds) in methods.items()) + "."


def across_section(trials: Trials, programs: list[Program], seeds: int, peer: Peer | None, few: int) -> str:
    programs = [program for program in programs if len(program.inputs) > 2]
    methods: dict[str, Method] = {"every input": (on_every_input, seeds)}
    methods |= {"BoTorch": (partial(peer_for_all, peer), few)} if peer else {}
    methods |= {f"`{how}`": (partial(one_for_all, across=how), seeds if how == "geomean" else few) for how in COMBINED}
    about: dict[str, list[object]] = {one.name: [len(one.options), len(one.inputs)] for one in programs}
    rows = rows_of(collect(trials, "across", programs, methods), about, lambda ratio: f"{100 * (ratio - 1):.1f}%")
    return "\n\n".join(
        [
            "## One configuration for all inputs",
            f"How far the answer after {ACROSS_RUNS} runs lies above the best single configuration. That is by the "
            "geometric mean over the inputs, but for `total` and `worst` by their own measure. The aim for `geomean` "
            "is a third of what running every input leaves.",
            table(["program", "configurations", "inputs", *methods], rows),
            seeds_text(methods),
        ]
    )


def target_section(trials: Trials, programs: list[Program], seeds: int, peer: Peer | None, few: int) -> str:
    programs = [program.ends for program in programs]
    methods: dict[str, Method] = {"BoTorch": (partial(peer_to_target, peer), few)} if peer else {}
    for cut in (False, True):
        for name, alone in (("target alone", True), ("`--target`", False)):
            methods[name + ", cut" * cut] = partial(to_target, alone=alone, cut=cut), seeds
    results = collect(trials, "target", programs, methods)
    times = {name: {key: [one["time"] for one in found] for key, found in by.items()} for name, by in results.items()}
    about: dict[str, list[object]] = {
        one.name: [f"{np.divide(*np.nanmedian(one.times, axis=0)[::-1]):,.0f}"] for one in programs
    }
    every = {name: [one for found in by.values() for one in found] for name, by in results.items()}
    rows = rows_of(times, about, "{:,.1f}".format)
    rows.append(
        ["runs at the target", None, *(f"{geometric_mean([r['there'] for r in e]):.1f}" for e in every.values())]
    )
    rows.append(["never near", None, *(f"{sum(not r['reached'] for r in e)} of {len(e)}" for e in every.values())])
    return "\n\n".join(
        [
            "## A target, with the smallest input beside it",
            "Machine time until a run at the largest input is near the best, in runs of the best configuration there. "
            "The aim is 5 times less than on the target alone, without cuts.",
            table(["program", "times dearer", *methods], rows),
            seeds_text(methods),
        ]
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peer", metavar="PYTHON", help="a Python that has benchmarks/transfer-peer.txt")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--few-seeds", type=int, default=1, help="for the peer, `total` and `worst`")
    arguments.add_argument("--developed", action="store_true", help="leave out the programs that are marked *")
    arguments.add_argument("--resume", type=Path, metavar="FILE", help="keep results here, and go on from them")
    given = arguments.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)
    files = DEVELOPED | {"Kripke": "inputs/kripke.csv"} | ({} if given.developed else LEFT_OUT)
    programs = [Program.read(name, given.data / file) for name, file in files.items() if file.startswith("inputs/")]
    trials = Trials(given.resume)
    with Peer(given.peer) if given.peer else nullcontext() as peer:
        parts = [one(trials, programs, given.seeds, peer, given.few_seeds) for one in (across_section, target_section)]
    flags = "--data DIR" + " --peer PYTHON" * bool(given.peer) + " --developed" * given.developed
    write_report(given.out, "inputs", "Tuning across inputs", [*parts, METHOD], flags)


if __name__ == "__main__":
    main()
