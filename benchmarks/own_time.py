"""Influence's own CPU time on jobs whose programs take none, beside that of a release."""

import compileall
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Trials, geometric_mean, parser, table, write_report
from growth import ONE_THREAD, planted, write_study

ROOT = Path(__file__).resolve().parent.parent
JOBS = {
    "tune": "`tune` at its defaults, replaying HSMGP",
    "again": "the same command again",
    "fit-24": "`fit` on 24 rows of HSMGP",
    "fit-400": "`fit` on 400 rows of HIPAcc",
    "continuous": "`tune -n 20` on three continuous options",
    "wide": "30 runs of 150 switches and small numbers",
    "wide-continuous": "30 runs of 150 continuous options",
}
AVERAGED = list(JOBS)[:4]
WIDE, TESTED = 150, 1000
SUM_TO_ONE = """
[options]
a = { min = 0.0, max = 1.0 }
b = { min = 0.0, max = 1.0 }
c = { min = 0.0, max = 1.0 }
[constraints]
whole = "a + b + c == 1"
[run]
command = ["awk", "BEGIN { print 1 + ({a}-0.2)^2 + ({b}-0.5)^2 + ({c}-0.3)^2 }"]
[metrics]
loss = { pattern = '(\\S+)', goal = "min" }
"""
PREDICT = """
import json, sys, warnings, pandas, influence
warnings.simplefilter("ignore")
print(json.dumps(influence.load_model(sys.argv[1]).predict(pandas.read_json(sys.stdin, precise_float=True)).tolist()))
"""

Truth = Callable[[pd.DataFrame], pd.Series]
Scores = dict[str, float]


@dataclass(frozen=True)
class Side:
    """One version of Influence, at work in a folder of its own."""

    code: Path
    folder: Path
    seed: int

    def python(self, *arguments: object, stdin: str = "") -> tuple[str, float]:
        """Its output, and the CPU seconds of the process and all its children."""
        environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(self.code)}
        command, before = [sys.executable, *map(str, arguments)], sum(os.times()[2:4])
        done = subprocess.run(command, cwd=self.folder, env=environment, input=stdin, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command} of {self.code} failed:\n{done.stderr}")
        return done.stdout, sum(os.times()[2:4]) - before

    def seconds(self, *arguments: object) -> float:
        return self.python("-m", "influence", *arguments, "--seed", self.seed)[1]

    def error(self, model: str, rows: pd.DataFrame, truth: Truth) -> float:
        predicted = json.loads(self.python("-c", PREDICT, model, stdin=rows.to_json(double_precision=15))[0])
        return float(100 * np.mean(np.abs(predicted / truth(rows).to_numpy() - 1)))

    def scores(self, rows: pd.DataFrame, truth: Truth, best: float) -> Scores:
        """Of the study in the folder: the formula on the rows that it did not run, and the winner."""
        runs = pd.read_csv(self.folder / "study.influence/measurements.csv")[rows.columns]
        unseen = rows[~pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(runs))]
        status = json.loads(self.python("-m", "influence", "status", "study.influence", "--json")[0])
        winner = truth(pd.DataFrame([status["best"][0]["configuration"]]).astype(rows.dtypes)).item()
        return {"error": self.error("study.influence/model.json", unseen, truth), "winner": winner / best}


def looked_up(frame: pd.DataFrame) -> Truth:
    return lambda rows: rows.merge(frame, how="left").iloc[:, -1]


def replay(side: Side, data: Path) -> dict[str, Scores]:
    source = (data / "tables/hsmgp.csv").resolve()
    frame = pd.read_csv(source)
    (side.folder / "study.toml").write_text(f"[run]\ntable = {json.dumps(str(source))}\n")
    score = partial(side.scores, frame.iloc[:, :-1], looked_up(frame), frame.iloc[:, -1].min())
    return {job: {"seconds": side.seconds("tune", "study.toml")} | score() for job in ("tune", "again")}


def fit(name: str, count: int, side: Side, data: Path) -> dict[str, Scores]:
    frame = pd.read_csv(data / f"tables/{name}.csv").sample(frac=1, random_state=side.seed)
    known, others = frame[:count], frame[count:].iloc[:, :-1]
    known.to_csv(side.folder / "runs.csv", index=False)
    seconds = side.seconds("fit", "runs.csv", "-o", "model.json")
    # A model refuses to predict for a switch that it has seen in only one position.
    fixed = [column for column in others if known[column].nunique() == 1]
    others = others[(others[fixed] == known[fixed].iloc[0]).all(axis=1)]
    return {f"fit-{count}": {"seconds": seconds, "error": side.error("model.json", others, looked_up(frame))}}


def continuous(side: Side, _: Path) -> dict[str, Scores]:
    def loss(rows: pd.DataFrame) -> pd.Series:
        return 1 + ((rows - [0.2, 0.5, 0.3]) ** 2).sum(axis=1)

    (side.folder / "study.toml").write_text(SUM_TO_ONE)
    rows = pd.DataFrame(np.random.default_rng(0).dirichlet([1, 1, 1], TESTED), columns=list("abc"))
    return {"continuous": {"seconds": side.seconds("tune", "study.toml", "-n", 20)} | side.scores(rows, loss, 1.0)}


