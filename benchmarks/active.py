"""The formula after the sampler `active` and after a search, against random rows, and whether its error is true."""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import Trials, error_pct, geometric_mean, parser, table, write_report
from systems import MARK, System, all_systems, marked
from threadpoolctl import threadpool_limits

from influence import AutoStrategy, InfluenceWarning, Study
from influence.core import Metric
from influence.model import fit_model
from influence.search import Problem
from influence.study.search import Search
from influence.trials import Result, Trial

BUDGET, LEVEL = 60, 0.9
METRIC = Metric("time", "min")
RANDOM_DRAWS = 2  # for each seed: they cost little, and every ratio rests on them

METHOD = f"""
## Method

Each table is replayed with a budget of {BUDGET}. `tune` is a `Study` with its defaults, the default and the
verification included. `active` and `random` have the whole budget, as in `influence evaluate`. A run that failed when
the table was measured costs a run. The error is the mean of |predicted - measured| / measured over every row that has a
value, by the default learner with the table's space. Errors are averaged over seeds before they are divided, and a
program's inputs before the programs. No constant was chosen with the programs marked *left out*.
"""


def sampled(system: System, strategy: str, seed: int) -> list[dict[str, Any]]:
    search, history = Search(Problem(system.space, (METRIC,), budget=BUDGET, seed=seed), strategy, check=False), []
    while len(history) < BUDGET and (asked := search.propose(history)):
        value = system.value(asked.configuration)
        run = (
            Trial(asked.configuration, "failed") if value is None else Trial(asked.configuration, "ok", {"time": value})
        )
        history.append(Result(asked.configuration, (run,)))
    return [seen.configuration for seen in history]


def tuned(system: System, strategy: str | AutoStrategy, seed: int) -> list[dict[str, Any]]:
    study, asked = Study(system.space, strategy, BUDGET, seed), {}
    for configuration in iter(study.ask, None):
        asked[system.space.key(configuration)] = configuration
        if len(asked) == BUDGET:  # only repeats would follow
            break
        study.tell(configuration, system.value(configuration), seconds=0)
    return list(asked.values())


def trial(system: System, way: str, seed: int) -> dict[str, float]:
    if way in ("random", "active"):
        runs = sampled(system, way, seed)
    else:
        runs = tuned(system, "auto" if way == "tune" else AutoStrategy(formula_share=0), seed)
    values, space = list(map(system.value, runs)), system.space
    repeats, status = [[v] * (v is not None) for v in values], ["failed" if v is None else "ok" for v in values]
    model = fit_model(space, space.encode(runs), repeats, METRIC, status=status, seed=seed)
    known = system.values > 0
    matrix, truth = space.encode(system.frame)[known], system.values[known]
    result = {
        "error": error_pct(model.predict_codes(matrix), truth),
        "winner": min(value for value in values if value is not None) / system.best,
    }
    if way in ("active", "tune"):
        low, high = model.interval_codes(matrix, LEVEL)
        result |= {"printed": model.cv_error_pct_, "coverage": 100 * float(np.mean((low <= truth) & (truth <= high)))}
    return result


def chosen(args: argparse.Namespace) -> list[System]:
    programs: dict[str, list[System]] = {}
    for system in all_systems(args.data, args.developed).values():
        if not args.only or system.program in args.only:
            programs.setdefault(system.program, []).append(system)
    return [system for inputs in programs.values() for system in inputs[: args.inputs]]


def run(args: argparse.Namespace) -> pd.DataFrame:
    draws = {"random": RANDOM_DRAWS * args.seeds, "active": args.seeds, "tune": args.seeds}
    trials, found = Trials(args.resume), []
    for system in chosen(args):
        for way, seeds in (draws | {"no share": args.seeds * args.ablate}).items():
            for seed in range(seeds):
                place = {"system": system.name, "way": way, "seed": seed}
                result = place | trials.result(place, partial(trial, system, way, seed))
                found.append(result | {"program": marked(system.program)})
    return pd.DataFrame(found)


def by_program(results: pd.DataFrame, way: str) -> pd.DataFrame:
    def means(name: str) -> pd.DataFrame:
        return results[results.way == name].groupby(["program", "system"], sort=False).mean(numeric_only=True)

    own = means(way)
    own = own.assign(random=means("random").error, honesty=own.error / own.printed)
    return own.assign(ratio=own.error / own.random).groupby("program", sort=False).agg(geometric_mean)


def section(results: pd.DataFrame, way: str) -> str:
    columns = {
        "random": ("random, %", ".1f"),
        "error": (f"{way}, %", ".1f"),
        "ratio": ("over random", ".2f"),
        "printed": ("printed error, %", ".1f"),
        "honesty": ("true over printed", ".2f"),
        "coverage": (f"inside the {LEVEL:.0%} interval, %", ".0f"),
        "winner": ("best run over optimum", ".2f"),
    }
    figures = by_program(results, way).dropna(axis=1, how="all")
    columns = {key: column for key, column in columns.items() if key in figures}
    left_out = figures.index.str.endswith(MARK)
    summaries = {
        f"**{name}, geometric mean**": geometric_mean(part)
        for name, part in (("developed", figures[~left_out]), ("left out", figures[left_out]))
        if len(part)
    }
    summaries["**worst**"] = figures.max().where(figures.columns != "coverage", figures.min())
    rows = [
        (name, *(format(row[key], style) for key, (_, style) in columns.items()))
        for name, row in (*figures.iterrows(), *summaries.items())
    ]
    return table(["program", *(title for title, _ in columns.values())], rows)


def main() -> None:
    flags = parser(__doc__, resume="FILE", left_out=True)
    flags.add_argument("--seeds", type=int, default=5)
    flags.add_argument("--inputs", type=int, default=1, help="how many inputs of each program")
    flags.add_argument("--only", nargs="+", metavar="PROGRAM", help="only these programs")
    flags.add_argument("--ablate", action="store_true", help="also search without a share for the formula")
    args = flags.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)
    with threadpool_limits(1):
        results = run(args)
    sections = [
        f"The formula's error over a whole table after {BUDGET} runs, over {args.seeds} seeds "
        f"({RANDOM_DRAWS * args.seeds} for random rows).",
        "## The sampler `active`",
        "The aim is 0.75 of random's error in the geometric mean, and at most 1.1 on any program.",
        section(results, "active"),
        "## After a search",
        "The aim is 0.9 of random's error; and on every program, a true error of at most 1.3 times the printed one and "
        "82% of the rows inside the interval.",
        section(results, "tune"),
    ]
    if args.ablate:
        sections += ["With `formula_share=0`, the formula gets runs only once the search expects no gain."]
        sections += [section(results, "no share")]
    write_report(args.out, "active", "Runs that teach the formula", [*sections, METHOD], args.flags)


if __name__ == "__main__":
    main()
