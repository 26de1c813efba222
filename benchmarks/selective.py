"""What selective execution saves and what it costs in accuracy, on the factorization case study.

--json prints the figures at the default tolerance, as medians of five sweeps.
Without it, tolerance and policy are varied too, for the report.
"""

import csv
import itertools
import json
import math
import os
import random
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import tomli_w
from common import influence, parser, table, write_report

from influence import selective

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # before NumPy loads
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each run would compile NumPy and SciPy, as no installed one does

CASE_STUDY = Path(__file__).resolve().parent.parent / "case_studies" / "factorization"
ALGORITHMS, VARIANTS = ("cholesky", "qr"), ("right", "left")
TILES = (128, 192, 384)
SWEEPS = 5
TRIAL_SIZE, FULL_SWEEPS_SECONDS = 3072, 190  # the selective sweeps and the curves take the rest of five minutes
CURVE_SIZE, CURVE_TILES = 3072, (96, 192)
POLICIES = ("conditional", "local", "online", "apriori")
TOLERANCES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


class Factorization(NamedTuple):
    algorithm: str
    variant: str
    tile: int


@dataclass
class Sweep:
    """The wall time of everything that a sweep did, and the time that it found for each configuration."""

    wall: float = 0.0
    times: dict[Factorization, float] = field(default_factory=dict)


def interleave(
    tiles: tuple[int, ...], ways: Mapping[Hashable, Callable[[Factorization], float]]
) -> dict[Hashable, Sweep]:
    """Take each configuration in every way before going to the next, in a shuffled order."""
    sweeps = {name: Sweep() for name in ways}
    shuffled = random.Random(0)
    cases = [Factorization(*values) for values in itertools.product(ALGORITHMS, VARIANTS, tiles)]
    for case in shuffled.sample(cases, len(cases)):
        print(*case, file=sys.stderr)
        for name in shuffled.sample(list(ways), len(ways)):
            start = time.perf_counter()
            sweeps[name].times[case] = ways[name](case)
            sweeps[name].wall += time.perf_counter() - start
    return sweeps


def gap_pct(found: Sweep, full: Sweep) -> float:
    return 100 * mean(abs(found.times[case] / seconds - 1) for case, seconds in full.times.items())


def regret_pct(chooser: Sweep, *judges: Sweep) -> float:
    """How much slower the chosen configuration is than the best, as a mean over the algorithms."""
    regrets = []
    for algorithm in ALGORITHMS:
        cases = [case for case in chooser.times if case.algorithm == algorithm]
        truth = {case: mean(judge.times[case] for judge in judges) for case in cases}
        regrets.append(truth[min(cases, key=chooser.times.__getitem__)] / min(truth.values()) - 1)
    return 100 * mean(regrets)


def score(estimates: Sweep, first: Sweep, second: Sweep) -> dict[str, float]:
    """Error and noise both compare single runs, so an estimate as good as a full run has error equal to noise."""
    return {
        "speedup": mean([first.wall, second.wall]) / estimates.wall,
        "error_pct": mean([gap_pct(estimates, first), gap_pct(estimates, second)]),
        "bias_pct": 100 * mean(2 * estimates.times[c] / (first.times[c] + second.times[c]) - 1 for c in first.times),
        "noise_pct": mean([gap_pct(first, second), gap_pct(second, first)]),
        "regret_pct": regret_pct(estimates, first, second),
        "full_regret_pct": mean([regret_pct(first, second), regret_pct(second, first)]),
    }


def through_measure(folder: Path, size: int, skipping: bool) -> Callable[[Factorization], float]:
    """Each run is an `influence measure` of the case study: a new process, a journal entry and a profile update."""
    study = tomllib.loads((CASE_STUDY / "study.toml").read_text())
    study["options"]["size"] = {"values": [size], "role": "input"}
    study["run"]["command"] = study["run"]["command"].replace("factorize.py", f"'{CASE_STUDY / 'factorize.py'}'")
    study["run"]["reference_every"] = 0
    if not skipping:
        del study["run"]["selective"]
    folder.mkdir()
    (folder / "study.toml").write_text(tomli_w.dumps(study))

    def run(case: Factorization) -> float:
        row = [*case, 32 if case.algorithm == "qr" else "", size]
        (folder / "plan.csv").write_text(f"algorithm,variant,tile,inner,size\n{','.join(map(str, row))}\n")
        influence("measure", folder / "study.toml", folder / "plan.csv", "--out", folder / "out")
        *_, last = csv.DictReader((folder / "out" / "measurements.csv").read_text(encoding="utf-8-sig").splitlines())
        return float(last["time"])

    return run


