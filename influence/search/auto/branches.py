"""A fair trial for each branch of a tree of options, and for each level that has only failed."""

import numpy as np

from influence.search.auto.parameters import AutoParameters
from influence.search.observations import Observations
from influence.space import Space
from influence.trials import FAILED

MOST_FAILURES = 3  # of a level or an input, before it is given up: one may be due to another option
_MOST_LEVELS = 32


def lacks_runs(members: np.ndarray, failed: np.ndarray, due: np.ndarray | int) -> np.ndarray:
    """Which levels are short of `due` runs and not given up. `members` (runs, levels) says which run has which."""
    return (members[~failed].sum(axis=0) < due) & (members[failed].sum(axis=0) < MOST_FAILURES)


class Branches:
    """A branch is a level of a choice that other options depend on, or the rows in which such an option is active.

    The surrogate is least sure of the branches with the most options, and alone would leave a small one for last.
    """

    def __init__(self, space: Space, parameters: AutoParameters) -> None:
        self._parameters = parameters
        parents = {name for condition in space.rules.conditions.values() for name in condition.names}
        levels = [
            (column, code, option.name in parents)
            for factor in space.factors
            for option, column in zip(factor.options, factor.columns, strict=True)
            if (option.categorical or option.boolean) and option.size <= _MOST_LEVELS and option.role != "input"
            for code in ([1.0] if factor.grouped else option.codes)
        ]
        levels += [(space.index(name), np.nan, True) for name in sorted({*space.rules.conditions, *space.gapped})]
        columns, self._codes, branch = np.array(levels, float).reshape(-1, 3).T  # NaN stands for any active value
        self._columns, self._is_branch = columns.astype(int), branch > 0

    def owed(self, observed: Observations, stalled: int) -> np.ndarray:
        """The positions of the levels that are owed a run.

        Each branch has one at the start, and more as the search stalls, since a first run may have had poor settings.
        """
        parameters, failed = self._parameters, observed.having(*FAILED)
        members = self._members(observed.matrix, np.arange(len(self._codes)))
        rounds = stalled // parameters.local_after
        if not rounds:
            return np.flatnonzero(self._is_branch & ~members.any(axis=0))
        due = np.where(self._is_branch, min(1 + rounds, parameters.branch_runs), members[failed].any(axis=0))
        return np.flatnonzero(lacks_runs(members, failed, due))

    def log_odds(self, matrix: np.ndarray, owed: np.ndarray) -> np.ndarray:
        """In favour of the rows that give such a run, and more so if to several levels, (m,)."""
        return self._parameters.branch_log_odds * np.sqrt(self._members(matrix, owed).sum(axis=1))

    def _members(self, matrix: np.ndarray, levels: np.ndarray) -> np.ndarray:
        codes, wanted = matrix[:, self._columns[levels]], self._codes[levels]
        return np.where(np.isnan(wanted), ~np.isnan(codes), codes == wanted)
