"""Turning users' cells into a matrix of codes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean
from influence.space.options.base import Option

if TYPE_CHECKING:
    import pandas as pd


def encode_records(options: Sequence[Option], records: Iterable[Mapping[str, Any]]) -> np.ndarray:
    rows = [
        [o.encode(record[o.name]) if o.name in record else _absent(o, record) for o in options] for record in records
    ]
    return np.array(rows, float).reshape(len(rows), len(options))


def encode_frame(options: Sequence[Option], frame: pd.DataFrame) -> np.ndarray:
    labels = {str(label): label for label in frame.columns}
    if len(labels) < len(frame.columns):
        twice = frame.columns[frame.columns.astype(str).duplicated()][0]
        raise InfluenceError(f"two columns are named {brief(twice)}", fix="Rename one.")
    matrix = np.empty((len(frame), len(options)))
    for position, option in enumerate(options):
        known = option.name in labels
        matrix[:, position] = option.encode_column(frame[labels[option.name]]) if known else _absent(option, labels)
    return matrix


def _absent(option: Option, given: Iterable[str]) -> float:
    if option.constant:
        return option.code(option.default)
    if option.when is not None:
        return np.nan
    hint = did_you_mean(option.name, given)
    raise InfluenceError(f"no value for option {brief(option.name)}", fix=hint if hint.endswith("?") else "Add it.")