def largest_size() -> int:
    """The most rows at which the benchmark ends in five minutes here. The trial also imports Influence, once."""
    with tempfile.TemporaryDirectory() as scratch:
        trial = through_measure(Path(scratch, "trial"), TRIAL_SIZE, False)
        one_variant = sum(trial(Factorization(algorithm, "left", tile)) for algorithm in ALGORITHMS for tile in TILES)
    seconds = 2 * len(VARIANTS) * one_variant
    step = 2 * math.lcm(*TILES)
    return step * max(1, int(TRIAL_SIZE * (FULL_SWEEPS_SECONDS / seconds) ** (1 / 3) / step))


def default_sweeps(size: int) -> dict[Hashable, Sweep]:
    with tempfile.TemporaryDirectory() as scratch:
        skipping = {"first": False, "second": False, **dict.fromkeys(range(SWEEPS), True)}
        ways = {name: through_measure(Path(scratch, str(name)), size, skips) for name, skips in skipping.items()}
        return interleave(TILES, ways)


def curves() -> dict[tuple[str, float], dict[str, float]]:
    """Every policy and tolerance, in this process."""
    sys.path.insert(0, str(CASE_STUDY))
    from factorize import factorize

    def full(case: Factorization) -> float:
        return factorize(case.algorithm, case.variant, CURVE_SIZE, case.tile)[0]

    def skipping(policy: str, tolerance: float, case: Factorization) -> float:
        with selective.tuning(tolerance, policy=policy, profile=Path(scratch, f"{policy}-{tolerance}.json")):
            return full(case)

    rules = list(itertools.product(POLICIES, TOLERANCES))
    with tempfile.TemporaryDirectory() as scratch:
        ways = {"first": full, "second": full, **{rule: partial(skipping, *rule) for rule in rules}}
        sweeps = interleave(CURVE_TILES, ways)
    return {rule: score(sweeps[rule], sweeps["first"], sweeps["second"]) for rule in rules}


def skipped_call_us() -> float:
    """CPU time of a call to an empty kernel with three array arguments, nearly all of whose calls are skipped."""
    import numpy as np

    empty = selective.kernel(stand_in=lambda a, b, c: c)(lambda a, b, c: c)
    a, b, c = np.zeros((3, 64, 64))
    costs = []
    for _ in range(9):
        with selective.tuning(1) as estimate:
            start = time.process_time()
            for _ in range(20_000):
                empty(a, b, c)
            seconds = time.process_time() - start
        costs.append(1e6 * seconds / estimate.skipped)  # the few calls that ran are charged to the skipped ones
    return median(costs)


def plot(scores: Mapping[tuple[str, float], Mapping[str, float]], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    speedup, error = figure.subplots(1, 2, sharex=True)
    styles = zip(POLICIES, "osD^", ("#D55E00", "#009E73", "#0072B2", "#CC79A7"), strict=True)
    for policy, marker, colour in styles:
        for axes, name in ((speedup, "speedup"), (error, "error_pct")):
            values = [scores[policy, tolerance][name] for tolerance in TOLERANCES]
            axes.plot(TOLERANCES, values, marker=marker, color=colour, label=policy)
    error.axhline(next(iter(scores.values()))["noise_pct"], color="0.4", linestyle="--", label="two full sweeps")
    for axes, label in ((speedup, "speed-up of the sweep"), (error, "mean error against full runs, %")):
        axes.set(xscale="log", xlabel="tolerance", ylabel=label, ylim=(0, None))
        axes.set_xticks(TOLERANCES, [f"{tolerance:g}" for tolerance in TOLERANCES])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*error.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "selective"}):
        figure.savefig(path, metadata={"Date": None})


