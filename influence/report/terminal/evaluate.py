"""What `evaluate` prints: a strategy's score."""

import math

from influence.core import BETTER
from influence.study import Score


def score_text(score: Score, strategy: str) -> str:
    share = _percent(100 * score.measurements / score.configurations)
    rows = "the rows not measured" if score.measurements < score.configurations else "all rows"
    return "\n".join(
        [
            f"{strategy} measured {score.measurements:,} of {score.configurations:,} configurations ({share}).",
            f"The metric is {score.metric}; {BETTER[score.goal]}.",
            f"Error in {score.metric} on {rows}: mean {_percent(score.mean_error_pct)}, "
            f"standard deviation {_percent(score.std_error_pct)}, median {_percent(score.median_error_pct)}.",
            f"The predicted best {_standing(score.delta_pct, score.rank)}.",
            f"The best measured {_standing(score.found_delta_pct, score.found_rank)}.",
        ]
    )


def _percent(value: float) -> str:
    return f"{value:.1f}%" if math.isfinite(value) else "undefined"


def _standing(delta: float, rank: int) -> str:
    if rank == 1:
        return "is the true best"
    return f"ranks {rank:,}" + (f", {delta:.2f}% worse than the true best" if math.isfinite(delta) else "")