def wide(side: Side, _: Path) -> dict[str, Scores]:
    write_study(side.folder, WIDE)
    values = np.random.default_rng(0).integers(0, np.where(np.arange(WIDE) % 3, 2, 8), (TESTED, WIDE))
    values[:, ::5] += values[:, ::5] + values[:, 1::5] == 0  # the constraints
    rows = pd.DataFrame(values).add_prefix("x")
    return {"wide": {"seconds": side.seconds("tune", "study.toml", "-n", 30)} | side.scores(rows, planted, 900.0)}


def wide_continuous(side: Side, _: Path) -> dict[str, Scores]:
    """Each option's effect falls with the square of its place, and every second one is best at its upper end."""
    names, effects = [f"x{at}" for at in range(WIDE)], 10 * (-1) ** np.arange(WIDE) / np.arange(1, WIDE + 1) ** 2
    total = " + ".join(f"({effect!r}) * {{{name}}}" for name, effect in zip(names, effects.tolist(), strict=True))
    lines = ["[options]", *(f"{name} = {{ min = 0.0, max = 1.0 }}" for name in names), "[run]"]
    lines += [f'command = ["awk", "BEGIN {{ print 20 + {total} }}"]', "[metrics]", r"loss = { pattern = '(\S+)' }"]
    (side.folder / "study.toml").write_text("\n".join(lines))
    rows = pd.DataFrame(np.random.default_rng(0).random((TESTED, WIDE)), columns=names)
    seconds, best = side.seconds("tune", "study.toml", "-n", 30), 20 + effects[effects < 0].sum()
    return {"wide-continuous": {"seconds": seconds} | side.scores(rows, lambda some: 20 + some @ effects, best)}


RUNS: dict[tuple[str, ...], Callable[[Side, Path], dict[str, Scores]]] = {
    ("tune", "again"): replay,
    ("fit-24",): partial(fit, "hsmgp", 24),
    ("fit-400",): partial(fit, "hipacc", 400),
    ("continuous",): continuous,
    ("wide",): wide,
    ("wide-continuous",): wide_continuous,
}


def in_scratch(run: Callable[[Side, Path], Any], code: Path, seed: int, data: Path) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return run(Side(code, Path(folder), seed), data)


def unpack(revision: str, folder: Path) -> Path:
    command = ["git", "archive", revision, "influence", "samplers"]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command, cwd=ROOT))) as archive:
        archive.extractall(folder, filter="data")
    return folder


def measure(args: Any, codes: dict[str, Path]) -> pd.DataFrame:
    trials, rows = Trials(args.resume), []
    for code in codes.values():
        for package in ("influence", "samplers"):
            compileall.compile_dir(code / package, quiet=1)  # as installing does
    for seed in range(args.seeds):
        for jobs, run in RUNS.items():
            for side in list(codes)[:: (-1) ** seed] if set(jobs) & set(args.jobs) else ():
                place = {"job": jobs[0], "seed": seed, "side": side}
                found = trials.result(place, partial(in_scratch, run, codes[side], seed, args.data))
                rows += [place | {"job": job} | scores for job, scores in found.items()]
    return pd.DataFrame(rows, columns=["job", "side", "seconds", "error", "winner"]).groupby(["job", "side"]).mean()


def summary(means: pd.DataFrame, sides: list[str]) -> list[str]:
    def cells(job: str, column: str, form: str) -> list[str | None]:
        values = means.loc[job, column][sides]
        return [None if np.isnan(value) else form.format(value) for value in values]

    seconds = means.seconds.unstack()
    ratios, rows = seconds[sides[0]] / seconds[sides[-1]], []
    for job in (job for job in JOBS if job in seconds.index):
        times = [*cells(job, "seconds", "{:.2f}"), f"{ratios[job]:.1f}" if len(sides) > 1 else None]
        rows.append([JOBS[job], *times, *cells(job, "error", "{:.1f}%"), *cells(job, "winner", "{:.3f}")])
    accuracy = (f"{what}, {side}" for what in ("error", "winner") for side in sides)
    parts = [table(["job", *(f"seconds, {side}" for side in sides), "times faster", *accuracy], rows)]
    if len(sides) > 1 and set(AVERAGED) <= set(seconds.index):
        parts.append(
            f"The first four jobs are {geometric_mean(ratios[AVERAGED]):.1f} times faster in the geometric mean."
        )
    return parts


def main() -> None:
    arguments = parser(__doc__, resume="FILE")
    arguments.add_argument("--release", metavar="REV", help="a git revision to run beside the working tree")
    arguments.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments.add_argument("--seeds", type=int, default=3, metavar="N")
    args = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        codes = ({args.release: unpack(args.release, Path(scratch))} if args.release else {}) | {"now": ROOT}
        parts = summary(measure(args, codes), list(codes))
    method = (
        "Each job is a new process on one thread. Its seconds are CPU time, with start-up, child processes and the "
        f"reports. The versions take turns, and each figure is the mean of {args.seeds} seed{'s' * (args.seeds > 1)}; "
        "a seed also draws the rows for `fit`. The error is the formula's true mean relative error: on the table's "
        f"other rows, or else on {TESTED:,} random valid configurations. The winner is its true value over the "
        "optimum's. The three continuous options sum to one. The switches and small numbers are those of "
        "[the growth benchmark](growth.md), and the effects of the 150 continuous options add up."
    )
    print(*parts, sep="\n\n")
    write_report(args.out, "own_time", "Influence's own time", [method, *parts], args.flags)


if __name__ == "__main__":
    main()
