"""Studies of measured tables under the recorded load of a real machine: does the answer stay the same?"""

import warnings
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Trials, parser, table, write_report
from systems import DEVELOPED, DEVELOPED_SHARE, LEFT_OUT, System, all_systems, stretch

from influence import InfluenceWarning, Study
from influence.model import compare_models, fit_model
from influence.study import Outcome
from influence.trials import Purpose

SYSTEMS = ("HSMGP", "HIPAcc", "VP8", "Berkeley DB", "LULESH")
BUDGET = 60
CHANGE = 1.5
ROWS = 3000

Record = dict[str, Any]
Program = Callable[[dict[str, Any]], float | None]


@cache
def recording(path: Path, developed: bool) -> np.ndarray:
    """A factor for each two seconds."""
    samples = pd.read_csv(path)
    means = stretch(samples.groupby(samples.second // 2).milliseconds.mean().to_numpy(), developed)
    return means / np.median(means)


class Bench:
    """The studies of one system with one seed. Each starts at another point of the recording."""

    def __init__(self, system: System, seed: int, noise: Path, developed: bool) -> None:
        self.system, self.seed, self.noise, self.developed = system, seed, noise, developed
        self.rng = np.random.default_rng([seed, zlib.crc32(system.name.encode())])
        known = np.flatnonzero(np.isfinite(system.values))[:ROWS]
        self.rows, self.truth = system.space.encode(system.frame.iloc[known]), system.values[known]
        self.middles = (np.nanmin(self.rows, axis=0) + np.nanmax(self.rows, axis=0)) / 2
        self.column = int(np.abs((self.rows > self.middles).mean(axis=0) - 0.5).argmin())

    def study(self, program: Program, machine: str | None) -> Outcome:
        factors = recording(self.noise / f"{machine}.csv", self.developed) if machine else np.ones(1)
        load = cycle(np.roll(factors, self.rng.integers(len(factors))))
        study = Study(self.system.space, budget=BUDGET, seed=self.seed)
        study.optimize(lambda configuration: next(load) * (program(configuration) or np.nan), progress=False)
        return study.outcome()

    def error(self, model: Any) -> float:
        """The mean relative error over the table, up to a common factor."""
        ratios = np.maximum(model.predict_codes(self.rows), 1e-9) / self.truth
        return float(100 * np.abs(ratios / np.median(ratios) - 1).mean())

    def score(self, outcome: Outcome) -> Record:
        system, finding, runs = self.system, outcome.finding, outcome.measurements
        assert finding.best
        best, usual = (system.value(one.configuration) or np.nan for one in (finding.best, finding.default))
        good, gain = [run for run in runs if run.status == "ok"], finding.speed_up
        matrix, values = system.space.encode(run.configuration for run in good), [[r.metrics["value"]] for r in good]
        return {
            "error": self.error(outcome.model),
            "unadjusted": self.error(fit_model(system.space, matrix, values, "value", seed=self.seed)),
            "regret": 100 * (best / system.best - 1),
            "covered": bool(gain and gain.low and gain.high and gain.low - 1e-9 <= usual / best <= gain.high + 1e-9),
            "runs": len(runs),
            "references": sum(run.purpose == Purpose.REFERENCE for run in runs),
        }

    def changed(self, configuration: dict[str, Any]) -> float | None:
        """The program, slower wherever the option that splits the table most evenly is high."""
        value, row = self.system.value(configuration), self.system.space.encode([configuration])[0]
        return value and value * (CHANGE if row[self.column] > self.middles[self.column] else 1)

    def records(self, kind: str) -> Iterator[Record]:
        if kind == "busy":
            first, second, third = (self.study(one, "busy") for one in (*[self.system.value] * 2, self.changed))
            false, found = (bool(compare_models(first.model, other.model).changed) for other in (second, third))
            yield self.score(first) | {"false_alarm": false, "found": found}
            yield self.score(second)
        elif kind in ("quiet", "exact"):
            yield self.score(self.study(self.system.value, "quiet" if kind == "quiet" else None))
        else:
            for machine in ("busy", "busy", "quiet")[: None if self.seed % 2 else 1]:
                outcome = self.study(lambda _: 100.0, machine)
                gain, known = outcome.finding.speed_up, outcome.model.machine_
                yield {
                    "machine": machine,
                    "term": bool(outcome.model.formula_.terms),
                    "claim": bool(gain and gain.low and gain.low > 1),
                    "bound": 100 * max(known.hidden.values()) if known and known.hidden else None,
                }


def mean(records: Sequence[Record], key: str) -> float:
    return float(np.mean([record[key] for record in records]))


def share(records: Sequence[Record], key: str) -> str:
    known = [record[key] for record in records if key in record]
    return f"{sum(known)} of {len(known)}"


def tuning_table(records: Sequence[Record]) -> str:
    def row(name: str, some: Sequence[Record]) -> list[object]:
        errors = (f"{mean(some, key):.1f}%" for key in ("error", "unadjusted", "regret"))
        middle = f"{np.median([record['regret'] for record in some]):.1f}%"
        runs = f"{mean(some, 'runs'):.0f}", max(record["runs"] for record in some), f"{mean(some, 'references'):.1f}"
        return [name, *errors, middle, share(some, "covered"), *runs]

    names = dict.fromkeys(record["system"] for record in records)
    header = ["system", "formula's error", "fitted as measured", "winner above the best", "its median"]
    header += ["speed-up in its interval", "runs", "at most", "reference runs"]
    rows = [row(name, [record for record in records if record["system"] == name]) for name in names]
    return table(header, [*rows, row("**all**", records)])


def nothing_table(records: Sequence[Record]) -> str:
    def row(machine: str) -> list[object]:
        some = [record for record in records if record["machine"] == machine]
        bounds = [record["bound"] for record in some if record["bound"]]
        said = f"{len(bounds)} of {len(some)}", f"{np.median(bounds):.0f}%" if bounds else None
        return [machine, share(some, "term"), share(some, "claim"), *said]

    header = ["machine", "show a term", "claim a speed-up", 'say "nothing matters"', "median effect ruled out"]
    return table(header, map(row, dict.fromkeys(record["machine"] for record in records)))


def sections(by_kind: dict[str, list[Record]], developed: bool) -> Iterator[str]:
    part = (
        f"first {DEVELOPED_SHARE:.0%}, on which" if developed else f"last {1 - DEVELOPED_SHARE:.0%}, on none of which"
    )
    yield (
        f"Each study is `Study.optimize` with a budget of {BUDGET}, the loop of `influence tune`. Its k-th run gives "
        "the table's value times the mean of the k-th two seconds of a recording, over their median. The recordings "
        f"are of two shared cores: `busy` beside about ten other jobs, and `quiet` beside one. These are their "
        f"{part} the method was developed. A study starts at a random point, and turns back at either end, "
        "so studies share their noise and are not independent. Systems were used in development unless marked."
    )
    yield (
        "The formula's error is the mean relative error over the table, up to a common factor. *Fitted as measured* is "
        "that of a formula of the same runs with no drift removed. The winner is judged by its value in the table."
    )
    titles = {"busy": "A busy machine", "quiet": "A quiet machine", "exact": "No noise"}
    for kind, title in titles.items():
        if by_kind[kind]:
            yield f"## {title}\n\n{tuning_table(by_kind[kind])}"
    if by_kind["exact"]:
        yield "Without noise, the two reference runs are repeats of the default that the final comparison is spared."
    if by_kind["nothing"]:
        yield f"## When no option does anything\n\n{nothing_table(by_kind['nothing'])}"
    if busy := by_kind["busy"]:
        rows = [
            ["unchanged", share(busy, "false_alarm")],
            [f"one option costs {CHANGE} times more", share(busy, "found")],
        ]
        yield f"## `compare` on the busy machine\n\n{table(['the second program', 'called changed'], rows)}"


def main() -> None:
    arguments = parser(__doc__, resume="FILE")
    arguments.add_argument("--systems", nargs="+", default=list(SYSTEMS), metavar="NAME", help="as in systems.py")
    arguments.add_argument("--seeds", type=int, default=4, help="for each system")
    arguments.add_argument("--only", nargs="+", choices=("busy", "quiet", "exact", "nothing"), help="these parts")
    arguments.add_argument("--developed", action="store_true", help="use the part of the recordings that was studied")
    args = arguments.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)
    files = DEVELOPED | LEFT_OUT
    systems = [System(n, args.data / files[n]) if n in files else all_systems(args.data)[n] for n in args.systems]
    trials = Trials(args.resume)
    counts = {"busy": args.seeds, "quiet": (args.seeds + 1) // 2, "exact": 1, "nothing": args.seeds}
    by_kind: dict[str, list[Record]] = {kind: [] for kind in counts}
    for kind in args.only or counts:
        for system, seed in ((system, seed) for system in systems for seed in range(counts[kind])):
            place = {"kind": kind, "system": system.name, "seed": seed, "developed": args.developed}
            bench = Bench(system, seed, args.data / "noise", args.developed)
            records = trials.result(place, partial(list, bench.records(kind)))
            by_kind[kind] += [record | {"system": system.label} for record in records]
    write_report(args.out, "busy", "The same answer on a busy machine", sections(by_kind, args.developed), args.flags)


if __name__ == "__main__":
    main()
