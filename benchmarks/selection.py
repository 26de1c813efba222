"""How near `influence select` comes to the best algorithm on process counts that it has not seen."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import influence, parser, table, write_report


def orfeo(data: Path, work: Path) -> str:
    runs = pd.read_csv(data / "bcast_orfeo.csv")
    inputs, seen = ["mapping", "processes", "bytes"], (runs["processes"] == 2) | (runs["processes"] % 4 == 0)
    train, asked, selector = work / "train.csv", work / "asked.csv", work / "selector.json"
    runs[seen].to_csv(train, index=False)
    times = runs[~seen].pivot_table(index=inputs, columns="algorithm", values="microseconds")
    times.index.to_frame().to_csv(asked, index=False)
    influence("select", train, "--choice", "algorithm", "--inputs", ",".join(inputs), "-o", selector)
    choices = times.columns.get_indexer(influence("predict", selector, asked)["choice"])
    losses = np.log(times.div(times.min(axis=1), axis=0))
    rows = {"the selector": losses.to_numpy()[np.arange(len(times)), choices], **dict(losses.items())}
    return table(["choice", "over best"], [[name, f"{np.exp(loss.mean()):.4f}"] for name, loss in rows.items()])


def pico(data: Path, work: Path) -> str:
    runs = pd.read_csv(data / "pico_medians.csv")
    usual = runs["algorithm"].str.startswith("default")
    runs = runs[usual.groupby([runs[name] for name in ("system", "run", "test_id", "bytes")]).transform("any")]
    found = []
    for (system, collective), group in runs.groupby(["system", "collective"]):
        if (counts := group["nodes"].nunique()) > 1:
            group.to_csv(work / "group.csv", index=False)
            flags = ["--inputs", "nodes,ppn,bytes", "--within", "run,test_id", "--metric", "median_ns"]
            result = influence("select", work / "group.csv", "--choice", "algorithm", *flags)
            found.append({"name": f"{system}, {collective.lower()}", "counts": counts, **result["validation"]})
    groups = pd.DataFrame(found)
    rows = [_row(name, group) for name, group in groups.groupby("name")]
    rows += [
        _row(f"**all with {least} or more node counts**", groups[groups["counts"] >= least]) for least in (2, 3, 4)
    ]
    rows += [_row("**the odd rows**", groups[::2]), _row("**the even rows**", groups[1::2])]
    header = ["system, collective", "node counts", "inputs", "default over best", "chosen over best"]
    return table([*header, "gap closed, logs", "gap closed, ratios"], rows)


def _row(name: str, groups: pd.DataFrame) -> list[object]:
    default, chosen = (
        np.average(np.log(groups[column]), weights=groups["inputs"])
        for column in ("default_over_best", "chosen_over_best")
    )
    shares = (1 - chosen / default, 1 - np.expm1(chosen) / np.expm1(default))
    sizes = (int(groups[column].sum()) for column in ("counts", "inputs"))
    return [name, *sizes, f"{np.exp(default):.3f}", f"{np.exp(chosen):.3f}", *(f"{share:.0%}" for share in shares)]


def main() -> None:
    given = parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as work:
        sections = [
            "All ratios are geometric means over the inputs.",
            "## Broadcast on ORFEO",
            "Measured by mzampar (High_Performance_Computing_2023). The selector learns from 2 processes and the "
            "multiples of 4, and chooses for the other counts.",
            orfeo(given.data / "collectives", Path(work)),
            "## Collectives on three supercomputers",
            "Measured by HLC-Lab (pico). One selector for each system and collective, with each node count left out in "
            "turn. Times are compared within one run, where the default was measured too. The selector is not told "
            "which algorithms were run at the count left out; a choice that was not counts as the default. With D for "
            "default over best and C for chosen over best, the gap closed is 1 - ln C / ln D in logs, and "
            "1 - (C - 1) / (D - 1) in ratios. With two node counts, a selector learns from one.",
            pico(given.data / "collectives", Path(work)),
            "Both tables were looked at while the method was designed. The smoothing for a single count and the "
            "weight of a forecast's spread were chosen later, on the odd rows alone.",
        ]
    write_report(given.out, "selection", "Choosing the algorithm", sections)


if __name__ == "__main__":
    main()
