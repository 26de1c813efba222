"""The combinations that a covering array may have to hold."""

import numpy as np

from influence.core import InfluenceError
from samplers.covering.oracle import Oracle

MAX_COMBINATIONS = 25_000_000
_CHUNK_CELLS = 1 << 24


def candidates(oracle: Oracle, t: int) -> np.ndarray:
    """A row of settings for each combination in which no two are known to clash. A few may still be impossible."""
    settings = _independent(oracle)
    t = min(t, len(np.unique(oracle.factor[settings])))
    fits = np.triu(~oracle.clash[np.ix_(settings, settings)], 1)
    found = np.arange(len(settings), dtype=np.int32)[:, None]
    for _ in range(t - 1):
        grown, count, step = [], 0, max(1, _CHUNK_CELLS // (t * len(settings)))
        for start in range(0, len(found), step):
            chunk = found[start : start + step]
            old, new = np.nonzero(fits[chunk].all(axis=1))
            if (count := count + len(old)) > MAX_COMBINATIONS:
                raise InfluenceError(
                    f"covering any {t} options takes more than {MAX_COMBINATIONS:,} combinations, which is the limit",
                    fix="Use a smaller -t or --levels, or sample uniform.",
                )
            grown.append(np.column_stack([chunk[old], new.astype(np.int32)]))
        if not count:  # possible only when some values of the numbers are left out
            break
        found = np.vstack(grown)
    return settings.astype(np.int32)[found]


def _independent(oracle: Oracle) -> np.ndarray:
    """The settings, without those of factors that are constant or only repeat an earlier factor."""
    implied = np.array([oracle.implied(setting) for setting in range(len(oracle.factor))])
    twin = oracle.factor[(implied & implied.T).argmax(axis=1)]
    kept = []
    for f in np.unique(oracle.factor):
        own = np.flatnonzero(oracle.factor == f)
        constant = len(own) == 1
        if not constant and not (twin[own[0]] < f and (twin[own] == twin[own[0]]).all()):
            kept.append(own)
    return np.concatenate(kept) if kept else np.zeros(1, int)
