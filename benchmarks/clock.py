"""What cut-offs save by the clock on a real program, whether `--time` is kept, and what they cost the formula."""

import argparse
import json
import shutil
import tempfile
import warnings
from functools import partial
from itertools import accumulate, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Trials, error_pct, geometric_mean, parser, table, timed, write_report
from systems import System, all_systems, replay
from threadpoolctl import threadpool_limits

from influence import InfluenceWarning, Study, load_model
from influence.measure import read_journal

BUDGET, TESTED, SECONDS = 30, 12, 40
NEAR = 1.25  # times the best run of all: single runs of a real program are not within 5% of each other
STUDY = """
[options]
method   = ["cg", "ssor-cg", "sor", "red-black"]
omega    = { values = [1.0, 1.2, 1.4, 1.6, 1.7, 1.8, 1.9, 1.95], default = 1.6 }
interval = { values = [1, 3, 10, 30], default = 10 }
level    = { values = ["O0", "O1", "O2", "O3"], default = "O2" }

[run]
build   = "cc -{level} -march=native clock.c -o {build_dir}/poisson"
command = "{build_dir}/poisson {method} {omega} {interval}"
"""
WAYS = {
    "`cutoff = false`": ("cutoff = false", ["--budget", BUDGET]),
    "by default": ("", ["--budget", BUDGET]),
    f"`--time {SECONDS}s`": ("", ["--time", SECONDS]),
}
REPLAYED = ("TACO SpMM", "convolution K20", "PETSc 129", "z3 w09", "lrzip", "Kripke", "TACO SDDMM", "pnpoly K20")
REPLAY_BUDGET, REPLAY_ROWS = 60, 3000


def test_runs(folder: Path) -> list[dict[str, Any]]:
    (folder / "test.toml").write_text(STUDY)
    timed("sample", "test.toml", "--strategy", "random", "-n", TESTED, "--seed", 99, "-o", "plan.csv", cwd=folder)
    timed("measure", "test.toml", "plan.csv", cwd=folder)
    return [one.configuration | one.medians for one in read_journal(folder / "test.influence").results]


def tuned(folder: Path, way: str, tests: pd.DataFrame) -> dict[str, Any]:
    (setting, flags), name = WAYS[way], f"study-{list(WAYS).index(way)}"
    (folder / f"{name}.toml").write_text(STUDY + setting)
    done = timed("tune", f"{name}.toml", "--json", *flags, cwd=folder)
    facts, out = json.loads(done.out), folder / f"{name}.influence"
    model, runs = load_model(out / "model.json"), read_journal(out).measurements
    predicted = model.predict_codes(model.space_.encode(tests.drop(columns="time")))
    return {name: facts[name] for name in ("measurements", "stopped", "machine_seconds", "cv_error_pct", "final")} | {
        "clock": done.wall,
        "best": facts["best"]["measured"],
        "error": error_pct(predicted, tests.time),
        "runs": [(run.metrics["time"] if run.status == "ok" else None, run.cost) for run in runs],
    }


def real_program(trials: Trials) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(Path(__file__).with_suffix(".c"), folder)
        tests = pd.DataFrame(trials.result({"way": "test"}, partial(test_runs, folder)))
        found = {way: trials.result({"way": way}, partial(tuned, folder, way, tests)) for way in WAYS}
    times = [value for one in found.values() for value, _ in one["runs"] if value] + list(tests.time)
    goal = NEAR * min(one["best"] for one in found.values())

    def row(way: str, one: dict[str, Any]) -> list[object]:
        spent = zip(one["runs"], accumulate(cost for _, cost in one["runs"]), strict=True)
        until = next((f"{total:.0f}" for (value, _), total in spent if value and value <= goal), None)
        seconds = f"{one['clock']:.0f}", f"{one['machine_seconds']:.0f}", until
        errors = (one[name] and f"{one[name]:.0f}" for name in ("error", "cv_error_pct"))
        return [way, one["measurements"], one["stopped"], *seconds, f"{1000 * one['best']:.0f}", *errors]

    header = ["", "configurations", "cut short", "by the clock, s", "machine time, s", "until near the best, s"]
    return [
        "## A real program",
        f"`influence tune` on a [Poisson solver in C](../benchmarks/clock.c), once in each way. Its 512 configurations "
        f"differ in the method, the relaxation, the convergence test and the compiler's level; those that were run "
        f"took from {min(times):.2g} s to {max(times):.2g} s, a spread of {max(times) / min(times):.0f}. The clock "
        f"includes the start, the builds, the final comparison and the report. *Near the best* is within "
        f"{NEAR - 1:.0%} of the best winner. The formula's error is on {TESTED} random configurations, run in full.",
        table([*header, "winner, ms", "formula's error, %", "printed, %"], [row(*pair) for pair in found.items()]),
    ]


