"""Tuning across inputs, on tables that hold every configuration on every input: one winner for all, and a target."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import transfer_peer
from common import Trials, geometric_mean, parser, table, write_report
from systems import LEFT_OUT, WITH_INPUTS, marked, near_best, positions, replay
from transfer_peer import Peer

from influence import InfluenceWarning, Space, Study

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
No constant was chosen with the programs marked *left out*.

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
class InputTable:
    """`times` has a row for each of the configurations in `options`, and a column for each of the `inputs`."""

    name: str
    options: pd.DataFrame
    inputs: list[Any]
    times: np.ndarray

    @classmethod
    def read(cls, name: str, path: Path) -> "InputTable":
        frame = pd.read_csv(path).sample(frac=1, random_state=0)
        names = list(frame.columns[:-2])
        frame["row"] = frame.groupby(names, dropna=False, sort=False).ngroup()
        times = frame.pivot(index="row", columns="input", values="time")
        options = frame.drop_duplicates("row")[names].reset_index(drop=True)
        return cls(name, options, times.columns.tolist(), times.to_numpy())

    @cached_property
    def ends(self) -> "InputTable":
        """On its cheapest and its dearest input."""
        order = np.argsort(np.nanmedian(self.times, axis=0))[[0, -1]]
        return InputTable(self.name, self.options, [self.inputs[at] for at in order], self.times[:, order])

    @cached_property
    def plain(self) -> Space:
        return Space.from_table(self.options)

    @cached_property
    def space(self) -> Space:
        return Space.from_table(pd.concat([self.options.assign(input=one) for one in self.inputs]), "input")

    @cached_property
    def _rows(self) -> dict[tuple[Any, ...], int]:
        return positions(self.plain, self.options)

    def row(self, configuration: dict[str, Any]) -> int:
        return self._rows[self.plain.key(configuration)]

    def column(self, configuration: dict[str, Any]) -> int:
        """A space without inputs is at the last one."""
        return self.inputs.index(configuration.get("input", self.inputs[-1]))

    def time(self, configuration: dict[str, Any]) -> float | None:
        time = float(self.times[self.row(configuration), self.column(configuration)])
        return None if np.isnan(time) else time

    @cached_property
    def near(self) -> float:
        """The highest time at the last input that counts as near the best."""
        return near_best(self.times[:, -1])

    def excess(self, row: int | None, across: str) -> float:
        """A configuration against the best single one. No answer counts as the worst."""
        combined = COMBINED[across](self.times)
        return float((np.nanmax(combined) if row is None else combined[row]) / np.nanmin(combined))


def one_for_all(program: InputTable, seed: int, across: str) -> float:
    study = Study(program.space, budget=ACROSS_RUNS, seed=seed, metrics=METRICS, across=across)
    for _ in replay(study, program.time):
        pass
    return program.excess(study.best and program.row(study.best), across)


def on_every_input(program: InputTable, seed: int) -> float:
    study = Study(program.plain, budget=ACROSS_RUNS // len(program.inputs), seed=seed, metrics=METRICS)
    for configuration in iter(study.ask, None):
        study.tell(configuration, COMBINED["geomean"](program.times[program.row(configuration)]))
    return program.excess(study.best and program.row(study.best), "geomean")


def peer_for_all(peer: Peer, program: InputTable, seed: int) -> float:
    peer.begin(program.options, seed)
    runs: list[transfer_peer.Run] = []
    while True:
        task, row, best = peer.across(runs, len(program.inputs))
        if len(runs) == ACROSS_RUNS:
            return program.excess(best, "geomean")
        runs.append((task, row, float(program.times[row, task])))


def until_near(program: InputTable, runs: Iterator[tuple[int, bool, float]]) -> dict[str, float]:
    """The machine time, in runs of the best configuration at the target, and the runs that were made there.

    A run is its input, whether it finished in a time that is near the target's best, and the time that it took.
    """
    spent, there, reached = 0.0, 0, False
    for at, near, took in runs:
        spent, there = spent + took, there + (at == 1)
        if reached := at == 1 and near:
            break
    return {"time": float(spent / np.nanmin(program.times[:, 1])), "there": there, "reached": bool(reached)}


def to_target(program: InputTable, seed: int, *, alone: bool, cut: bool) -> dict[str, float]:
    space, target = (program.plain, None) if alone else (program.space, {"input": program.inputs[1]})
    study = Study(space, budget=TARGET_RUNS, seed=seed, metrics=METRICS, target=target)
    runs = replay(study, program.time, cut=cut)
    return until_near(program, ((program.column(r.configuration), r.reaches(program.near), r.seconds) for r in runs))


def peer_to_target(peer: Peer, program: InputTable, seed: int) -> dict[str, float]:
    def runs() -> Iterator[tuple[int, bool, float]]:
        made: list[transfer_peer.Run] = []
        for task in [0] * PEER_OPENING + [1] * (TARGET_RUNS - PEER_OPENING):
            row = peer.at_target(made, task)
            made.append((task, row, time := float(program.times[row, task])))
            yield task, time <= program.near, time

    peer.begin(program.options, seed)
    return until_near(program, runs())


class Method(NamedTuple):
    run: Callable[[InputTable, int], Any]
    seeds: int
    trials: Trials


Results = dict[str, dict[str, list[Any]]]  # by method and program, one for each seed


def collect(part: str, programs: list[InputTable], methods: dict[str, Method]) -> Results:
    def results(name: str, program: InputTable) -> list[Any]:
        (method, seeds, trials), place = methods[name], {"part": part, "method": name, "program": program.name}
        return [trials.result(place | {"seed": seed}, partial(method, program, seed)) for seed in range(seeds)]

    return {name: {program.name: results(name, program) for program in programs} for name in methods}


def rows_of(figures: Results, about: dict[str, list[object]], text: Callable[[float], str]) -> list[list[object]]:
    means = {name: np.array([geometric_mean(by[name]) for by in figures.values()]) for name in about}
    rows = [[marked(name), *about[name], *map(text, means[name])] for name in about]
    blank, left_out = [None] * len(next(iter(about.values()))), [name for name in about if name in LEFT_OUT]
    for label, names in {"left out": left_out, "all": list(about)}.items():
        if names:
            overall = map(geometric_mean, np.transpose([means[name] for name in names]))
            rows.append([f"**{label}**", *blank, *(f"**{text(value)}**" for value in overall)])
    return rows


def seeds_text(methods: dict[str, Method]) -> str:
    return "Seeds: " + "; ".join(f"{name}, {one.seeds}" for name, one in methods.items()) + "."


def across_section(trials: Trials, programs: list[InputTable], seeds: int, few: int, peer: Method | None) -> str:
    programs = [program for program in programs if len(program.inputs) > 2]
    methods = {"every input": Method(on_every_input, seeds, trials)} | ({"BoTorch": peer} if peer else {})
    for how in COMBINED:
        methods[f"`{how}`"] = Method(partial(one_for_all, across=how), seeds if how == "geomean" else few, trials)
    about: dict[str, list[object]] = {one.name: [len(one.options), len(one.inputs)] for one in programs}
    rows = rows_of(collect("across", programs, methods), about, lambda ratio: f"{100 * (ratio - 1):.1f}%")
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


def target_section(trials: Trials, programs: list[InputTable], seeds: int, peer: Method | None) -> str:
    programs = [program.ends for program in programs]
    methods = {"BoTorch": peer} if peer else {}
    for cut in (False, True):
        for name, alone in (("target alone", True), ("`--target`", False)):
            methods[name + ", cut" * cut] = Method(partial(to_target, alone=alone, cut=cut), seeds, trials)
    results = collect("target", programs, methods)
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
    arguments = parser(__doc__, resume="FILE", left_out=True, peers="transfer-peer.txt")
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--few-seeds", type=int, default=1, help="for the peer, `total` and `worst`")
    args = arguments.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)
    names = [name for name in WITH_INPUTS if not (args.developed and name in LEFT_OUT)]
    programs = [InputTable.read(name, args.data / WITH_INPUTS[name]) for name in names]
    ours, theirs = Trials(args.resume), Trials(args.cache / "inputs.jsonl")
    with Peer(args.peers) as peer:
        for_all, at_target = (
            Method(partial(run, peer), args.few_seeds, theirs) if args.peers else None
            for run in (peer_for_all, peer_to_target)
        )
        across = across_section(ours, programs, args.seeds, args.few_seeds, for_all)
        target = target_section(ours, programs, args.seeds, at_target)
    write_report(args.out, "inputs", "Tuning across inputs", [across, target, METHOD], args.flags)


if __name__ == "__main__":
    main()
