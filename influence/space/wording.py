"""Values and levels as a reader knows them, so that a one-hot group reads as one choice."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from influence.space.factors import Factor, shared_stem
from influence.space.option import show_value


def value_text(value: object) -> str:
    if value is None:
        return "inactive"
    return f"{value:.6g}" if isinstance(value, float) else show_value(value) or '""'


def level_text(factor: Factor, code: float) -> str:
    if not factor.grouped:
        return value_text(factor.options[0].value(code))
    if math.isnan(code):
        return "none"
    name = factor.options[int(code)].name
    if factor.name != shared_stem([option.name for option in factor.options]):
        return name
    return name.removeprefix(factor.name).lstrip("_-.: =") or name


def spread_out(codes: Sequence[float] | np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the items, evenly from the first to the last."""
    return np.asarray(codes)[np.linspace(0, len(codes) - 1, min(most, len(codes))).round().astype(int)]
