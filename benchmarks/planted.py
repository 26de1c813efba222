"""How well the stepwise learner recovers formulas that were planted in made-up measurements."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from common import Trials, parser, table, write_report
from threadpoolctl import threadpool_limits

from influence import InfluenceRegressor

FORMULAS = 20
# The design, its options, its rows (a pair-wise design fixes its own) and the noise.
CASES = [
    ("random", 30, 300, 0.02),
    ("random", 30, 300, 0.0),
    ("pair-wise", 10, None, 0.0),
    ("pair-wise", 10, None, 0.02),
]


def design(name: str, options: int, rows: int | None, rng: np.random.Generator) -> np.ndarray:
    if name == "random":
        return rng.random((rows, options)) < 0.5
    chosen = [on for size in range(3) for on in itertools.combinations(range(options), size)]
    return np.array([[column in on for column in range(options)] for on in chosen])


def planted(options: int, highest: int, rng: np.random.Generator) -> dict[frozenset[int], float]:
    """Half of the formulas keep to eight options, so that their terms overlap."""
    pool = min(options, 8) if rng.random() < 0.5 else options
    orders = [1] * rng.integers(2, 7) + [2] * rng.integers(1, 5) + [highest] * rng.integers(0, 3)
    return {
        frozenset(rng.choice(pool, order, replace=False).tolist()): rng.uniform(30, 300) * rng.choice([-1, 1])
        for order in orders
    }


def trials(name: str, options: int, rows: int | None, noise: float) -> Iterator[tuple[int, int, int, bool]]:
    """For each formula: its terms, those found, those reported, and whether it came back whole and alone."""
    for seed in range(FORMULAS):
        rng = np.random.default_rng([seed, options])
        X, truth = design(name, options, rows, rng), planted(options, 3 if name == "random" else 2, rng)
        y = sum(weight * X[:, list(term)].all(axis=1) for term, weight in truth.items())
        y = (y + max(800, 200 - y.min())) * rng.normal(1, noise, len(y))
        model = InfluenceRegressor().fit(pd.DataFrame(X).add_prefix("o"), y)
        reported = [frozenset(block.column for block in term.blocks) for term in model.formula_.terms]
        found = len(truth.keys() & set(reported))
        yield len(truth), found, len(reported), found == len(truth) == len(reported)


def main() -> None:
    args = parser(__doc__, data=False, resume="FILE").parse_args()
    kept, lines = Trials(args.resume), []
    with threadpool_limits(1):
        for case in CASES:
            name, options, rows, noise = case
            results = kept.result({"case": case}, partial(list, trials(*case)))
            true, found, reported, whole = np.sum(results, axis=0).tolist()
            rates = f"{found / true:.1%} of {true}", f"{1 - found / reported:.1%} of {reported}"
            size = rows or 1 + options * (options + 1) // 2
            lines.append((name, options, size, f"{noise:.0%}", *rates, f"{whole} of {FORMULAS}"))
    method = (
        f"Each line is {FORMULAS} random formulas over boolean options: a base of at least 800, two to six single "
        "options, one to four pairs and up to two triples (pairs, for a pair-wise design), with weights of 30 to 300 "
        "of either sign. The noise is normal and relative. A term is found if a reported term has just its options."
    )
    header = [
        "design",
        "options",
        "rows",
        "noise",
        "true terms found",
        "reported terms false",
        "formulas with no fault",
    ]
    write_report(args.out, "planted", "Recovery of planted formulas", [method, table(header, lines)], flags="")


if __name__ == "__main__":
    main()
