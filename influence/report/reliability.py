"""How far the model can be trusted, in sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator

from influence.model import InfluenceRegressor
from influence.report.document import strong
from influence.report.subject import Subject
from influence.report.wording import counted, percent

_FEW_ROWS = 10
# What a mean held-out error, in percent, is good for.
_VERDICTS = (
    (5.0, "The model is accurate"),
    (15.0, "The model is a fair guide"),
    (30.0, "The model shows only the largest effects"),
    (math.inf, "Do not rely on the model"),
)


def is_weak(model: InfluenceRegressor) -> bool:
    """Whether an effect that the model lacks may well be there all the same."""
    return bool(model.rows_) and (model.rows_ < _FEW_ROWS or not model.cv_error_pct_ <= _VERDICTS[1][0])


def noise_sentence(model: InfluenceRegressor) -> str:
    noise = model.noise_pct_
    if noise is None:
        return "No configuration was measured twice, so the noise is unknown."
    return f"Repeats of one configuration differ by {percent(noise)}." if noise else "Repeats gave the same value."


def trust_sentences(subject: Subject) -> Iterator[str]:
    model, outcome = subject.model, subject.outcome
    error, rows = model.cv_error_pct_, counted(model.rows_, "configuration")
    if not model.rows_:
        yield f"{strong('The error is unknown')}: the formula was imported without measurements."
    elif math.isnan(error):
        yield f"{strong('Do not rely on the model')}: it has learned from {rows}, too few to estimate its error."
    else:
        verdict = next(text for limit, text in _VERDICTS if error <= limit)
        verdict = "The model rests on little" if model.rows_ < _FEW_ROWS and error <= _VERDICTS[-2][0] else verdict
        yield f"{strong(verdict)}. It learned from {rows}, and is off by {percent(error)} on average for an unseen one."
    if model.noise_pct_ is not None:
        yield noise_sentence(model)
    if any(notice.kind == "model-wrong" for notice in outcome.notices):
        yield "Real runs proved some of its predictions wrong; the best configuration rests on measurements alone."
    if count := len(set(outcome.notices)):
        yield "See the warning below." if count == 1 else f"See the {count:,} warnings below."
