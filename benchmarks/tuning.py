"""How many runs each tuner needs to come within 5% of the optimum, on fully measured systems."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tuning_checks
from common import parser, table, write_report
from tuning_peers import CAP, PEERS, cached, run_path
from tuning_systems import System, load_systems

HERE = Path(__file__).parent
OURS = ("auto", "bliss", "gp")

Runs = dict[str, dict[str, list[list[Any]]]]  # tuner, system, seed: the values measured

METHOD = f"""
## Method

A table is replayed: Influence's strategies through a `Study` with a budget of {CAP}, the others through
their own interfaces. As in `influence tune`, the first of Influence's runs goes to the default, which for a table is
the row nearest to each option's lowest value. A search ends at its first run within 5% of the table's best value, or
after {CAP} distinct runs, which it is then charged. A run that failed when the table was measured costs a run.

The other tuners get each one-hot group as one choice, each number as its rank, and the logarithm of the metric.
Repeated and invalid picks cost them nothing, and an invalid or failed pick is answered with the worst value so far.
After 500 free picks (TPE), 150 (SMAC) or 50 (GP), such a pick moves to the nearest row that has not been run.

- Optuna 5.1: `TPESampler` as it comes, and `GPSampler` with `deterministic_objective`.
- SMAC 2.4: the hyperparameter facade, with 10 starts in place of 10 for each option, and 1,000 challengers.
- Kernel Tuner 1.5: `bayes_opt`, with 10 starts in place of 20, and the table's rows as its restrictions.

