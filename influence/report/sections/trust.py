"""How far the model can be trusted: the verdict, the evidence for it, and the warnings."""

import math
from collections.abc import Iterator

import numpy as np

from influence.model import Model, error_pct, region_reason
from influence.report import charts
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Figure, Paragraph, Warnings, strong
from influence.report.drawing.marks import MOST_POINTS
from influence.report.wording import capital, counted, is_adjusted, percent

_WORTHWHILE = 0.85  # the curve still falls if its last step leaves less of the error than this
_NEAR_NOISE = 1.25
_EXACT = 0.1  # percent
_FEW_ROWS = 10
# What a mean held-out error, in percent, is good for.
_VERDICTS = (
    (5.0, "The model is accurate"),
    (15.0, "The model is a fair guide"),
    (30.0, "The model shows only the largest effects"),
    (math.inf, "Do not rely on the model"),
)


def blocks(subject: Subject) -> Iterator[Block]:
    model = subject.model
    if model.rows_:
        yield Paragraph(f"{_accuracy(subject)} {_noise_sentence(model)}")
    if not subject.outcome.results and (lost := int(model.measured_.failed.sum())):
        regions = "".join(f" {capital(region_reason(one))}." for one in model.neighbours_.regions if one.conditions)
        opening = strong(f"{lost:,} of {len(model.measured_):,} configurations failed")
        yield Paragraph(f"{opening}, and the formula describes only the others.{regions}")
    if known := int(np.isfinite(model.held_out_).sum()):
        yield Paragraph(f"{strong('Would more runs help?')} {_prospect(subject)}")
    if subject.outcome.notices:
        yield Warnings(list(dict.fromkeys(subject.outcome.notices)))
    if known:
        yield from _held_out(subject, min(known, MOST_POINTS))
    if len(curve := subject.learning_curve) > 1:
        caption = "The cross-validated error against the measurements learned from. A falling curve calls for more."
        steps = ", ".join(f"{percent(error)} at {rows:,}" for rows, error in curve)
        yield Figure("learning-curve", caption, f"Learning curve: {steps}.", charts.learning_curve(subject))
    if len(subject.repeats) and np.ptp(subject.repeats, axis=1).any():
        caption = "Noise: how far each repeat lies from the median of its configuration's runs."
        alt = f"Scatter plot of {len(subject.repeats):,} repeated runs around their medians."
        yield Figure("noise", caption, alt, charts.noise(subject))


def _accuracy(subject: Subject) -> str:
    model = subject.model
    if math.isnan(model.cv_error_pct_):
        return f"With {counted(model.rows_, 'measured configuration')}, none can be held out to test the model."
    text = (
        "Each configuration was predicted by a model that was learned afresh without it. "
        f"The mean error is {strong(percent(_error_on_runs(model)))}"
    )
    known = np.isfinite(model.held_out_)
    if not model.intervals_.relative or not known.any():
        return f"{text} of the mean magnitude. {_scope(model)}"
    errors = 100 * np.abs(model.held_out_[known] / model.training_.y[known] - 1)
    if model.stopped_:
        return (
            f"{text}. That includes an estimate for the {counted(model.stopped_, 'configuration')} cut short, of which "
            f"only a lower bound is known. On the others the median is {percent(np.median(errors))} and the largest "
            f"{percent(errors.max())}. {_scope(model)}"
        )
    return f"{text}, the median {percent(np.median(errors))} and the largest {percent(errors.max())}. {_scope(model)}"


def _error_on_runs(model: Model) -> float:
    return model.cv_error_pct_ / (model.space_factor_ or 1.0)


def _scope(model: Model) -> str:
    """What the held-out errors say of the configurations that were not run."""
    if model.space_factor_ is None:
        return "That holds for configurations like the measured ones."
    if model.space_factor_ == 1:
        return "The runs lie in the space as a random sample would, so that holds for the other configurations too."
    kind = "easier" if model.space_factor_ > 1 else "harder"
    return (
        f"The runs are no random sample, and by where they lie they are {kind} to predict than the other "
        f"configurations. For those, within the measured ranges, expect a mean error of "
        f"{strong(percent(model.cv_error_pct_))}. The intervals allow for that."
    )


