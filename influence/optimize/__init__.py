"""The best valid configurations of a model."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.optimize.bounds import check_bounds, narrow, with_metrics
    from influence.optimize.candidates import (
        Candidate,
        assignments_text,
        candidate_of,
        candidates_of,
        outside_text,
        passed_over_notice,
    )
    from influence.optimize.front import non_dominated
    from influence.optimize.goal import Goal
    from influence.optimize.optimum import TIME_LIMIT, find_optimum
    from influence.optimize.recommendation import Kind, Recommendation, recommend, without_failures
else:
    __getattr__ = lazy_exports(__name__)