`auto` has one set of defaults for all systems. They were chosen with these ten tables, parts of them, other tables of
the same collection, and made-up functions, so expect a smaller lead on a system that is unlike them all. With
`benchmarks/tuning-peers.txt` installed in another environment, name its Python with `--peers`.
"""


def run_peers(python: str, cache: Path, systems: dict[str, System], seeds: int) -> None:
    for system in systems.values():
        path, folded = cache / f"{system.stem}.table.json", system.folded()
        if not path.exists() or json.loads(path.read_text()) != folded:
            for stale in cache.glob(f"{system.stem}.*.run.json"):
                stale.unlink()
            path.write_text(json.dumps(folded))
    # SMAC's choices depend on the order of Python's sets.
    settings = os.environ | {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}
    subprocess.run([python, HERE / "tuning_peers.py", cache, str(seeds)], check=True, env=settings)


def collect(cache: Path, systems: dict[str, System], seeds: int, made: Sequence[str]) -> Runs:
    """The searches of the tuners in `made` are made here. The others have the seeds that the cache holds in full."""
    runs: Runs = {}
    for tuner in (*OURS, *PEERS):
        finished = [
            seed
            for seed in range(seeds)
            if tuner in made or all(run_path(cache, system.stem, tuner, seed).exists() for system in systems.values())
        ]
        if not finished:
            sys.exit(f"{cache} holds no searches by {tuner}: add --peers PYTHON, and leave out --cached")
        runs[tuner] = {
            name: [cached(cache, system.stem, tuner, seed, partial(system.search, tuner, seed)) for seed in finished]
            for name, system in systems.items()
        }
    return runs


def overall(counts: np.ndarray) -> np.ndarray:
    """The geometric mean over systems of the mean over seeds, which are the last two axes."""
    return np.exp(np.log(counts.mean(axis=-1)).mean(axis=-1))


def lead(ours: np.ndarray, theirs: np.ndarray) -> str:
    """How many times fewer runs we need, with a bootstrap interval over the seeds."""
    rng = np.random.default_rng(0)
    again = [np.take_along_axis(c[None], rng.integers(c.shape[1], size=(2000, *c.shape)), 2) for c in (theirs, ours)]
    low, high = np.percentile(overall(again[0]) / overall(again[1]), [2.5, 97.5])
    return f"{overall(theirs) / overall(ours):.2f} (95% interval {low:.2f} to {high:.2f})"


def comparison(runs: Runs, systems: dict[str, System]) -> str:
    counts = {tuner: np.array([list(map(len, seeds)) for seeds in by.values()]) for tuner, by in runs.items()}
    rival = min(PEERS, key=lambda peer: overall(counts[peer]))
    ratios = counts["auto"].mean(axis=1) / counts[rival].mean(axis=1)
    rows: list[list[object]] = [
        [name, len(system.values), sum(map(system.reached, system.values.tolist()))]
        + [f"{each[at].mean():.1f}" for each in counts.values()]
        + [f"{ratios[at]:.2f}"]
        for at, (name, system) in enumerate(systems.items())
    ]
    seeds = counts["auto"].shape[1]
    fewer = "".join(f"; {tuner}: {each.shape[1]}" for tuner, each in counts.items() if each.shape[1] < seeds)
    means = [f"**{overall(each):.1f}**" for each in counts.values()]
    rows.append(["geometric mean", None, None, *means, f"**{np.exp(np.log(ratios).mean()):.2f}**"])
    return "\n\n".join(
        [
            f"Mean distinct runs to come within 5% of the optimum, over {seeds} seeds{fewer}.",
            table(["system", "rows", "within 5%", *counts, f"auto / {rival}"], rows),
            f"The best other tuner is {rival}. It needs **{lead(counts['auto'], counts[rival])}** times the runs of "
            f"`auto`; the aim is 3. `auto` fares worst on {list(systems)[ratios.argmax()]}, with {ratios.max():.2f} "
            "times that tuner's runs; the aim is at most 1.2.",
            f"The single Gaussian process `gp` needs {lead(counts['bliss'], counts['gp'])} times the runs of `bliss`. "
            "The paper on Bliss reports 1.64 against earlier tuners, on other systems.",
            "![Searches that have come within 5% of the optimum, against runs](tuning.svg)",
        ]
    )


def plot(runs: Runs, systems: dict[str, System], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator

    figure = Figure(figsize=(13, 6), layout="constrained")
    steps = np.arange(1, CAP + 1)
    for axes, (name, system) in zip(figure.subplots(2, 5, sharex=True, sharey=True).flat, systems.items(), strict=True):
        for tuner, by_system in runs.items():
            needed = np.array([len(values) if system.reached(values[-1]) else np.inf for values in by_system[name]])
            style = {"color": "black", "linewidth": 2.2, "zorder": 3} if tuner == "auto" else {"linewidth": 1.1}
            axes.step(steps, 100 * (needed <= steps[:, None]).mean(axis=1), where="post", label=tuner, **style)
        axes.set(title=name, xscale="log", xlim=(1, CAP))
        axes.set_xticks([1, 3, 10, 30, CAP], ["1", "3", "10", "30", str(CAP)])
        axes.xaxis.set_minor_locator(NullLocator())
    figure.supxlabel("distinct runs")
    figure.supylabel("searches within 5% of the optimum, %")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(runs), frameon=False)
    with rc_context({"svg.hashsalt": "tuning", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--peers", metavar="PYTHON", help="a Python that has the peers; without it, their cached searches"
    )
    arguments.add_argument("--seeds", type=int, default=10)
    arguments.add_argument("--cache", type=Path, default=Path("build/tuning"), help="where finished searches are kept")
    arguments.add_argument("--resume", action="store_true", help="keep Influence's finished searches, too")
    arguments.add_argument("--cached", action="store_true", help="compare only the searches that are finished")
    given = arguments.parse_args()
    given.cache.mkdir(parents=True, exist_ok=True)
    for path in [] if given.resume or given.cached else list(given.cache.glob("*.run.json")):
        if path.name.split(".")[1] not in PEERS:
            path.unlink()
    systems = load_systems(given.data)
    if given.peers:
        run_peers(given.peers, given.cache, systems, given.seeds)
    runs = collect(given.cache, systems, given.seeds, () if given.cached else OURS)
    sections = [comparison(runs, systems), *tuning_checks.sections(given.data, given.cache, systems, given.seeds)]
    write_report(given.out, "tuning", "Runs to the optimum", [*sections, METHOD], "--data DIR --peers PYTHON")
    plot(runs, systems, given.out / "tuning.svg")


if __name__ == "__main__":
    main()
