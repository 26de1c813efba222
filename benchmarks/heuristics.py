"""The five heuristics on three multigrid and stencil codes, beside their published results."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median

from common import Trials, influence, parser, table, write_report
from systems import DEVELOPED

SEEDS = range(10)
SYSTEMS = ("HSMGP", "DUNE", "HIPAcc")

# Grebhahn et al., 2014, on HSMGP: measurements, mean, standard deviation and median of the error, delta, rank.
PUBLISHED = {
    "feature-wise": (26, 23.4, 18.7, 19.0, 3.8, 40),
    "pair-wise": (274, 4.8, 8.6, 1.8, 31.4, 77),
    "higher-order": (1331, 60.7, 67.2, 41.5, 270.0, 312),
    "hot-spot": (2902, 8.0, 33.9, 0.0, 270.0, 55),
    "function-learning": (112, 2.5, 3.1, 1.8, 0.0, 1),
}
# Function learning as published: the share of the configurations that was measured, and the mean error.
PUBLISHED_SHARES = {"DUNE": (3.3, 14), "HIPAcc": (21.4, 4)}
KEYS = ("measurements", "mean_error_pct", "std_error_pct", "median_error_pct", "delta_pct", "rank")
HEADER = ("measurements", "mean ± s.d. of error, %", "median, %", "delta, %", "rank")

METHOD = """
Each row is one `influence evaluate TABLE --strategy NAME` with the default learner and seed. The error is relative,
over the configurations that were not measured. Delta is how much slower the predicted best is than the true best,
and rank is its place in the table. `random` gets as many measurements as function learning took.

The measurements are by Siegmund, Grebhahn, Apel and colleagues. The published figures (Grebhahn et al., 2014) are
those of SPL Conqueror with its own way of learning, so the comparison is of sampler and learner together. None of
the systems was left out of development.
"""


def evaluated(trials: Trials, path: Path, strategy: str, *flags: object) -> dict:
    place = {"system": path.stem, "strategy": strategy, "flags": flags}
    return trials.result(place, partial(influence, "evaluate", path, "--strategy", strategy, *flags))


def cells(count: int, error: float, spread: float, middle: float, delta: float, rank: int) -> list[object]:
    return [count, f"{error:.1f} ± {spread:.1f}", f"{middle:.1f}", f"{delta:.1f}", rank]


def system_section(name: str, evaluate: Callable[..., dict]) -> str:
    scores = {strategy: evaluate(strategy) for strategy in PUBLISHED}
    scores["random"] = evaluate("random", "-n", scores["function-learning"]["measurements"])
    total, rows = scores["random"]["configurations"], []
    for strategy, score in scores.items():
        rows.append([strategy, *cells(*(score[key] for key in KEYS))])
        if name == "HSMGP" and strategy in PUBLISHED:
            rows.append([f"*{strategy}, published*", *cells(*PUBLISHED[strategy])])
    parts = [f"## {name}: {total:,} configurations", table(("strategy", *HEADER), rows)]
    if name in PUBLISHED_SHARES:
        share, error = PUBLISHED_SHARES[name]
        score = evaluate("function-learning", "-n", round(share * total / 100))
        parts.append(
            f"Function learning is published at {error}% error from {share}% of this table. With that budget "
            f"({score['measurements']:,} measurements) ours has {score['mean_error_pct']:.1f}%."
        )
    else:
        parts += [targets(scores), seeds(evaluate)]
    return "\n\n".join(parts)


def targets(scores: dict[str, dict]) -> str:
    goals = [
        (name, "measurements", int(1.1 * row[0])) for name, row in PUBLISHED.items() if name != "function-learning"
    ]
    goals += [(name, "mean_error_pct", 2.0 if row[0] > 1000 else row[1]) for name, row in PUBLISHED.items()]
    goals += [("function-learning", "measurements", 112), ("function-learning", "delta_pct", 1.0)]
    rows = [
        [name, f"`{key}`", most, round(scores[name][key], 2), "yes" if scores[name][key] <= most else "**no**"]
        for name, key, most in sorted(goals, key=lambda goal: list(PUBLISHED).index(goal[0]))
    ]
    return "### Targets\n\n" + table(("strategy", "figure", "at most", "ours", "met"), rows)


def seeds(evaluate: Callable[..., dict]) -> str:
    scores = [evaluate("function-learning", "--seed", seed) for seed in SEEDS]
    counts, errors, deltas = (
        [score[key] for score in scores] for key in ("measurements", "mean_error_pct", "delta_pct")
    )
    return (
        f"Only function learning draws by chance. Over {len(SEEDS)} seeds it takes {min(counts)} to {max(counts)} "
        f"measurements. Its mean error is {mean(errors):.1f}% ({min(errors):.1f} to {max(errors):.1f}; at most 2.5 for "
        f"{sum(error <= 2.5 for error in errors)} seeds), and its median delta {median(deltas):.1f}% "
        f"({min(deltas):.1f} to {max(deltas):.1f}; at most 1 for {sum(delta <= 1 for delta in deltas)} seeds). The "
        f"true best is among its measurements for {sum(score['found_rank'] == 1 for score in scores)} seeds."
    )


def main() -> None:
    args = parser(__doc__, resume="FILE").parse_args()
    trials, paths = Trials(args.resume), {name: args.data / DEVELOPED[name] for name in SYSTEMS}
    sections = [system_section(name, partial(evaluated, trials, path)) for name, path in paths.items()]
    write_report(args.out, "heuristics", "The five heuristics against their published results", [METHOD, *sections])


if __name__ == "__main__":
    main()
