"""What callers hand to the estimator, checked and put in one shape."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import validate_data

from influence.core import InfluenceError, Metric, brief, listed, objective, split_stated
from influence.space import Space


def read_training(estimator: Any, X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray, Metric]:
    """The configurations, their values and the metric. Notes the columns on the estimator."""
    if y is None:
        raise InfluenceError("fit requires y to be passed, but the target y is None", fix="Pass the measured values.")
    frame = _frame(X)
    validate_data(estimator, frame, skip_check_array=True)
    name = y.columns[0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else getattr(y, "name", None)
    values, unit = column_or_1d(y, warn=True), ""
    if values.dtype.kind == "m":  # as numbers, durations would be in whatever unit pandas keeps them
        values, unit = values / np.timedelta64(1, "s"), "s"
    try:
        values = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InfluenceError(f"y must hold numbers ({error})", fix="Leave out the runs that failed.") from None
    check_consistent_length(frame, values)
    named = frame if hasattr(estimator, "feature_names_in_") else frame.set_axis(_numbered(frame), axis=1)
    name, goal = split_stated(name if isinstance(name, str) and name else "y")
    fix = f"Say which in its name, as in y.rename({name + ' (higher is better)'!r})."
    return named, values, Metric(name, goal, unit) if goal else objective(name, unit, fix=fix)


def read_status(failed: Any, rows: int) -> np.ndarray | None:
    if failed is None:
        return None
    marks = np.asarray(failed)
    if marks.shape != (rows,) or not all(mark in (0, 1) for mark in marks.tolist() if mark is not pd.NA):
        cause = f"failed must hold true or false for each of the {rows:,} rows"
        raise InfluenceError(cause, fix="Pass a condition, as in failed=y.isna().")
    return np.where(pd.Series(marks).eq(1), "failed", "ok")


def read_space(space: object, frame: pd.DataFrame) -> Space:
    if space is None:
        return Space.from_table(frame)
    if not isinstance(space, Space):
        raise InfluenceError(f"space cannot be {brief(space)}", fix="Pass a path, or a Space from Space.from_dict.")
    return space


def read_configurations(estimator: Any, X: Any, space: Space) -> np.ndarray:
    """Named columns are found by name, in any order and among others. Plain arrays go by position."""
    frame = _frame(X, fewest_rows=0)
    if any(isinstance(name, str) for name in frame.columns) and hasattr(estimator, "feature_names_in_"):
        return encode(frame, space, named=True)
    if frame.shape[1] != estimator.n_features_in_:
        raise InfluenceError(
            f"X has {frame.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input"
        )
    if hasattr(estimator, "feature_names_in_"):
        return encode(frame.set_axis(estimator.feature_names_in_, axis=1), space, named=True)
    return encode(frame, space, named=False)


def encode(frame: pd.DataFrame, space: Space, named: bool) -> np.ndarray:
    if not named and frame.shape[1] != len(space.names):
        raise InfluenceError(
            f"X has {frame.shape[1]} columns, and the space has {len(space.names)} options",
            fix=f"Pass a DataFrame, or these columns in order: {listed(space.names)}.",
        )
    return space.encode(frame if named else frame.set_axis(space.names, axis=1))


def _frame(X: Any, fewest_rows: int = 1) -> pd.DataFrame:
    if isinstance(X, Mapping) and not issparse(X):  # one sparse format is a dict
        X = pd.DataFrame([X] if all(np.ndim(value) == 0 for value in X.values()) else X)
    elif isinstance(X, pd.Series) and all(isinstance(name, str) for name in X.index):
        X = pd.DataFrame([X.to_dict()])
    elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        if len(X) < fewest_rows or not X.shape[1]:
            raise InfluenceError(f"X is empty: {len(X)} rows of {X.shape[1]} columns", fix="Pass some configurations.")
        return X
    columns = getattr(X, "columns", None)
    cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    array = check_array(cells, dtype=None, ensure_all_finite="allow-nan", ensure_min_samples=fewest_rows)
    return pd.DataFrame(array, columns=columns).infer_objects()


def _numbered(frame: pd.DataFrame) -> list[str]:
    return [f"x{position}" for position in range(frame.shape[1])]


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    raise InfluenceError(f"random_state cannot be {brief(random_state)}", fix="Use a whole number from 0 up.")
