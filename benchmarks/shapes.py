"""Shapes that real codes have: plateaus, a power of the size for each solver, and choices of many levels."""

import argparse
import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import Trials, error_pct, parser, table, write_report
from threadpoolctl import threadpool_limits

from influence import InfluenceRegressor, InfluenceWarning, Space

Row = list[Any]
LEVEL = 0.9
PROCESSES, SIZES = [2**power for power in range(1, 9)], [100 * 2**power for power in range(6)]
# Each is a function of p and n, and of a knot that is drawn anew each time.
BENDS: dict[str, Callable[..., Any]] = {
    "two change points, then flat": lambda p, n, c: (
        5 + n * (0.01 + 0.03 * (n >= 800)) + 0.5 * np.minimum(p, c) * (p >= 32)
    ),
    "rising, then flat": lambda p, n, c: 10 + n / 100 + np.minimum(p, c),
    "flat, then rising": lambda p, n, c: 20 + n / 100 + np.maximum(p - c, 0) / 2,
    "speed-up until the cores run out": lambda p, n, c: 2 + n / np.minimum(p, c),
    "a power law, then flat": lambda p, n, c: n**1.3 / np.minimum(p, c) ** 0.7,
    "flat, rising, flat": lambda p, n, c: 20 + n / 100 + np.clip(p, c / 6, c),
    "no change point": lambda p, n, c: 5 + n / p + np.log2(p),
}
# The levels of each choice, the rows, and how the tables act.
TABLES = [
    ((12,), 1500, "added"),
    ((50,), 1500, "added"),
    ((50,), 1500, "multiplied"),
    ((50,), 1500, "times a number"),
    ((50,), 1500, "added, and only three levels differ"),
    ((50,), 200, "added"),
    ((50, 30), 1500, "added"),
    ((200,), 1500, "added"),
    ((200,), 600, "multiplied"),
]


def grid(**values: Any) -> pd.DataFrame:
    return pd.DataFrame(itertools.product(*values.values()), columns=list(values))


def plateaus(args: argparse.Namespace) -> Iterator[Row]:
    known = grid(p=PROCESSES, n=SIZES)
    between, beyond = grid(p=[3, 6, 12, 48, 96, 192], n=SIZES), grid(p=[320, 512, 1024], n=SIZES)
    for (name, truth), noise in itertools.product(BENDS.items(), (0.01, 0.05)):
        found = []
        for draw in range(args.draws):
            rng = np.random.default_rng(draw)
            knot = rng.uniform(40, 120)
            model = InfluenceRegressor().fit(known, truth(known.p, known.n, knot) * rng.normal(1, noise, len(known)))
            errors = [error_pct(model.predict(rows), truth(rows.p, rows.n, knot)) for rows in (between, beyond)]
            found.append([*errors, len(model.formula_.groups())])
        inside, outside, terms = np.transpose(found)
        figures = inside.mean(), np.median(outside), outside.max(), terms.mean()
        yield [name, f"{noise:.0%}", *(f"{figure:.1f}" for figure in figures)]


def extrapolated(name: str, frame: pd.DataFrame, size: str, above: float, space: Space | None = None) -> Row:
    """Fit on the rows whose `size` is at most `above`, and predict the others."""
    known, unseen = frame[frame[size] <= above], frame[frame[size] > above]
    model = InfluenceRegressor(space=space).fit(known.iloc[:, :-1], known.iloc[:, -1])
    predicted, measured = model.predict(unseen.iloc[:, :-1]), unseen.iloc[:, -1].to_numpy()
    low, high = model.predict_interval(unseen.iloc[:, :-1], LEVEL)
    held = np.mean((low <= measured) & (measured <= high))
    chosen = measured[predicted.argmin()] / measured.min()
    width = np.median(np.sqrt(high / low))
    return [name, len(known), f"{error_pct(predicted, measured):.1f}", f"{held:.0%}", f"{width:.2f}", f"{chosen:.2f}"]


def power_laws(args: argparse.Namespace) -> Iterator[Row]:
    petsc = pd.read_csv(args.data / "inputs" / "petsc.csv").rename(columns={"input": "n"}).dropna(subset="time")
    options = petsc.iloc[:, :-1]
    yield extrapolated("PETSc, n = 65 and 129 to 257", petsc, "n", 129)
    yield extrapolated("the same, n as an input", petsc, "n", 129, Space.from_table(options[options.n < 257], "n"))
    yield extrapolated("the same, in a space that has 257", petsc, "n", 129, Space.from_table(options, "n"))
    few = pd.concat([petsc[petsc.n < 257].sample(150, random_state=0), petsc[petsc.n == 257]])
    yield extrapolated("the same, from a random sample", few, "n", 129)
    for kernel, size in (("gemm", "m"), ("geqrf", "m"), ("bcast", None), ("amg", None)):
        frame = pd.read_csv(args.data / "scaling" / f"{kernel}_train.csv")
        size = size or str(frame.iloc[:, :-1].select_dtypes("number").max().idxmax())
        top = frame[size].max() / 4
        frame = pd.concat([part.sample(300, random_state=0) for _, part in frame.groupby(frame[size] > top)])
        yield extrapolated(f"{kernel}, {size} up to 4 times as large", frame, size, top)
    for sizes in ([100, 200], [100, 200, 400], [100, 200, 300, 400, 500]):
        rng = np.random.default_rng(len(sizes))
        frame = grid(
            solver=["cg", "direct", "ilu", "multigrid"], threads=[1, 2, 4], simd=[False, True], n=[*sizes, 1000]
        )
        power = frame.solver.map({"cg": 3.0, "direct": 3.5, "ilu": 2.6, "multigrid": 2.0})
        frame["time"] = (frame.n / 100) ** power * 4 ** (3.5 - power) / frame.threads**0.8 * (1 - 0.3 * frame.simd)
        frame["time"] *= rng.normal(1, 0.03, len(frame))
        yield extrapolated(f"planted, n = {', '.join(map(str, sizes))} to 1000", frame, "n", 999)


