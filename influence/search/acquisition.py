"""Acquisition functions of a normal prediction of a cost. Arrays have one entry for each row; higher is better."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

_DENSITY = 1 / np.sqrt(2 * np.pi)


def log_expected_improvement(mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
    """The logarithm of the expected improvement on `best`, which still ranks runs where the value underflows."""
    z = np.maximum((best - mean) / std, -1e4)
    below, above = np.minimum(z, 0), np.maximum(z, 0)
    tail = np.log(_DENSITY + below * erfcx(-below / np.sqrt(2)) / 2) - below**2 / 2
    body = np.log(above * ndtr(above) + _DENSITY * np.exp(-(np.minimum(above, 30) ** 2) / 2))
    return np.log(std) + np.where(z < 0, tail, body)


def log_probability_of_improvement(mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
    return log_ndtr((best - mean) / std)


def confidence_bound(mean: np.ndarray, std: np.ndarray, runs: int, dimensions: int) -> np.ndarray:
    """The upper confidence bound of the negated cost. As in GP-UCB, it widens with the runs."""
    return np.sqrt(2 * ((dimensions / 2 + 2) * np.log(runs) + np.log(np.pi**2 / 0.3))) * std - mean
