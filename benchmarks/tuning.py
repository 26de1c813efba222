"""The runs and the machine time that each tuner needs to come near the best, on fully measured systems."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import tuning_checks
from common import Trials, geometric_mean, parser, table, write_report
from tuning_peers import CAP, PEERS, run_path
from tuning_systems import VariedSystem, load_systems

HERE = Path(__file__).parent
TPE = "Optuna TPE"

# The slower a tuner, the fewer its seeds.
_PEER_SEEDS = {"random": 30, TPE: 10, "Optuna GP": 3, "SMAC": 3, "KT Bayes": 5, "KT genetic": 10}
SEEDS = {
    "ten": {"auto": 10, "bliss": 3, "gp": 3} | _PEER_SEEDS,
    "rugged": {"auto": 8} | _PEER_SEEDS,
    "varied": {"auto": 4, "random": 30, TPE: 5, "KT genetic": 10},
}

METHOD = f"""
## Method

A table is replayed: Influence's strategies through a `Study` with a budget of {CAP}, the others through their own
interfaces. As in `influence tune`, the first of Influence's runs goes to the default, which for a table is the row
nearest to each option's lowest value. A search ends at its first run that is *near the best*: within 5% of the table's
best value, or among its ten best rows. Or else it ends after {CAP} distinct runs, which it is then charged.

*Machine time* is the sum of those runs' times, over the time of the best row. Influence's runs are cut off where a
program's would be, and charged that limit. The other tuners wait for every run. A run that failed when the table was
measured costs a run and no time. Figures are means over seeds; the slower a tuner, the fewer seeds it has.

The other tuners get each one-hot group as one choice, each number as its rank, the conditions of a tree of options,
and the logarithm of the metric. Repeated and invalid picks cost them nothing, and an invalid or failed pick is answered
with the worst value so far. After 500 free picks (TPE), 150 (SMAC) or 50 (GP), such a pick moves to the nearest row
that has not been run. In the TACO tables, which hold a random part of their space, every one does.

- Optuna 5.1: `TPESampler` as it comes, and `GPSampler` with `deterministic_objective`.
- SMAC 2.4: the hyperparameter facade, with 10 starts in place of 10 for each option, and 1,000 challengers.
- Kernel Tuner (KT) 1.5, with the table's rows as its restrictions: `bayes_opt` with 10 starts in place of 20, and
  `genetic_algorithm` as it comes. A strategy that ends early starts again.

`auto` has one set of defaults for all systems. They were chosen with these tables and others of the same collection,
except those marked *left out*, so expect a smaller lead on a system that is unlike them all. With
`benchmarks/tuning-peers.txt` installed in another environment, name its Python with `--peers`.
"""


@dataclass
class Searches:
    """Those of one tuner on several systems. Each array has the shape (systems, seeds)."""

    runs: np.ndarray
    time: np.ndarray
    reached: np.ndarray


def run_peers(python: str, cache: Path, groups: dict[str, list[VariedSystem]]) -> None:
    for group, systems in groups.items():
        for system in systems:
            path, folded = cache / f"{system.stem}.table.json", system.folded()
            if path.exists() and json.loads(path.read_text()) | {"seeds": None} != folded | {"seeds": None}:
                sys.exit(f"{path} is of another table: name a new folder with --cache")
            path.write_text(json.dumps(folded | {"seeds": {k: n for k, n in SEEDS[group].items() if k in PEERS}}))
    # SMAC's choices depend on the order of Python's sets.
    settings = os.environ | {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}
    subprocess.run([python, HERE / "tuning_peers.py", cache], check=True, env=settings)


def collect(trials: Trials, cache: Path, systems: Sequence[VariedSystem], tuner: str, seeds: int) -> Searches:
    """Influence's searches are made here, and those of the peers read from the cache."""
    found = []
    for system in systems:
        if tuner in PEERS:
            paths = [run_path(cache, system.stem, tuner, seed) for seed in range(seeds)]
            values = json.loads((cache / f"{system.stem}.table.json").read_text())["values"]
            traces = [[(values[at], values[at] or 0.0) for at in json.loads(path.read_text())] for path in paths]
        else:
            place = {"system": system.name, "tuner": tuner}
            traces = [trials.result(place | {"seed": s}, partial(system.search, tuner, s)) for s in range(seeds)]
        found.append([(len(t), sum(paid for _, paid in t) / system.best, system.reached(t[-1][0])) for t in traces])
    return Searches(*np.moveaxis(np.array(found), -1, 0))


def overall(counts: np.ndarray) -> np.ndarray:
    """The geometric mean over systems of the mean over seeds, which are the last two axes."""
    return np.exp(np.log(counts.mean(axis=-1)).mean(axis=-1))


def lead(ours: np.ndarray, theirs: np.ndarray) -> str:
    """How many times less we need, with a bootstrap interval over the seeds."""
    rng = np.random.default_rng(0)
    again = [np.take_along_axis(c[None], rng.integers(c.shape[1], size=(2000, *c.shape)), 2) for c in (theirs, ours)]
    low, high = np.percentile(overall(again[0]) / overall(again[1]), [2.5, 97.5])
    return f"{overall(theirs) / overall(ours):.2f} (95% interval {low:.2f} to {high:.2f})"