def replayed(system: System, cuts: bool, seed: int) -> dict[str, float]:
    study = Study(system.space, budget=REPLAY_BUDGET, seed=seed)
    paid = sum(run.seconds for run in replay(study, system.value, cut=cuts, durations=cuts))
    model, frame = study.model(), system.frame[system.values > 0][:REPLAY_ROWS]
    matrix, truth = system.space.encode(frame), frame.iloc[:, -1].to_numpy()
    error = error_pct(model.predict_codes(matrix), truth)
    result = {"time": paid / system.best, "error": error, "winner": system.value(study.best) / system.best}
    if cuts:
        low, high = model.interval_codes(matrix)
        result |= {"printed": model.cv_error_pct_, "inside": 100 * float(np.mean((low <= truth) & (truth <= high)))}
    return result


def tables(args: argparse.Namespace, trials: Trials) -> list[str]:
    systems = list(filter(None, map(all_systems(args.data, args.developed).get, REPLAYED)))
    results = pd.DataFrame(
        {"system": system.label, "cuts": cuts}
        | trials.result({"system": system.name, "cuts": cuts, "seed": seed}, partial(replayed, system, cuts, seed))
        for system, cuts, seed in product(systems, (False, True), range(args.seeds))
    )
    whole, cut = (results[results.cuts == cuts].groupby("system", sort=False).mean() for cuts in (False, True))
    columns = {
        "machine time without": (whole.time, ",.0f"),
        "with": (cut.time, ",.0f"),
        "winner over optimum without": (whole.winner, ".2f"),
        "with ": (cut.winner, ".2f"),
        "error without, %": (whole.error, ".1f"),
        "with, %": (cut.error, ".1f"),
        "true over printed": (cut.error / cut.printed, ".2f"),
        "inside the 90% interval, %": (cut.inside, ".0f"),
    }
    figures = pd.DataFrame({title: column for title, (column, _) in columns.items()})
    figures.loc["**geometric mean**"] = geometric_mean(figures)
    rows = [[name, *map(format, row, (style for _, style in columns.values()))] for name, row in figures.iterrows()]
    return [
        "## The formula, with and without cut-offs",
        f"Each table is replayed through a `Study` with a budget of {REPLAY_BUDGET}, over {args.seeds} seeds. "
        "*Without* lets every run finish, and tells no durations. Machine time is that of the whole budget, in runs of "
        "the best configuration; [tuning](tuning.md) has the time until it is near the best. The error is the mean of "
        f"|predicted - measured| / measured on up to {REPLAY_ROWS:,} rows, and the last two columns are with cut-offs. "
        "No constant was chosen with the programs marked *left out*.",
        table(["system", *columns], rows),
    ]


def main() -> None:
    flags = parser(__doc__, resume="FILE", left_out=True)
    flags.add_argument("--seeds", type=int, default=3, help="for each table; with 0, only the real program is tuned")
    args = flags.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)
    trials = Trials(args.resume)
    sections = real_program(trials)
    with threadpool_limits(1):
        sections += tables(args, trials) if args.seeds else []
    write_report(args.out, "clock", "Machine time", sections, args.flags)


if __name__ == "__main__":
    main()
