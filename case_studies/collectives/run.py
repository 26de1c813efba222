"""Measure Open MPI's algorithms, select, export a rules file, and measure again under it."""

import os
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.common import hardware, influence, parser, table
from influence import read_measurements

HERE = Path(__file__).resolve().parent
INPUTS = ["collective", "ranks", "bytes"]


def measure(study: str, out: Path) -> pd.DataFrame:
    """The time of each algorithm at each input. A second call resumes."""
    plan = out.parent / f"{study}.csv"
    influence("sample", HERE / f"{study}.toml", "--strategy", "all", "-o", plan)
    influence("measure", HERE / f"{study}.toml", plan, "--out", out)
    return read_measurements(out).pivot_table(index=INPUTS, columns="algorithm", values="time", aggfunc="median")


def mean_ratio(ratios: pd.Series) -> str:
    """The geometric mean, with Student's 95% interval over the inputs."""
    logs = np.log(ratios)
    if len(logs) < 2:
        return f"{ratios.iloc[0]:.2f}"
    low, high = np.exp(stats.t.interval(0.95, len(logs) - 1, logs.mean(), logs.sem()))
    return f"{np.exp(logs.mean()):.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--work", type=Path, default=HERE / "study.influence", help="where the measurements go")
    given = arguments.parse_args()
    work = given.work.resolve()
    selector, rules = work / "selector.json", work / "openmpi.rules"

    forced = measure("study", work / "study")
    learned = influence("select", work / "study", "--choice", "algorithm", "--inputs", ",".join(INPUTS), "-o", selector)
    influence("export", selector, "--format", "openmpi", "--commutative", "-o", rules)
    os.environ["RULES_FILE"] = str(rules)
    again = measure("check", work / f"check-{zlib.crc32(rules.read_bytes()):08x}")  # other rules need other runs
    again["choice"] = influence("predict", selector, _inputs_file(again, work))["choice"]

    changed, kept = again[again["choice"] != "default"], again[again["choice"] == "default"]
    noise = np.abs(np.log(again["default"] / forced["default"])).median()
    held_out = learned["validation"]
    summary = [
        ["Default over best, first measurement", len(forced), mean_ratio(forced["default"] / forced.min(axis=1))],
        ["Default over chosen, each rank count left out", held_out["inputs"], f"{held_out['default_over_chosen']:.2f}"],
        *(
            [f"Default over rules, measured again{words}", len(rows), mean_ratio(rows["default"] / rows["rules"])]
            for words, rows in (("", again), (", where they differ", changed), (", where they are the same", kept))
            if len(rows)
        ),
    ]
    rows = [[*key, row.choice, f"{row.default:.4g}", f"{row.rules:.4g}"] for key, row in changed.iterrows()]
    sections = [
        "# Case study: choosing Open MPI's collective algorithms",
        "Broadcast and allreduce were timed under each forced algorithm. `select` learned from those times, `export` "
        "wrote a rules file, and all inputs were then measured again, with the file and without.",
        table(["Geometric mean", "inputs", "ratio (95% interval)"], summary),
        "Only the rows that were measured again can show a gain: the best of several noisy times flatters itself. "
        "Where the rules keep the default, the ratio should be 1. Each time is the median of three launches at first "
        f"and of five afterwards, and the default's two times differ by {np.expm1(noise):.0%} in the median.",
        "## Where the rules leave the default",
        table([*INPUTS, "chosen", "default, µs", "under the rules, µs"], rows),
        "## What this cannot show",
        "All ranks ran on one machine, through shared memory, and there were more ranks than cores. The times are "
        "copies and context switches: there is no network, no contention for links, and no count at which a tree "
        "beats a flat loop. The run shows that the path from measuring to Open MPI works. Its rules are of no use on "
        "another machine. [selection.md](selection.md) scores the selector on clusters.",
        f"Command: `make case-collectives`. Hardware: {hardware()}.",
    ]
    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "collectives.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    print("\n\n".join(sections[2:4]))


def _inputs_file(times: pd.DataFrame, work: Path) -> Path:
    times.index.to_frame().to_csv(work / "inputs.csv", index=False)
    return work / "inputs.csv"


if __name__ == "__main__":
    main()