def default_section(sweeps: Mapping[Hashable, Sweep], each: list[dict[str, float]], figures: dict[str, float]) -> str:
    meanings = [
        ("speedup", "wall time of a full sweep over that of the selective one"),
        ("error_pct", "mean error of an estimate against a full run"),
        ("noise_pct", "the same between the two full sweeps"),
        ("bias_pct", "mean error with its sign: above 0, the estimates are too slow"),
        ("regret_pct", "full time of the chosen configuration over the best, for each algorithm, averaged"),
        ("full_regret_pct", "the same when one full sweep chooses and the other judges"),
        ("skipped_call_us", "CPU microseconds of a skipped call with three arrays, stand-in included"),
    ]

    def spread(name: str) -> str:
        values = sorted(one[name] for one in each if name in one)
        return f"{values[0]:.1f} to {values[-1]:.1f}" if len(set(values)) > 1 else ""

    summary = [[f"`{name}`", f"{figures[name]:.1f}", spread(name), text] for name, text in meanings]
    order = list(sweeps.values())
    header = ["algorithm", "variant", "tile", "full, s", "full again, s", *(f"estimate {n + 1}" for n in range(SWEEPS))]
    rows = [[*case, *(f"{sweep.times[case]:.2f}" for sweep in order)] for case in sorted(order[0].times)]
    rows.append(["wall time of the sweep", "", "", *(f"{sweep.wall:.1f}" for sweep in order)])
    return f"""
## At the default tolerance

{len(rows) - 1} configurations of the [factorization case study](../case_studies/factorization/README.md), on
{figures["rows"]:,} rows with one thread, are swept twice in full and {SWEEPS} times selectively (tolerance 0.05,
policy `online`, each starting with no profile). A configuration's runs follow each other in a shuffled order. Each is
an `influence measure`, so wall time includes starting Python, making the matrix, the journal and the profile. Full
runs also check their residual. The number of rows is the largest that fits the benchmark into five minutes: start-up
costs the same at any size, so shorter runs gain less and longer ones more.

{table(["figure", "median", "range of the sweeps", "meaning"], summary)}

{table(header, rows)}
"""


def curve_section(scores: Mapping[tuple[str, float], Mapping[str, float]]) -> str:
    tiles, noise = " and ".join(map(str, CURVE_TILES)), next(iter(scores.values()))["noise_pct"]
    rows = [
        [tolerance, *("{speedup:.1f}×, {error_pct:.1f}%".format(**scores[policy, tolerance]) for policy in POLICIES)]
        for tolerance in TOLERANCES
    ]
    return f"""
## Against tolerance, for each policy

![Speed-up and error against tolerance for each policy](selective.svg)

A smaller sweep ({CURVE_SIZE:,} rows, tiles of {tiles}) inside one process, so no start-up is counted. Each cell is
the speed-up and the error of one sweep; two full sweeps differed by {noise:.1f}%. In one process `local` and `online`
are the same rule, so the gap between them shows how much is chance.

{table(["tolerance", *POLICIES], rows)}
"""


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--json", action="store_true", help="print the default tolerance's figures, and stop")
    arguments.add_argument("--rows", type=int, help="a multiple of 768; by default, what fits into five minutes")
    options = arguments.parse_args()
    size = options.rows or largest_size()
    sweeps = default_sweeps(size)
    each = [score(sweeps[number], sweeps["first"], sweeps["second"]) for number in range(SWEEPS)]
    figures = {name: median(one[name] for one in each) for name in each[0]}
    figures |= {"skipped_call_us": skipped_call_us(), "configurations": len(sweeps["first"].times), "rows": size}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))
    if not options.json:
        scores = curves()
        plot(scores, options.out / "selective.svg")
        sections = [default_section(sweeps, each, figures), curve_section(scores)]
        write_report(options.out, "selective", "Selective execution", sections, options.flags)


if __name__ == "__main__":
    main()
