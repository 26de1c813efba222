"""Tune PETSc's solver for the largest grid with help from the small ones, and check the result by fresh runs."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import hardware, influence, parser, table
from influence import Space

HERE = Path(__file__).resolve().parent
STUDY = HERE / "study.toml"
SPACE = Space.load(STUDY)
SIZES = list(SPACE["size"].values)
OPTIONS = [name for name in SPACE.names if name != "size"]
ROUNDS = 3


def runs_in(folder: Path) -> pd.DataFrame:
    runs = pd.read_csv(folder / "measurements.csv")
    return runs.assign(solver=[describe(one) for one in SPACE.decode(SPACE.encode(runs))])


def describe(configuration: dict[str, Any]) -> str:
    return " ".join(f"{name}={configuration[name]}" for name in OPTIONS if configuration[name] is not None)


def contenders(runs: pd.DataFrame, result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The default, the winner, and each preconditioner's best at the largest size at which the study ran it."""
    found = {"default": result["default"]["configuration"], "winner": result["best"]["configuration"]}
    good = runs[runs["status"] == "ok"]
    good = good.assign(time=good.groupby(["solver", "size"])["time"].transform("median"))
    for _, best in good.sort_values(["size", "time"], ascending=[False, True]).groupby("pc").head(1).iterrows():
        if best["pc"] != found["winner"]["pc"]:
            found[f"best {best['pc']}"] = SPACE.decode(SPACE.encode(best.to_frame().T))[0]
    return {name: one for name, one in found.items() if name == "default" or one != found["default"]}


def check(solvers: dict[str, dict[str, Any]], work: Path) -> pd.DataFrame:
    """Each solver at each size: the formula's prediction, and the median of fresh runs."""
    rows = [one | {"size": size} for one in solvers.values() for size in SIZES]
    plan = work / "check.csv"
    SPACE.frame(SPACE.encode(rows)).to_csv(plan, index=False)
    folders = [work / f"check-{number}" for number in range(ROUNDS)]
    for folder in folders:
        influence("measure", STUDY, plan, "--out", folder)
    times = pd.concat(map(runs_in, folders)).groupby(["solver", "size"])["time"].median()
    index = pd.MultiIndex.from_product([solvers, SIZES])
    measured = [times[describe(row), row["size"]] for row in rows]
    predicted = influence("predict", work / "study", plan)["predicted"]
    return pd.DataFrame({"measured": measured, "predicted": predicted}, index, dtype=float)


def growth(times: pd.Series) -> str | None:
    """The power of the number of unknowns by which the time grows from the first size to the last."""
    power = np.log(times.iloc[-1] / times.iloc[0]) / np.log((SIZES[-1] / SIZES[0]) ** 2)
    return None if np.isnan(power) else f"{power:.2f}"


def milliseconds(value: float, missing: str | None = "diverged") -> str | None:
    return missing if np.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def spent(runs: pd.DataFrame) -> str:
    rows = []
    for size, part in runs.groupby("size"):
        good = part[part["status"] == "ok"].groupby("solver")["time"].median()
        ended = part.groupby("status")["solver"].nunique()
        counts = part["solver"].nunique(), ended.get("failed", 0), ended.get("stopped", 0), len(part)
        rows.append([int(size), *map(int, counts), f"{part['time'].sum() / 1000:.1f}", f"`{good.idxmin()}`"])
    return table(["size", "configurations", "diverged", "cut off", "runs", "CPU s in solves", "fastest there"], rows)


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--work", type=Path, default=HERE / "study.influence", help="where the measurements go")
    given = arguments.parse_args()
    work = given.work.resolve()
    result = influence("tune", STUDY, "--out", work / "study")
    runs = runs_in(work / "study")
    solvers = contenders(runs, result)
    times, target = check(solvers, work), SIZES[-1]
    at_target = times["measured"].xs(target, level=1)
    winner = "winner" if "winner" in solvers else "default"
    rows = [
        [
            name,
            f"`{describe(solver)}`",
            *map(milliseconds, times.loc[name, "measured"]),
            milliseconds(times.loc[(name, target), "predicted"], None),
            "yes" if ((runs["solver"] == describe(solver)) & (runs["size"] == target)).any() else "no",
            *(growth(times.loc[name, column]) for column in ("measured", "predicted")),
        ]
        for name, solver in solvers.items()
    ]
    header = ["solver", "options", *(f"{size}, ms" for size in SIZES), f"{target} by the formula"]
    header += [f"the study ran it at {target}", "growth", "growth by the formula"]
    sections = [
        "# Case study: a PETSc solver for a large grid, tuned from small ones",
        f"Anisotropic diffusion on square grids with {SIZES[0]}, {SIZES[1]} and {target} points a side. Of "
        f"{SPACE.count() // len(SIZES):,} solvers, `influence tune --target size={target}` chose "
        f"`{describe(result['best']['configuration'])}`. In fresh runs it takes {milliseconds(at_target[winner])} ms "
        f"at the target, against {milliseconds(at_target['default'])} ms for PETSc's default: "
        f"**{at_target['default'] / at_target[winner]:.1f} times faster**. All times are "
        "the CPU time of set-up and solve, on one process.",
        "## Where the study ran",
        spent(runs),
        "Runs include the repeats that settle the winner. A solve diverges if it breaks down, or has not reduced the "
        "residual by 10⁸ in 1,000 iterations. Its time, and that of starting PETSc, is not in the table. The "
        "fastest is that with the lowest median, which luck may decide; the winner is chosen in a race.",
        "## How each solver grows",
        f"Each solver was run {ROUNDS} more times at every size, after the study; the table has the medians. Growth is "
        "the power of the number of unknowns by which the time rises from the smallest grid to the largest: 1 is "
        "optimal. The best of a preconditioner is that at the largest size at which the study ran it.",
        table(header, rows),
        f"The formula's cross-validated error is {result['cv_error_pct']:.0f}%. The study favours the promising "
        "solvers, so the formula knows the growth of the others least.",
        "## What this cannot show",
        "It is one study of one problem. The best of all solvers at the target is not known, as they were not all run "
        "there. Several processes, or another operator, may favour another preconditioner.",
        f"Command: `make case-petsc`. Hardware: {hardware()}.",
    ]
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "petsc.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    print(sections[1])


if __name__ == "__main__":
    main()
