"""The best valid configurations of a model."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.optimize.answers import Answer, answer_for, answers_by_input
    from influence.optimize.bounds import check_bounds, narrow, widened, with_metrics
    from influence.optimize.candidates import (
        Candidate,
        Explanation,
        assignments_text,
        candidate_of,
        explain,
        outside_text,
        passed_over_notice,
    )
    from influence.optimize.forecast import Forecast
    from influence.optimize.front import non_dominated
    from influence.optimize.goal import Goal
    from influence.optimize.local_search import LocalSearch, Score, jittered
    from influence.optimize.optimum import find_optimum
    from influence.optimize.recommendation import without_failures
else:
    __getattr__ = lazy_exports(__name__)
