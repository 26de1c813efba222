"""Runs until near the best on a new machine or workload, from studies of the others and from misleading sources."""

import warnings
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import transfer_peer
from common import Trials, geometric_mean, parser, table, write_report
from systems import LEFT_OUT, WITH_INPUTS, System, all_systems, marked, replay

from influence import InfluenceWarning, Study

BUDGET = 60
VERIFIED = 3  # the end of a budget, whose fits would take most of the benchmark's time
PEER_CAP = 40
GPUS = ("convolution", "pnpoly")
OTHERS = ("x264", "z3", "dconvert", "PETSc", "Kripke", "syr2k")
MOST_WORKLOADS = 5
GPU_STUDIES = 2
PEER_ALONE = 2  # GPUs of each kernel on which the peer also starts from nothing, and from a misleading source

STARTS = ("nothing", "all others", "one other", "upside down", "unrelated")
MISLEADING = STARTS[3:]

Run = tuple[int, float, str]  # a position in the system's table, the value or its bound, and the status

METHOD = f"""
## Method

Tables are replayed through a `Study` for {BUDGET} runs; the {VERIFIED} verification runs that would end it are left
off. A run is cut short at the limit that the study gives. As only runs count here, it is told no durations. A search
ends at its first run that is within 5% of the table's best or among its ten best rows. One that has none is charged
{BUDGET} runs, which favours the searches from nothing. The default configuration counts as a run. Figures are geometric
means over systems and seeds, and intervals are bootstraps over the seeds of each system.

| start | the sources |
|---|---|
| all others | a study of each other GPU, workload or size of the program, with the runs that it cut short |
| one other | one of those, by turns |
| upside down | {BUDGET} random rows of the system itself, with the slowest as the fastest |
| unrelated | {BUDGET} random rows of a made-up program, in which each value of each option has a random effect |

Each GPU has {GPU_STUDIES} studies to draw from, and each other system one. Of a program's workloads the first
{MOST_WORKLOADS} are used. No constant was chosen with the programs marked *left out*.

The peer is {transfer_peer.METHOD} It has the same sources, but with the true values of the runs that were cut short,
and it need not run the default. As it is slow, it has one seed and the GPUs alone, and is charged at most {PEER_CAP}
runs. Name a Python that has `benchmarks/transfer-peer.txt` with `--peers`.
"""


def as_frame(system: System, runs: Sequence[Run]) -> pd.DataFrame:
    rows, values, status = zip(*runs, strict=True)
    return system.frame.iloc[list(rows), :-1].assign(time=values, status=status)


def search(system: System, earlier: list[pd.DataFrame], seed: int, *, whole: bool = False) -> list[Run]:
    study, runs = Study(system.space, budget=BUDGET + VERIFIED, seed=seed, metrics={"time": "min"}, earlier=earlier), []
    for run in islice(replay(study, system.value, durations=False), BUDGET):
        status = "stopped" if run.stopped else "failed" if run.value is None else "ok"
        runs.append((system.row(run.configuration), np.nan if status == "failed" else run.seconds, status))
        if run.reaches(system.goal) and not whole:
            break
    return runs


def peer_search(peer: transfer_peer.Peer, system: System, earlier: list[pd.DataFrame]) -> int:
    options, new = system.frame.iloc[:, :-1], len(earlier)
    rows = options.assign(row=range(len(options)))
    known = [
        (task, row, None if np.isnan(value) else value)
        for task, frame in enumerate(earlier)
        for row, value in frame.merge(rows)[["row", "time"]].itertuples(index=False)
    ]
    peer.begin(options, seed=0)
    for count in range(1, PEER_CAP):
        value = system.values[row := peer.at_target(known, new)]
        if value <= system.goal:
            return count
        known.append((new, row, None if np.isnan(value) else value))
    return PEER_CAP