def tabled(levels: tuple[int, ...], how: str, rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Random configurations and their true values."""
    frame = pd.DataFrame({f"o{at}": rng.random(rows) < 0.5 for at in range(3)})
    frame = frame.assign(o3=2 ** rng.integers(0, 6, rows), o4=2 ** rng.integers(0, 6, rows))
    values = (100 + 30 * frame.o0 - 20 * frame.o1 + 25 * (frame.o0 & frame.o2) + 2 * frame.o3).to_numpy(float)
    if how == "multiplied":
        values = 100 * 1.3**frame.o0 * 0.8**frame.o1 * 1.25 ** (frame.o0 & frame.o2) * frame.o3**0.2
    for at, count in enumerate(levels):
        entries = rng.random(count) * (np.arange(count) % (count // 3 + 1) == 1 if "three" in how else 1)
        chosen = rng.integers(count, size=rows)
        frame[f"kind{at}"] = [f"k{level}" for level in chosen]
        if how == "multiplied":
            values = values * 3 ** entries[chosen]
        else:
            values = values + entries[chosen] * (3 * frame.o3 if how == "times a number" else 80)
    return frame, np.asarray(values, float)


def many_levels(args: argparse.Namespace) -> Iterator[Row]:
    for levels, rows, how in TABLES:
        rng = np.random.default_rng([rows, *levels])
        frame, true = tabled(levels, how, rows + 1000, rng)
        frame = frame.assign(time=true * rng.normal(1, 0.02, len(true)))
        known = frame[:rows]
        unseen = frame[rows:][frame[rows:].filter(like="kind").isin(known.to_dict("list")).all(axis=1)]
        start = time.process_time()
        model = InfluenceRegressor().fit(known.drop(columns="time"), known.time)
        model.summary()  # all that `influence fit` works out: cross-validation and stability too
        seconds, formula = time.process_time() - start, model.formula_
        missed = error_pct(model.predict(unseen.drop(columns="time")), unseen.time)
        counts = len(formula.groups()), len(formula.terms)
        yield [" and ".join(map(str, levels)), rows, how, f"{missed:.2f}", *counts, f"{seconds:.1f}"]


PARTS = {
    "plateaus": (
        plateaus,
        "## Plateaus and change points",
        "Planted functions of p (2 to 256) and n (100 to 3200), measured on the 48 combinations of doublings, with a "
        "knot in p between 40 and 120 that is drawn for each of {draws} fits. The errors are mean relative ones in %, "
        "against the true function: between the measured values of p, and beyond them at 320, 512 and 1024.",
        ["shape", "noise", "error between, mean", "error beyond, median", "error beyond, worst", "terms"],
    ),
    "power-laws": (
        power_laws,
        "## Larger sizes than were measured",
        "The model learns from the smaller sizes and predicts the larger ones. The target for PETSc is 30%. *Held* is "
        "the share of rows inside the 90% interval, which reaches from the prediction over *width* to the prediction "
        "times *width* (a median). *Chosen* is the measured time of the row that is predicted fastest, over the best. "
        "None of these systems was left out: the widening of the intervals was chosen on them.",
        ["data", "rows", "error, %", "held", "width", "chosen"],
    ),
    "many-levels": (
        many_levels,
        "## Choices of many levels",
        "Planted formulas of four terms over five other options, and a table for each choice, with 2% noise. The error "
        "is against unseen noisy rows, so 1.6% is the least possible. The time includes cross-validation and "
        "stability. The target, for 50 levels and 1,500 rows, is under 3% error, 8 terms and 10 seconds.",
        ["levels", "rows", "the table is", "error, %", "terms", "weights", "CPU seconds"],
    ),
}


def main() -> None:
    flags = parser(__doc__, resume="FILE")
    flags.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run")
    flags.add_argument("--draws", type=int, default=5, help="fits for each planted plateau")
    args = flags.parse_args()
    trials = Trials(args.resume)
    warnings.simplefilter("ignore", InfluenceWarning)
    sections = []
    for name in args.only:
        run, heading, method, header = PARTS[name]
        with threadpool_limits(1):
            rows = trials.result({"part": name, "draws": args.draws}, partial(list, run(args)))
        sections += [heading, method.format(draws=args.draws), table(header, rows)]
    write_report(args.out, "shapes", "Plateaus, power laws and many levels", sections, args.flags)


if __name__ == "__main__":
    main()