def _prospect(subject: Subject) -> str:
    model, curve = subject.model, subject.learning_curve
    if _measured_whole(model):
        if model.stopped_:
            return f"Only of the {model.stopped_:,} that were cut short: every valid configuration has been run."
        return "Only as repeats: every valid configuration has been measured."
    if model.cv_error_pct_ < _EXACT:
        return "No: the model already predicts unseen configurations almost exactly."
    if model.noise_pct_ and model.cv_error_pct_ < _NEAR_NOISE * model.noise_pct_:
        return "Hardly: the error is close to the noise. More repeats or a quieter machine would do more."
    if len(curve) < 2:
        return "Very likely: there are too few even to draw a learning curve."
    (fewer, before), (more, after) = curve[-2:]
    trend = f"from {percent(before)} with {fewer:,} configurations to {percent(after)} with {more:,}"
    if after < _WORTHWHILE * before:
        return f"Yes: the error is still falling, {trend}."
    if is_weak(model) and model.rows_ < 10 * len(subject.factors):
        return (
            f"Probably: the error has only gone {trend}, but that is few for {counted(len(subject.factors), 'option')}."
        )
    return f"Only if there were many more: the error has levelled off, going {trend}."


def _held_out(subject: Subject, count: int) -> Iterator[Figure]:
    error = percent(error_pct(subject.model.held_out_, subject.model.training_.y))
    which = f"{count:,} configurations" + f" of {subject.model.rows_:,}" * (count < subject.model.rows_)
    caption = f"Held-out prediction against measurement, for {which}. A perfect model puts every point on the line."
    alt = f"Scatter plot of predicted against measured {subject.metric.name}, with a mean error of {error}."
    yield Figure("held-out", caption, alt, charts.held_out(subject))
    caption = "The same errors against the prediction. A slope or a funnel shows where the model is weak."
    alt = f"Scatter plot of the held-out errors of {which} around zero."
    yield Figure("residuals", caption, alt, charts.residuals(subject))


def _measured_whole(model: Model) -> bool:
    space, measured = model.space_, model.measured_
    listed = None if space.rows is not None else space.listing(len(measured))
    return listed is not None and bool((measured.find(listed) >= 0).all())


def is_weak(model: Model) -> bool:
    """Whether an effect that the model lacks may well be there all the same."""
    return bool(model.rows_) and (model.rows_ < _FEW_ROWS or not model.cv_error_pct_ <= _VERDICTS[1][0])


def _noise_sentence(model: Model) -> str:
    noise = model.noise_pct_
    if noise is None:
        return "No configuration was measured twice, so the noise is unknown."
    adjusted = ", once adjusted" * is_adjusted(model)
    return (
        f"Repeats of one configuration differ by {percent(noise)}{adjusted}."
        if noise
        else "Repeats gave the same value."
    )


def trust_sentences(subject: Subject) -> Iterator[str]:
    model, outcome = subject.model, subject.outcome
    error, rows = model.cv_error_pct_, counted(model.rows_, "configuration")
    if not model.rows_:
        yield f"{strong('The error is unknown')}: the formula was imported without measurements."
    elif _measured_whole(model):
        off = percent(error_pct(model.predict_codes(model.training_.matrix), model.training_.y))
        ended = "finished" if model.stopped_ else "succeeded"
        closeness = f"The formula is off by {off} on average on the {len(model.training_):,} that {ended}."
        yield f"{strong('Every valid configuration was run')}. {closeness}"
    elif math.isnan(error):
        yield f"{strong('Do not rely on the model')}: it has learned from {rows}, too few to estimate its error."
    else:
        verdict = next(text for limit, text in _VERDICTS if error <= limit)
        verdict = "The model rests on little" if model.rows_ < _FEW_ROWS and error <= _VERDICTS[-2][0] else verdict
        scope = "like them" if model.space_factor_ is None else "from anywhere in the measured ranges"
        off = f"is off by {percent(error)} on average for an unseen one {scope}"
        rows += f" and {counted(model.stopped_, 'lower bound')}" * bool(model.stopped_)
        yield f"{strong(verdict)}. It learned from {rows}, and {off}."
    if model.noise_pct_ is not None:
        yield _noise_sentence(model)
    if any(notice.kind == "model-wrong" for notice in outcome.notices):
        yield "Real runs proved some of its predictions wrong; the best configuration rests on measurements alone."
    if count := len(set(outcome.notices)):
        yield "See the warning below." if count == 1 else f"See the {count:,} warnings below."
