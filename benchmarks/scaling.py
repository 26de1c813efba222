"""The tensor and hybrid models against tree ensembles: accuracy, size and time, then extrapolation."""

import json
import pickle
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import Trials, influence, parser, table, write_report
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor

ROWS = 8192
SETS = ("geqrf", "gemm", "bcast", "amg")
OTHERS = ("kripke", "mm")
# Set, parameter, the largest value trained on, the smallest tested on, and cost terms to try.
STRETCHES = (
    ("gemm", "m", 512, 2048, ("m*n*k, m*n", "m*n*k, m*n, m*k, n*k")),
    ("geqrf", "m", 2048, 8192, ("m*n*n, m*n",)),
    ("bcast", "bytes", 2**22, 2**24, ()),
)
TREES = {
    "extra trees": [ExtraTreesRegressor(100, min_samples_leaf=leaf, random_state=0) for leaf in (1, 3)],
    "boosting": [
        HistGradientBoostingRegressor(max_iter=800, max_leaf_nodes=leaves, min_samples_leaf=10, random_state=0)
        for leaves in (15, 63)
    ],
}


def mlogq(predicted: np.ndarray, test: pd.DataFrame) -> float:
    return float(np.abs(np.log(predicted / test.iloc[:, -1].to_numpy())).mean())


def ours(train: pd.DataFrame, test: pd.DataFrame, *flags: str) -> tuple[float, int, float, float]:
    """MLogQ, the saved model's bytes, the CPU seconds of `fit`, and the share within the 90% intervals."""
    with tempfile.TemporaryDirectory() as folder:
        measured, asked, model = (Path(folder, name) for name in ("train.csv", "test.csv", "model.json"))
        train.to_csv(measured, index=False)
        test.to_csv(asked, index=False)
        start = time.process_time()
        influence("fit", measured, *flags, "-o", model)
        seconds = time.process_time() - start
        told, true = influence("predict", model, asked), test.iloc[:, -1].to_numpy()
        inside = float(((told["low"] <= true) & (true <= told["high"])).mean())
        # The list of all measurements is no part of the predictor, and the trees have none.
        size = len(json.dumps(json.loads(model.read_text()) | {"measured": None}))
        return mlogq(np.array(told["predicted"]), test), size, seconds, inside


def trees(train: pd.DataFrame, test: pd.DataFrame, kind: str) -> tuple[float, int]:
    """MLogQ and pickled bytes, on log time, with the setting that does best on the test rows themselves."""
    columns = pd.get_dummies(pd.concat([train, test]).iloc[:, :-1]).astype(float)
    columns = np.where(columns.min() > 0, np.log(columns.clip(lower=1e-300)), columns)
    known, asked = columns[: len(train)], columns[len(train) :]
    fits = (model.fit(known, np.log(train.iloc[:, -1])) for model in TREES[kind])
    return min((mlogq(np.exp(model.predict(asked)), test), len(pickle.dumps(model))) for model in fits)


def accuracy(trials: Trials, cases: dict[str, tuple[pd.DataFrame, pd.DataFrame]]) -> str:
    rows, errors = [], []
    for name, (train, test) in cases.items():
        error, size, seconds, inside = trials.result({"set": name}, partial(ours, train, test, "--learner", "tensor"))
        rivals = [trials.result({"set": name, "trees": kind}, partial(trees, train, test, kind)) for kind in TREES]
        errors.append((error, min(rivals)[0]))
        sizes = [f"{size / 1e3:,.0f}", f"{min(rivals)[1] / 1e3:,.0f}", f"{min(rivals)[1] / size:,.0f}"]
        scores = [f"{score:.3f}" for score in (error, *(rival[0] for rival in rivals))]
        rows.append([name, len(train), *scores, *sizes, f"{seconds:.0f}", f"{inside:.0%}"])
    header = [
        "set",
        "rows",
        "tensor",
        *TREES,
        "tensor, kB",
        "better trees, kB",
        "times smaller",
        "fit, s",
        "within 90%",
    ]
    tensor, rival = (statistics.geometric_mean(column) for column in zip(*errors, strict=True))
    return f"{table(header, rows)}\n\nGeometric mean: tensor {tensor:.3f}, the better trees {rival:.3f}."


def extrapolation(trials: Trials, folder: Path) -> str:
    rows = []
    for name, column, low, high, choices in STRETCHES:
        train, test = (pd.read_csv(folder / f"{name}_{part}.csv") for part in ("train", "test"))
        train, test = train[train[column] <= low][:ROWS], test[test[column] >= high]
        case = f"{name}: {column} up to {low:,}, tested from {high:,}"
        for flags in (("--learner", "tensor"), *(("--terms", terms) for terms in choices)):
            error, _, _, inside = trials.result({"set": case, "flags": flags}, partial(ours, train, test, *flags))
            rows.append([case, f"`{' '.join(flags)}`", f"{error:.3f}", f"{inside:.0%}"])
        error, _ = trials.result({"set": case, "trees": "extra trees"}, partial(trees, train, test, "extra trees"))
        rows.append([case, "extra trees", f"{error:.3f}", None])
    return table(["case", "model", "MLogQ", "within 90%"], rows)


def main() -> None:
    given = parser(__doc__, resume="FILE").parse_args()
    trials, folder = Trials(given.resume), given.data / "scaling"
    sets = {
        name: (pd.read_csv(folder / f"{name}_train.csv")[:ROWS], pd.read_csv(folder / f"{name}_test.csv"))
        for name in SETS
    }
    tables = {
        name: pd.read_csv(given.data / "tuning" / f"{name}.csv").sample(frac=1, random_state=0) for name in OTHERS
    }
    sections = [
        "The error is MLogQ, the mean of |ln(predicted / measured)| on the test rows. Trees learn log time from the "
        "logarithms of the numbers, each with the better of two settings on the test rows; their size is a pickle's. "
        "`fit, s` is the CPU time of the whole `influence fit` command on one thread, with cross-validation and the "
        "nearest formula. `within 90%` is the share of test rows inside the 90% interval. One seed.",
        "## Stampede2 timings of Hutter and Solomonik",
        accuracy(trials, sets),
        "## Tuning spaces measured for HiPerBOt",
        accuracy(trials, {name: (rows[:1000], rows[1000:]) for name, rows in tables.items()}),
        "## Measuring small to predict large",
        extrapolation(trials, folder),
        "All these sets were looked at while the method's defaults were designed.",
    ]
    write_report(given.out, "scaling", "Tensor and hybrid models", sections)


if __name__ == "__main__":
    main()
