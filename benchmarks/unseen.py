"""The learners against tree ensembles on every public system, with those left out of development marked."""

import warnings
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from accuracy import LEARNERS, OURS
from common import Trials, geometric_mean, parser, table, write_report
from systems import MARK, System, all_systems, marked
from threadpoolctl import threadpool_limits

from influence import InfluenceWarning

SIZES = (30, 60, 120)
TESTED = 2000
TREES = [name for name in LEARNERS if name not in OURS]


def split(system: System, rows: int, draw: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to learn from, and others that hold no level or option of which those show nothing."""
    order = np.random.default_rng([rows, draw]).permutation(len(system.frame))
    known, unseen = system.frame.iloc[order[:rows]], system.frame.iloc[order[rows : rows + TESTED]]
    for name, column in known.iloc[:, :-1].items():
        if not pd.api.types.is_numeric_dtype(column) or column.dropna().isin([0, 1]).all():
            unseen = unseen[unseen[name].isin(column)]
    known = known.dropna(axis=1, how="all")
    return known, unseen[known.columns]


def trial(system: System, rows: int, draw: int) -> list[dict[str, Any]]:
    known, unseen = split(system, rows, draw)
    options = pd.concat([known, unseen]).iloc[:, :-1]
    results = []
    for name, make in LEARNERS.items():
        X = options if name in OURS else pd.get_dummies(options).astype(float).fillna(-1)
        ratios = make().fit(X[:rows], known.iloc[:, -1]).predict(X[rows:]) / unseen.iloc[:, -1].to_numpy()
        results.append({"learner": name, "error": 100 * np.abs(ratios - 1).mean(), "highest": ratios.max()})
    return results


def by_system(results: pd.DataFrame) -> pd.DataFrame:
    """Errors are averaged over draws, then divided, then averaged geometrically over the sizes."""
    system = ["program", "system"]
    draws = results.pivot_table("error", [*system, "n", "draw"], "learner", sort=False)
    means = draws.groupby([*system, "n"], sort=False).mean()
    trees = means[TREES].min(axis=1)
    ratios = {"error": means.stepwise, "stepwise": means.stepwise / trees, "blend": means.blend / trees}
    figures = pd.DataFrame(ratios).groupby(system, sort=False).agg(geometric_mean)
    highest = results.pivot_table("highest", system, "learner", aggfunc="max")
    return figures.assign(
        over_blend=figures.stepwise / figures.blend,
        worst_error=draws.stepwise.groupby(system).max(),
        worst_draw=(draws.stepwise / draws.blend).groupby(system).max(),
        highest=highest.stepwise,
        trees_highest=highest[TREES].min(axis=1),
    )


def sections(results: pd.DataFrame, draws: int) -> list[str]:
    figures = by_system(results)
    programs = figures[["stepwise", "blend"]].groupby("program", sort=False).agg(geometric_mean)
    summary = []
    for name, left_out in (("developed", False), ("left out", True)):
        part = figures[figures.index.get_level_values("program").str.endswith(MARK) == left_out]
        if len(part):
            means = geometric_mean(programs[programs.index.str.endswith(MARK) == left_out])
            numbers = (
                means.stepwise,
                geometric_mean(part.stepwise),
                means.blend,
                *part[["over_blend", "worst_draw"]].max(),
            )
            summary.append((name, len(part), *(f"{number:.2f}" for number in numbers)))
    styles = ".1f", ".2f", ".2f", ".2f", ".1f", ".2f", ".1f", ".1f"
    rows = [
        (system + MARK * program.endswith(MARK), *map(format, row, styles))
        for (program, system), row in figures.iterrows()
    ]
    return [
        f"Each learner is trained on {', '.join(map(str, SIZES))} random rows of a system, {draws} draws each, and "
        f"tested on up to {TESTED:,} others, without those that have a level that it has not seen. None is given the "
        "space. The error is the mean of |predicted - measured| / measured. *Trees* is the better of extra trees and "
        "gradient boosting for that system and size, as in [accuracy](accuracy.md). Errors are averaged over draws "
        "before they are divided, and ratios geometrically. Each workload, size and GPU is a system, and in the first "
        "mean a program counts once. No constant was chosen with the programs marked *left out*.",
        table(
            [
                *("", "systems", "stepwise over trees", "the same by system", "blend over trees"),
                *("stepwise over blend, worst system", "worst draw"),
            ],
            summary,
        ),
        "## By system",
        "*Highest* is the most that any row of any draw was predicted too high, as a factor.",
        table(
            [
                *("system", "stepwise, %", "over trees", "blend over trees", "stepwise over blend"),
                *("worst draw, %", "worst draw over blend", "highest", "highest of the trees"),
            ],
            rows,
        ),
    ]


def main() -> None:
    flags = parser(__doc__, resume="FILE", left_out=True)
    flags.add_argument("--draws", type=int, default=3, help="random draws for each system and size")
    flags.add_argument("--only", nargs="+", metavar="PROGRAM", help="these programs alone")
    args = flags.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)  # of rows beyond the range of a small draw
    trials, found = Trials(args.resume), []
    known = all_systems(args.data, args.developed).values()
    systems = [one for one in known if not args.only or one.program in args.only]
    with threadpool_limits(1):
        for draw, system, rows in product(range(args.draws), systems, SIZES):
            place = {"system": system.name, "n": rows, "draw": draw}
            results = trials.result(place, partial(trial, system, rows, draw))
            found += [place | one | {"program": marked(system.program)} for one in results]
    parts = sections(pd.DataFrame(found), args.draws)
    write_report(args.out, "unseen", "Accuracy on further systems", parts, args.flags)


if __name__ == "__main__":
    main()
