"""A factor's levels as a reader knows them, so that a one-hot group reads as one choice."""

from __future__ import annotations

import numpy as np

from influence.space import Configuration, Factor, Space, level_text


def level_texts(space: Space, configuration: Configuration) -> dict[str, str]:
    row = space.encode([configuration])
    return {factor.name: level_text(factor, factor.codes(row)[0]) for factor in space.factors}


def with_level(matrix: np.ndarray, factor: Factor, code: float) -> np.ndarray:
    """A copy of the rows with the factor at one level."""
    changed = matrix.copy()
    changed[:, factor.columns] = np.arange(len(factor.columns)) == code if factor.grouped else code
    return changed


def is_input(factor: Factor) -> bool:
    return factor.options[0].role == "input"