class Program:
    """The GPUs, workloads or sizes of one program."""

    def __init__(self, name: str, systems: list[System], trials: Trials) -> None:
        self.name, self.systems, self._trials = name, systems, trials
        self.label = marked(name)
        self._studies = GPU_STUDIES if name in GPUS else 1

    def needed(self, system: System, start: str, seed: int) -> int:
        def run() -> list[Run]:
            return search(system, self.earlier(system, start, seed), self._seed(system, seed))

        if start == "nothing" and seed < self._studies:
            runs = self._study(system, seed)
        else:
            runs = self._trials.result({"system": system.name, "start": start, "seed": seed}, run)
        near = (at for at, (_, value, status) in enumerate(runs, 1) if status == "ok" and value <= system.goal)
        return next(near, BUDGET)

    def peer_needed(self, peer: transfer_peer.Peer, trials: Trials, system: System, start: str) -> int:
        """A kept result holds only for the same sources, which may be Influence's own studies."""
        earlier = self.earlier(system, start, 0, censored=False)
        sources = zlib.crc32(str([frame.index.tolist() for frame in earlier]).encode())
        place = {"system": system.name, "start": start, "sources": sources}
        return trials.result(place, partial(peer_search, peer, system, earlier))

    def earlier(self, system: System, start: str, seed: int, *, censored: bool = True) -> list[pd.DataFrame]:
        rng = np.random.default_rng(self._seed(system, seed))
        if start in MISLEADING:
            frame = system.frame.dropna(subset="time").sample(BUDGET, random_state=rng)
            codes = [column.factorize(use_na_sentinel=False)[0] for _, column in frame.iloc[:, :-1].items()]
            effects = sum(rng.normal(size=BUDGET)[one] for one in codes) / np.sqrt(len(codes))
            return [frame.assign(time=np.exp(effects) if start == "unrelated" else 1 / frame["time"])]
        at = self.systems.index(system)
        others = self.systems[at + 1 :] + self.systems[:at]
        frames = []
        for other in {"nothing": [], "all others": others, "one other": [others[seed % len(others)]]}[start]:
            runs = self._study(other, int(rng.integers(self._studies)))
            frames.append(as_frame(other, runs) if censored else other.frame.iloc[[row for row, _, _ in runs]])
        return frames

    def _study(self, system: System, seed: int) -> list[Run]:
        run = partial(search, system, [], self._seed(system, seed), whole=True)
        return self._trials.result({"system": system.name, "study": seed}, run)

    def _seed(self, system: System, seed: int) -> int:
        """The studies of a program must not all begin with the same runs."""
        return 100 * seed + self.systems.index(system)


def programs(data: Path, trials: Trials, developed: bool) -> Iterator[Program]:
    known = list(all_systems(data, developed).values())
    known += [System("Kripke", data / WITH_INPUTS["Kripke"], size) for size in ("2000", "12000")]
    for name in (*GPUS, *OTHERS):
        if not (developed and name in LEFT_OUT):
            systems = [one for one in known if one.program == name and one.path.parent.name == "inputs"]
            yield Program(name, systems if name in GPUS else systems[:MOST_WORKLOADS], trials)


def ratio(above: np.ndarray, below: np.ndarray) -> str:
    """Of two arrays of runs, (systems, seeds), with its interval."""
    gaps, rng = np.log(above / below), np.random.default_rng(0)
    again = np.take_along_axis(gaps[None], rng.integers(gaps.shape[1], size=(2000, *gaps.shape)), 2).mean(axis=(1, 2))
    low, high = np.exp(np.percentile(again, [2.5, 97.5]))
    return f"**{np.exp(gaps.mean()):.2f}** ({low:.2f} to {high:.2f})"


def targets(counts: dict[Program, np.ndarray]) -> str:
    """`counts` have the shape (starts, systems, seeds)."""
    rows = []
    for label, left_out in (("developed", False), ("left out", True)):
        if part := {one: runs for one, runs in counts.items() if (one.name in LEFT_OUT) == left_out}:
            gpus = np.hstack([runs for one, runs in part.items() if one.name in GPUS])
            every = np.hstack(list(part.values()))
            misled = [ratio(every[STARTS.index(start)], every[0]) for start in MISLEADING]
            rows.append([label, ratio(gpus[0], gpus[1]), *misled])
    header = ["programs", "times fewer runs on a new GPU, from seven others (aim: 4)"]
    return table(header + [f"times as many from a source that is {start} (aim: 1.2)" for start in MISLEADING], rows)


def beside_peer(counts: dict[Program, np.ndarray], peer: transfer_peer.Peer, trials: Trials) -> str:
    rows: list[list[Any]] = []
    for program in (one for one in counts if one.name in GPUS):
        for start, most in (("all others", None), ("nothing", PEER_ALONE), ("upside down", PEER_ALONE)):
            theirs = [program.peer_needed(peer, trials, system, start) for system in program.systems[:most]]
            ours = counts[program][STARTS.index(start), :most]
            rows.append([program.label, start, len(theirs), *(f"{geometric_mean(one):.1f}" for one in (ours, theirs))])
    return table(["program", "from", "GPUs", "Influence", "BoTorch"], rows)


def main() -> None:
    arguments = parser(__doc__, resume="FILE", left_out=True, peers="transfer-peer.txt")
    arguments.add_argument("--seeds", type=int, default=3)
    given = arguments.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)
    seeds = range(given.seeds)
    counts = {
        one: np.array([[[one.needed(system, start, at) for at in seeds] for system in one.systems] for start in STARTS])
        for one in programs(given.data, Trials(given.resume), given.developed)
    }
    rows = [
        [one.label, len(one.systems), *(f"{geometric_mean(part):.1f}" for part in runs)] for one, runs in counts.items()
    ]
    sections = [
        f"Runs until near the best, against a search from nothing, with 95% intervals. There are {given.seeds} seeds.",
        targets(counts),
        "The runs themselves, by what the search starts from:",
        table(["program", "systems", *STARTS], rows),
    ]
    if given.peers:
        with transfer_peer.Peer(given.peers) as peer:
            theirs = Trials(given.cache / "transfer.jsonl")
            sections += ["## Beside a multi-task model", beside_peer(counts, peer, theirs)]
    write_report(given.out, "transfer", "A new machine", [*sections, METHOD], given.flags)


if __name__ == "__main__":
    main()
