"""CPU time and peak memory of the commands at a usual size, and at ten times the rows, runs, inputs or options."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import Trials, parser, table, write_report

OPTIONS, MEASURED, PREDICTED, BUDGET, INPUTS, BUDGET_FOR_INPUTS = 15, 300, 10_000, 30, 3, 90
ITEMS = "abcdef"
PROGRAM = 'echo "time: $((900 + 40 * $1 + 25 * $2 * $3 + 7 * $4 * $4 + 3 * $5 * $1))"\n'
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A child starts with the peak memory of its parent, so that has to be small.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
sys.exit(bool(status))
"""
# The machine's speed swings by a third, over some hundreds of runs.
DRIFTING = """echo >> clock
awk -v at="$(wc -l < clock)" -v t=$((900 + 40 * $1 + 25 * $2 * $3 + 7 * $4 * $4 + 3 * $5 * $1)) \\
    'BEGIN { print "time:", t * exp(0.3 * sin(at / 25) + 0.01 * sin(at * at)) }'
"""

Jobs = Iterator[tuple[str, str]]  # a title, and a command to run before the next is asked for


def cost(folder: Path, command: str) -> list[float]:
    """CPU seconds and megabytes."""
    line = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, "-m", "influence", *command.split()]
    done = subprocess.run(line, cwd=folder, env=os.environ | ONE_THREAD, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return list(map(float, done.stdout.split()[-2:]))


def planted(rows: pd.DataFrame) -> pd.Series:
    """What the program prints."""
    return 900 + 40 * rows.x0 + 25 * rows.x1 * rows.x2 + 7 * rows.x3**2 + 3 * rows.x4 * rows.x0


def write_study(folder: Path, options: int = OPTIONS, program: str = PROGRAM, more: str = "", first: str = "") -> None:
    """`more` declares another option, and the command has `first` before those of the planted formula."""
    lines = ["[options]", *(f"x{at} = {{ min = 0, max = {7 if at % 3 == 0 else 1} }}" for at in range(options)), more]
    lines += ["[constraints]", *(f'rule{at} = "x{at} + x{at + 1} > 0"' for at in range(0, options, 5))]
    lines += ["[run]", f'command = "sh program.sh {first} {" ".join(f"{{x{at}}}" for at in range(options))}"']
    lines += ["[metrics]", r"time = { pattern = 'time: (\S+)' }"]
    (folder / "study.toml").write_text("\n".join(lines))
    (folder / "program.sh").write_text(program)


def write_runs(folder: Path, count: int, truth: Callable[[pd.DataFrame], pd.Series] = planted) -> Jobs:
    yield "`sample`", f"sample study.toml --strategy random -n {count} -o plan.csv"
    plan = pd.read_csv(folder / "plan.csv").copy()
    noise = np.random.default_rng(0).normal(1, 0.02, len(plan))
    plan.assign(time=truth(plan) * noise).to_csv(folder / "runs.csv", index=False)


def modelling(folder: Path, rows: int = 1, options: int = 1) -> Jobs:
    write_study(folder, OPTIONS * options)
    yield from write_runs(folder, MEASURED * rows)
    many = pd.read_csv(folder / "plan.csv").sample(PREDICTED * rows, replace=True, random_state=0)
    many.to_csv(folder / "many.csv", index=False)
    yield "`fit`", "fit runs.csv --space study.toml -o model.json"
    yield f"`predict`, from {PREDICTED:,} rows", "predict model.json many.csv -o predicted.csv"
    yield "`report`", "report model.json -o report.html"


def learners(folder: Path, scale: int) -> Jobs:
    write_study(folder)
    yield from (("", command) for _, command in write_runs(folder, MEASURED * scale))
    for learner in ("blend", "tensor"):
        yield f"`fit --learner {learner}`", f"fit runs.csv --space study.toml --learner {learner}"
    yield "`sample --strategy active`, 20 more", "sample study.toml --strategy active --measured runs.csv -n 20"
    yield f"`tune --from`, {BUDGET} runs", f"tune study.toml -n {BUDGET} --from runs.csv"


def write_permuted(folder: Path) -> None:
    program = 'early=${1%%a*}; shift\nset -- $(($1 + ${#early})) "$2" "$3" "$4" "$5"\n' + PROGRAM
    write_study(folder, 7, program, f"order = {{ permutation = {json.dumps(list(ITEMS))} }}", "{order}")


def permuted_rows(folder: Path, scale: int) -> Jobs:
    write_permuted(folder)

    def truth(rows: pd.DataFrame) -> pd.Series:
        return planted(rows.assign(x0=rows.x0 + rows.order.str.find("a")))

    yield from (("", command) for _, command in write_runs(folder, MEASURED * scale, truth))
    yield "`fit` with a permutation", "fit runs.csv --space study.toml"


def tuning(title: str, write: Callable[[Path], None], flags: str, folder: Path, scale: int) -> Jobs:
    write(folder)
    yield title, f"tune study.toml -n {BUDGET * scale} {flags}"


def finished(folder: Path, scale: int) -> Jobs:
    yield from tuning("`tune`", write_study, "", folder, scale)
    yield "the same `tune` again", "tune study.toml"
    yield "`status`", "status study.influence"
    yield "`export`", "export study.influence -o best.sh"


def inputs(folder: Path, scale: int) -> Jobs:
    """The best value of x3 grows with the size."""
    sizes = [round(size) for size in np.linspace(10, 100, INPUTS * scale)]
    program = 'n=$1; shift\necho "time: $((n * (90 + 4 * $1 + 3 * $2 * $3 + ($4 - n / 16) * ($4 - n / 16))))"\n'
    write_study(folder, 7, program, f'size = {{ values = {sizes}, role = "input" }}', "{size}")
    for out, flags in (("each", ""), ("across", "--across geomean"), ("target", "--target size=100")):
        yield f"`tune {flags or '--across each'}`", f"tune study.toml -n {BUDGET_FOR_INPUTS} -o {out} {flags}"
    yield "`export` of a rule", "export each -o rule.py"
    yield "`optimize` for each input", "optimize each"
    yield "`optimize` across them", "optimize across"


def wide(folder: Path, scale: int) -> Jobs:
    yield from modelling(folder, options=scale)
    yield f"`tune`, {BUDGET} runs", f"tune study.toml -n {BUDGET}"


# By name: what grows, from which size, and the jobs at a multiple of that.
CASES: dict[str, tuple[str, int, Callable[[Path, int], Jobs]]] = {
    "rows": ("rows", MEASURED, modelling),
    "learners": ("rows", MEASURED, learners),
    "permuted-rows": ("rows", MEASURED, permuted_rows),
    "runs": ("runs", BUDGET, finished),
    "active": ("runs", BUDGET, partial(tuning, "`tune --strategy active`", write_study, "--strategy active")),
    "drift": ("runs", BUDGET, partial(tuning, "`tune` with drift", partial(write_study, program=DRIFTING), "")),
    "permuted-runs": ("runs", BUDGET, partial(tuning, "`tune` with a permutation", write_permuted, "")),
    "inputs": ("inputs", INPUTS, inputs),
    "options": ("options", OPTIONS, wide),
}


def measure(jobs: Callable[[Path, int], Jobs], scale: int) -> dict[str, list[float]]:
    """A job without a title only prepares another."""
    with tempfile.TemporaryDirectory() as scratch:
        costs = {title: cost(Path(scratch), command) for title, command in jobs(Path(scratch), scale)}
    return {title: found for title, found in costs.items() if title}


def main() -> None:
    arguments = parser(__doc__, data=False, resume="FILE")
    arguments.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = arguments.parse_args()
    trials, rows, beyond = Trials(args.resume), [], []
    for name in args.cases:
        grows, size, jobs = CASES[name]
        usual, large = (trials.result({"case": name, "scale": n}, partial(measure, jobs, n)) for n in (1, 10))
        for title, (seconds, megabytes) in usual.items():
            ratios = np.divide(large[title], usual[title])
            cells = (f"{seconds:.1f} s, {megabytes:.0f} MB", "{:.1f} s, {:.0f} MB".format(*large[title]))
            rows.append([title, f"{size:,} {grows}", *cells, *map("{:.1f}".format, ratios)])
            beyond += [f"{title} with the {grows}"] * bool(ratios.max() > 10)
    method = (
        f"The usual space has {OPTIONS} options, a third of them with eight values, and a constraint for every five. "
        f"With inputs or a permutation of {len(ITEMS)} items it has seven. The metric is a planted formula, "
        "and a table has 2% noise. `tune` runs a shell script and writes its reports; with inputs it has "
        f"{BUDGET_FOR_INPUTS} runs. Each cell is one new process on one thread: its CPU time and peak memory. Both "
        "include start-up, which is most of the quickest jobs."
    )
    verdict = f"More than tenfold grows: {'; '.join(beyond)}." if beyond else "Nothing grows more than tenfold."
    header = ("job", "usual size", "usual", "ten times the size", "time ratio", "memory ratio")
    print(table(header, rows))
    write_report(args.out, "growth", "Growth with size", [method, table(header, rows), verdict], "")


if __name__ == "__main__":
    main()
