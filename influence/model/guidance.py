"""Selection guided by the smoothers, which also gives the search on the measurements a second start."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from influence.model.formula import Formula
from influence.model.smoother import Smoother
from influence.model.stepwise.candidates import Evidence, formula_weight, least_error, merits
from influence.model.stepwise.distillation import imitate
from influence.model.training import Settings

MOST_RESTARTED = 400  # rows; with more, the first search seldom goes astray


def guided_formula(evidence: Evidence, smoothers: Sequence[Smoother]) -> Formula:
    """The formula that best follows the joint prediction of the smoothers and the direct formula."""
    direct, settings = evidence.direct, Settings(evidence.max_terms, seed=evidence.seed)
    weights = np.append(merits(smoothers), formula_weight(evidence.lead(smoothers)))
    guide = evidence.committee(smoothers, [direct.formula], weights)
    # The measurements' own verdict on the form counts half, since a search that went astray overstates it.
    handicap = direct.sum_ahead / 2
    return imitate(guide.predict, least_error(smoothers), evidence.smoothed, evidence.basis, settings, handicap)
