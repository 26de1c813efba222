"""How long `influence report` takes on 500 measurements, and how large the page is."""

import json
import statistics
from pathlib import Path

import numpy as np
import pandas as pd
from common import Timed, influence, parser, table, timed, work_folder, write_report

from influence.study.folder import memo

ROWS = 500
OPTIONS = 200
REPEATS = 3


def study(data: Path, work: Path, name: str) -> Path:
    """A finished study that replays random rows of a public table."""
    folder = work / f"{name}.influence"
    if not (folder / "model.json").exists():
        source = json.dumps(str((data / "tables" / f"{name}.csv").resolve()))
        (work / f"{name}.toml").write_text(f"[run]\ntable = {source}\n", encoding="utf-8")
        influence("tune", work / f"{name}.toml", "--strategy", "random", "--budget", ROWS)
    return folder


def wide_model(work: Path) -> Path:
    """Booleans of which 22 have an effect, with 10 interactions and 1% noise."""
    if not (work / "wide.json").exists():
        rng = np.random.default_rng(0)
        on = rng.integers(0, 2, (ROWS, OPTIONS))
        pairs = on[:, rng.integers(0, 30, 10)] * on[:, rng.integers(0, 30, 10)]
        values = (400 + on[:, :22] @ rng.normal(0, 14, 22) + pairs @ rng.normal(0, 25, 10)) * rng.normal(1, 0.01, ROWS)
        pd.DataFrame(on).add_prefix("option_").assign(time=values).to_csv(work / "wide.csv", index=False)
        influence("fit", work / "wide.csv", "-o", work / "wide.json")
    return work / "wide.json"


def afresh(source: Path, page: Path) -> Timed:
    """A study's folder would else answer from its cache."""
    if source.is_dir():
        (source / memo.FILE).unlink(missing_ok=True)
    return timed("report", source, "-o", page)


def figures(source: Path, page: Path) -> list[object]:
    _, *seconds = zip(*(afresh(source, page) for _ in range(REPEATS)), strict=True)
    times = (f"{statistics.median(one):.1f}" for one in seconds)
    return [*times, page.read_text(encoding="utf-8").count("<figure"), f"{page.stat().st_size / 1e6:.2f}"]


def main() -> None:
    args = parser(__doc__, resume="DIR").parse_args()
    with work_folder(args.resume) as work:
        sources = {
            "HSMGP study": study(args.data, work, "hsmgp"),
            "HIPAcc study": study(args.data, work, "hipacc"),
            f"model of {OPTIONS} synthetic options": wide_model(work),
        }
        rows = [[name, *figures(source, work / "report.html")] for name, source in sources.items()]
    method = (
        f"Each case has {ROWS} measurements; the studies replay random rows of the public tables. The time is that of "
        f"`influence report SOURCE -o report.html` as a new process, imports included, and without the folder's "
        f"cache: the median of {REPEATS} runs. The aims are 15 seconds and 3 MB."
    )
    header = ["case", "wall time (s)", "CPU time (s)", "figures", "size (MB)"]
    write_report(args.out, "report_speed", "Time and size of a report", [method, table(header, rows)])


if __name__ == "__main__":
    main()
