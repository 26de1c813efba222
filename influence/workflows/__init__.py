"""Whole jobs, put together from the layers below."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.workflows.compare import Differences, compare_files
    from influence.workflows.evaluate import Score, evaluate_file
    from influence.workflows.explain import Explanation
    from influence.workflows.fit import fit_file
    from influence.workflows.optimize import Advice, Answer
    from influence.workflows.predict import Predictions, predict_file
    from influence.workflows.sample import sample_file, write_plan
else:
    __getattr__ = lazy_exports(__name__)
