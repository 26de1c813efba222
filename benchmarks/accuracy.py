"""The learners' error on unseen configurations against the best published one, and how often intervals hold."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import Trials, error_pct, geometric_mean, parser, table, write_report
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from threadpoolctl import threadpool_limits

from influence import InfluenceRegressor, InfluenceWarning

OURS = ("stepwise", "blend")
LEVEL = 0.9
LARGE = 300  # rows, above which trials are slow and vary little


def on_logarithms(regressor: Any) -> TransformedTargetRegressor:
    return TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp, check_inverse=False)


LEARNERS: dict[str, Callable[[], Any]] = {
    "stepwise": lambda: InfluenceRegressor("stepwise"),
    "blend": lambda: InfluenceRegressor("blend"),
    "extra trees": lambda: on_logarithms(ExtraTreesRegressor(100, random_state=0)),
    "boosting": lambda: on_logarithms(
        GradientBoostingRegressor(n_estimators=200, max_depth=4, subsample=0.8, random_state=0)
    ),
}


def trial(frame: pd.DataFrame, rows: int, draw: int, with_intervals: bool) -> list[dict[str, Any]]:
    """Every learner on one random draw, tested on all the other rows. None of them sees those rows or the space."""
    order = np.random.default_rng([rows, draw]).permutation(len(frame))
    known, unseen = frame.iloc[order[:rows]], frame.iloc[order[rows:]]
    configurations, measured = unseen.iloc[:, :-1], unseen.iloc[:, -1].to_numpy()
    results = []
    for name, make in LEARNERS.items():
        start = time.process_time()
        model = make().fit(known.iloc[:, :-1], known.iloc[:, -1])
        result = {"learner": name, "seconds": time.process_time() - start, "coverage": np.nan}
        result["error"] = error_pct(model.predict(configurations), measured)
        if name in OURS:
            result["terms"] = len(model.formula_.groups()) if name == "stepwise" else np.nan
        if name in OURS and with_intervals:
            low, high = model.predict_interval(configurations, LEVEL)
            result["coverage"] = 100 * np.mean((low <= measured) & (measured <= high))
        results.append(result)
    return results


def run(args: argparse.Namespace, published: pd.DataFrame) -> pd.DataFrame:
    trials, found = Trials(args.resume), []
    for system, sizes in published.groupby("system", sort=False):
        frame = pd.read_csv(args.data / "tables" / f"{system}.csv")
        for rank, rows in enumerate(sorted(sizes.n)):
            for draw in range(args.draws if rows <= LARGE else args.large_draws or args.draws):
                place = {"system": system, "n": rows, "draw": draw}
                intervals = rank < 2 and rows <= LARGE and draw < args.interval_draws
                found += [place | one for one in trials.result(place, partial(trial, frame, rows, draw, intervals))]
    return pd.DataFrame(found)


def error_sections(results: pd.DataFrame, published: pd.DataFrame) -> list[str]:
    best = published.set_index(["system", "n"]).best
    errors = results.pivot_table("error", ["system", "n"], "learner").loc[best.index, list(LEARNERS)]
    ratios, seconds = errors.div(best, axis=0), results.groupby("learner").seconds.mean()
    terms = results.groupby(["system", "n"]).terms.mean()
    counts = results.groupby("n").draw.max() + 1
    small, large = counts[counts.index <= LARGE].min(), counts[counts.index > LARGE].min()
    draws = f"{small} draws a row" + (f" ({large} where n is above {LARGE})" if large != small else "")
    summary = [
        (
            name,
            f"{geometric_mean(ratios[name]):.3f}",
            f"{(ratios[name] < 1).sum()} of {len(best)}",
            f"{seconds[name]:.1f}",
        )
        for name in LEARNERS
    ]
    by_system = np.exp(np.log(ratios).groupby("system", sort=False).mean())
    rows = [
        (*key, f"{best[key]:.2f}", *(f"{error:.2f}" for error in errors.loc[key]), f"{terms[key]:.0f}")
        for key in best.index
    ]
    return [
        f"Each learner is trained on n random rows of a public table and tested on all the others, with its defaults, "
        f"{draws}. The error is the mean of |predicted - measured| / measured, in %. *Published* is "
        "the lowest error reported for DeepPerf, HINNPerf or DaL, over 30 draws of their own. Extra trees (100) and "
        "gradient boosting (200 trees of depth 4) are scikit-learn's, fitted to the logarithm, on the same draws.",
        "The learners' defaults were developed on these tables and on others; [unseen](unseen.md) has systems that "
        "were left out. Both learners read the numbers in names such as `bs_64x2` and `PS16K`, which "
        "the trees and the published models do not. That accounts for much of the lead on hipacc and bdbc.",
        table(["learner", "error over published, geometric mean", "rows won", "CPU seconds a fit, mean"], summary),
        "## Error over published, by system",
        table(["system", *LEARNERS], [(name, *(f"{x:.2f}" for x in row)) for name, row in by_system.iterrows()]),
        "## Error in %, by row",
        table(["system", "n", "published", *LEARNERS, "stepwise terms"], rows),
    ]


def coverage_sections(results: pd.DataFrame, draws: int) -> list[str]:
    coverage = results.dropna(subset="coverage").pivot_table("coverage", "system", "learner", sort=False)[list(OURS)]
    rows = [*coverage.iterrows(), ("**mean**", coverage.mean()), ("**lowest**", coverage.min())]
    return [
        "## Intervals",
        f"The % of unseen rows inside the {LEVEL:.0%} interval, at each system's two smallest n up to {LARGE}, "
        f"over {draws} draws.",
        table(["system", *OURS], [(name, *(f"{x:.1f}" for x in row)) for name, row in rows]),
    ]


def main() -> None:
    flags = parser(__doc__, resume="FILE")
    flags.add_argument("--draws", type=int, default=5, help="random draws for each row")
    flags.add_argument("--large-draws", type=int, help=f"another number of draws where n is above {LARGE}")
    flags.add_argument("--interval-draws", type=int, default=2, help="how many of them also test the intervals")
    args = flags.parse_args()
    published = pd.read_csv(args.data / "published.csv")
    # A small draw leaves some switch at one value, and testing on all other rows then extrapolates.
    warnings.simplefilter("ignore", InfluenceWarning)
    with threadpool_limits(1):
        results = run(args, published)
    sections = error_sections(results, published)
    sections[3:3] = coverage_sections(results, min(args.interval_draws, args.draws))
    write_report(args.out, "accuracy", "Accuracy on unseen configurations", sections, args.flags)


if __name__ == "__main__":
    main()
