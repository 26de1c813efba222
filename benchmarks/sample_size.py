"""The error of the formula against the number of measurements, for each sampler."""

from statistics import geometric_mean

from common import Trials, parser, table, write_report
from heuristics import evaluated

SYSTEMS = ("hsmgp", "dune", "lrzip", "x264")
SIZES = (30, 60, 120)
SEEDS = range(2)
SIZED = (
    "uniform",
    "latin-hypercube",
    "sobol",
    "d-optimal",
    "distance-based",
    "distribution-aware",
    "function-learning",
)
FIXED = (
    "covering",
    "feature-wise",
    "negative-feature-wise",
    "one-factor-at-a-time",
    "plackett-burman",
    "box-behnken",
    "central-composite",
)

METHOD = f"""
Each figure is the mean relative error in % of `influence evaluate` with the default learner, on the configurations
that were not measured. On a table, `random` is the same as `uniform`. The measurements are by Siegmund, Grebhahn,
Apel, Guo and colleagues, from the repositories of DeepPerf and DaL. None was left out of development.

A figure is the geometric mean over {len(SEEDS)} seeds, so only large differences mean much.
"""


def main() -> None:
    args = parser(__doc__, resume="FILE").parse_args()
    trials = Trials(args.resume)

    def score(system: str, strategy: str, *flags: object, seeds: range = SEEDS) -> tuple[int, float]:
        path = args.data / "tables" / f"{system}.csv"
        scores = [evaluated(trials, path, strategy, "--seed", seed, *flags) for seed in seeds]
        return scores[0]["measurements"], geometric_mean(one["mean_error_pct"] for one in scores)

    errors = {(system, name, n): score(system, name, "-n", n)[1] for system in SYSTEMS for name in SIZED for n in SIZES}
    ratios = [
        [name, *(f"{geometric_mean(errors[s, name, n] / errors[s, 'uniform', n] for s in SYSTEMS):.2f}" for n in SIZES)]
        for name in SIZED
    ]
    header = ("sampler", *(f"n = {n}" for n in SIZES))
    sections = [METHOD, "## Error as a multiple of uniform's, over all systems", table(header, ratios)]
    fixed = [
        [name, *("{1:.1f} ({0:,})".format(*score(system, name, seeds=range(1))) for system in SYSTEMS)]
        for name in FIXED
    ]
    sections += ["## Samplers with a size of their own", "One seed each, with the number of rows in brackets."]
    sections.append(table(("sampler", *SYSTEMS), fixed))
    for system in SYSTEMS:
        rows = [[name, *(f"{errors[system, name, n]:.1f}" for n in SIZES)] for name in SIZED]
        sections += [f"## {system}", table(header, rows)]
    write_report(args.out, "sample_size", "Error against sample size", sections)


if __name__ == "__main__":
    main()