def comparison(systems: Sequence[VariedSystem], spent: dict[str, np.ndarray], what: str) -> str:
    """A table of the runs or the time, and how `auto` stands to the best other tuner."""

    def cell(number: float) -> str:
        return f"{number:,.{int(number < 100)}f}"

    rows: list[list[object]] = [
        [system.label, *(cell(each[at].mean()) for each in spent.values())] for at, system in enumerate(systems)
    ]
    out = np.array([system.left_out for system in systems])
    for label, which in [("developed", ~out), ("left out", out)] * bool(out.any()) + [("all", out | ~out)]:
        rows.append([f"**{label}, geometric mean**", *(f"**{cell(overall(one[which]))}**" for one in spent.values())])
    rival = min((tuner for tuner in spent if tuner in PEERS), key=lambda peer: overall(spent[peer]))
    ratios = spent["auto"].mean(axis=1) / spent[TPE].mean(axis=1)
    return (
        f"{table([what, *spent], [*rows, ['seeds', *(each.shape[1] for each in spent.values())]])}\n\n"
        f"The best other tuner, {rival}, needs **{lead(spent['auto'], spent[rival])}** times the {what} of `auto`. "
        f"Against TPE, `auto` fares worst on {systems[ratios.argmax()].name}, with {ratios.max():.2f} times its {what}."
    )


def report(groups: dict[str, list[VariedSystem]], found: dict[str, dict[str, Searches]]) -> list[str]:
    def runs(group: str) -> str:
        return comparison(groups[group], {tuner: one.runs for tuner, one in found[group].items()}, "runs")

    def time(group: str) -> str:
        return comparison(groups[group], {tuner: one.time for tuner, one in found[group].items()}, "machine time")

    ten, varied = found["ten"], {system.program for system in groups["varied"]}
    plain = [at for at, system in enumerate(groups["ten"]) if system.program in varied]
    return [
        "How many distinct runs, and how much machine time in runs of the best configuration, until a search has come "
        "within 5% of the best or among the ten best rows.",
        "## Ten systems\n\nThe aims are 3 times fewer runs than the best other tuner, and nowhere more than TPE.",
        runs("ten"),
        time("ten"),
        f"The single Gaussian process `gp` needs {lead(ten['bliss'].runs, ten['gp'].runs)} times the runs of `bliss`. "
        "The paper on Bliss reports 1.64 against earlier tuners, on other systems.",
        "## Rugged tables\n\nSparse tensor kernels, GPU kernels, loop tiling, and a tree of solver options.",
        runs("rugged"),
        time("rugged"),
        "![Searches that have come near the best, against runs](tuning.svg)",
        "## Against the priors\n\n`auto` favours the ends of a range and powers of two. In a *moved* table, a number "
        "that is best at an end is best in the middle, with its other values on either side in turn. In a *relabelled* "
        "one, each number's values are shuffled, so that neither their order nor their divisors say anything. As "
        f"measured, these systems take `auto` {geometric_mean(ten['auto'].runs[plain].mean(axis=1)):.1f} runs.",
        runs("varied"),
    ]


def plot(groups: dict[str, list[VariedSystem]], found: dict[str, dict[str, Searches]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator

    figure = Figure(figsize=(13, 11), layout="constrained")
    steps, panels = np.arange(1, CAP + 1), figure.subplots(4, 5, sharex=True, sharey=True).flat
    shown = [(system, found[group], at) for group in ("ten", "rugged") for at, system in enumerate(groups[group])]
    for axes, (system, by_tuner, at) in zip(panels, shown, strict=False):
        for tuner in ("auto", *PEERS):
            needed = np.where(by_tuner[tuner].reached[at], by_tuner[tuner].runs[at], np.inf)
            style = {"color": "black", "linewidth": 2.2, "zorder": 3} if tuner == "auto" else {"linewidth": 1.1}
            axes.step(steps, 100 * (needed <= steps[:, None]).mean(axis=1), where="post", label=tuner, **style)
        axes.set(xscale="log", xlim=(1, CAP))
        axes.set_title(system.label, fontsize=10)
        axes.set_xticks([1, 3, 10, 30, CAP], ["1", "3", "10", "30", str(CAP)])
        axes.xaxis.set_minor_locator(NullLocator())
    figure.supxlabel("distinct runs")
    figure.supylabel("searches near the best, %")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=1 + len(PEERS), frameon=False)
    with rc_context({"svg.hashsalt": "tuning", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    arguments = parser(__doc__, resume="FILE", left_out=True, peers="tuning-peers.txt")
    given = arguments.parse_args()
    if not given.peers:
        arguments.error("the report compares with other tuners: name their Python with --peers")
    given.cache.mkdir(parents=True, exist_ok=True)
    trials = Trials(given.resume)
    groups = {
        group: [system for system in systems if not (given.developed and system.left_out)]
        for group, systems in load_systems(given.data).items()
    }
    run_peers(given.peers, given.cache, groups)
    found = {
        group: {tuner: collect(trials, given.cache, systems, tuner, seeds) for tuner, seeds in SEEDS[group].items()}
        for group, systems in groups.items()
    }
    checks = tuning_checks.sections(trials, next(system for system in groups["ten"] if system.name == "HSMGP"))
    write_report(given.out, "tuning", "Runs and machine time", [*report(groups, found), *checks, METHOD], given.flags)
    plot(groups, found, given.out / "tuning.svg")


if __name__ == "__main__":
    main()
