"""CPU time and peak memory of the main commands at a usual size, and at ten times the rows or the options."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, table, write_report

SIZES = {"usual": (1, 1), "10 x rows": (10, 1), "10 x options": (1, 10)}
OPTIONS, MEASURED, PREDICTED, BUDGET = 15, 300, 10_000, 30
PROGRAM = 'echo "time: $((900 + 40 * $1 + 25 * $2 * $3 + 7 * $4 * $4 + 3 * $5 * $1))"\n'


def cost(folder: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "influence", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read())
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {megabytes:.0f} MB"


def planted(rows: pd.DataFrame) -> pd.Series:
    """What the program prints."""
    return 900 + 40 * rows.x0 + 25 * rows.x1 * rows.x2 + 7 * rows.x3**2 + 3 * rows.x4 * rows.x0


def write_study(folder: Path, options: int) -> None:
    lines = ["[options]", *(f"x{at} = {{ min = 0, max = {7 if at % 3 == 0 else 1} }}" for at in range(options))]
    lines += ["[constraints]", *(f'rule{at} = "x{at} + x{at + 1} > 0"' for at in range(0, options, 5))]
    lines += ["[run]", f'command = "sh program.sh {" ".join(f"{{x{at}}}" for at in range(options))}"']
    lines += ["[metrics]", r"time = { pattern = 'time: (\S+)' }"]
    (folder / "study.toml").write_text("\n".join(lines))
    (folder / "program.sh").write_text(PROGRAM)


def measure(folder: Path, rows: int, options: int) -> list[str]:
    write_study(folder, OPTIONS * options)
    sample = cost(folder, "sample", "study.toml", "--strategy", "random", "-n", MEASURED * rows, "-o", "plan.csv")
    plan = pd.read_csv(folder / "plan.csv").copy()
    noise = np.random.default_rng(0).normal(1, 0.02, len(plan))
    plan.assign(time=planted(plan) * noise).to_csv(folder / "runs.csv", index=False)
    plan.sample(PREDICTED * rows, replace=True, random_state=0).to_csv(folder / "many.csv", index=False)
    return [
        sample,
        cost(folder, "fit", "runs.csv", "--space", "study.toml", "-o", "model.json"),
        cost(folder, "predict", "model.json", "many.csv", "-o", "predicted.csv"),
        cost(folder, "tune", "study.toml", "--budget", BUDGET * rows),
        cost(folder, "report", "model.json", "-o", "report.html"),
    ]


def main() -> None:
    arguments = parser(__doc__, data=False).parse_args()
    columns = []
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), *size))
            print(size, columns[-1], flush=True)
    jobs = {"sample": MEASURED, "fit": MEASURED, "predict": PREDICTED, "tune": BUDGET, "report": MEASURED}
    rows = [(f"`{job}`", usual, *cells) for (job, usual), *cells in zip(jobs.items(), *columns, strict=True)]
    method = (
        f"The usual space has {OPTIONS} options, a third of them with eight values, and a constraint for every five. "
        "The metric is a planted formula of four terms; the fitted table has 2% noise. Each cell is one new process, "
        "start-up included: its CPU time and peak memory. `tune` runs a shell script, and includes writing its reports."
    )
    write_report(
        arguments.out, "growth", "Growth with size", [method, table(("command", "usual rows", *SIZES), rows)], ""
    )


if __name__ == "__main__":
    main()
