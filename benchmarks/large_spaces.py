"""Counting, covering arrays and uniform samples on large constrained spaces."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, table, timed, write_report
from pysat.formula import CNF
from pysat.solvers import Minisat22

# The smallest pair-wise sample that SamplingCA's authors report (github.com/chuanluocs/SamplingCA).
MODELS = {
    "toybox": ("toybox", 15),
    "axTLS": ("axtls", 32),
    "BusyBox": ("busybox_1_28_0", 54),
    "eCos": ("ecos-icse11", 103),
}
TIMES = (
    "Times are seconds on the clock for the whole command, with processor seconds in brackets; one run each. The "
    "models are from SamplingCA's repository and SoftVarE-Group/feature-model-benchmark."
)
PAIR_WISE = {"HIPAcc": ("hipacc", 14), "JavaGC": ("javagc", 26)}


def run(*arguments: object) -> tuple[dict, str]:
    """A command's result, and its seconds on the clock and on the processor, start-up included."""
    done = timed(*arguments, "--json")
    seconds = f"{done.wall:.1f} ({done.cpu:.1f})"
    print(*arguments[:4], seconds, flush=True)
    return json.loads(done.out), seconds


def truth_table(model: Path, plan: Path) -> np.ndarray:
    """The plan's rows, with a column for each variable of the DIMACS file."""
    comments = [line.split() for line in model.read_text().splitlines() if line.startswith("c ")]
    names = {int(words[1].rstrip("$")): words[2] for words in comments}
    return pd.read_csv(plan)[[names[variable] for variable in sorted(names)]].to_numpy(bool)


def check_valid(clauses: list[list[int]], rows: np.ndarray) -> None:
    for clause in map(np.array, clauses):
        if not (rows[:, np.abs(clause) - 1] == (clause > 0)).any(axis=1).all():
            raise AssertionError(f"a row breaks the clause {clause}")
    if len(np.unique(rows, axis=0)) < len(rows):
        raise AssertionError("a row comes twice")


def missing_pairs(clauses: list[list[int]], rows: np.ndarray) -> int:
    """The pairs of literals that no row holds although another solver finds them possible."""
    held = np.hstack([rows, ~rows]).astype(np.float32)
    literals = np.concatenate([np.arange(1, rows.shape[1] + 1), -np.arange(1, rows.shape[1] + 1)])
    absent = literals[np.argwhere(np.triu(held.T @ held == 0))]
    with Minisat22(bootstrap_with=clauses) as solver:
        return sum(solver.solve(pair) for pair in absent.tolist())


def sampling_row(name: str, model: Path, folder: Path) -> list[object]:
    clauses = CNF(from_file=str(model)).clauses
    covering, covering_time = run("sample", model, "--strategy", "covering", "-o", folder / "covering.csv")
    rows = truth_table(model, folder / "covering.csv")
    check_valid(clauses, rows)
    _, uniform_time = run("sample", model, "--strategy", "uniform", "-n", 1000, "-o", folder / "uniform.csv")
    check_valid(clauses, truth_table(model, folder / "uniform.csv"))
    missing = missing_pairs(clauses, rows)
    return [name, rows.shape[1], covering["rows"], MODELS[name][1], missing, covering_time, uniform_time]


def count_row(model: Path) -> list[object]:
    space, seconds = run("space", model)
    count = space["configurations"]
    shown = count if count < 10**18 else f"{count:.4e}"
    return [model.name, space["options"], shown, len(space["dead"]), len(space["always_on"]), seconds]


def main() -> None:
    args = parser(__doc__).parse_args()
    models = args.data / "feature-models"
    sampled, paired = [], []
    for name, (file, _) in MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            sampled.append(sampling_row(name, models / f"{file}.cnf", Path(folder)))
    for name, (file, theirs) in PAIR_WISE.items():
        plan, seconds = run("sample", args.data / "splconqueror" / file / "FeatureModel.xml", "--strategy", "pair-wise")
        paired.append([name, plan["rows"], seconds, theirs])
    counted = [count_row(path) for path in (*sorted(models.glob("*.cnf")), *sorted(models.glob("automotive01.*")))]
    sections = [
        TIMES,
        "## Covering arrays and uniform samples",
        "The check shares no code with the sampler: it tests every row against the clauses of the file, and asks "
        "MiniSat about every pair of literals that no row holds. SamplingCA's sizes are the smallest that its authors "
        "report; it was not run here.",
        table(
            (
                "model",
                "variables",
                "`covering` rows",
                "SamplingCA",
                "valid pairs missing",
                "time",
                "1,000 `uniform` rows, time",
            ),
            sampled,
        ),
        "## Pair-wise sampling",
        "SPL Conqueror's seconds come from a separate run, and are not measured by this script.",
        table(("model", "rows", "time", "SPL Conqueror"), paired),
        "## Exact counts",
        table(("file", "options", "valid configurations", "dead", "always on", "time of `space`"), counted),
    ]
    write_report(args.out, "large_spaces", "Large constrained spaces", sections)


if __name__ == "__main__":
    main()
