"""The `hybrid` learner: weighted analytical terms, times a learned correction that fades beyond the measured range."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from influence.core import Notice, listed
from influence.model import hyperparameters as hp
from influence.model.hybrid.terms import CostTerm, fit_weights, read_terms, term_values
from influence.model.learners import Learner
from influence.model.tensor.axes import Axis, distance_outside, from_edge, make_axes
from influence.model.tensor.completion import Shape, complete
from influence.model.tensor.decomposition import Decomposition
from influence.model.tensor.learner import in_logarithms
from influence.model.tensor.tuning import choose_shape
from influence.model.text import columns_text
from influence.model.training import FitSettings, Training
from influence.space import Expression, Space, pack, unpack

_NONE = Decomposition(0.0, (), (), np.zeros(0))
_EXACT = 1e-3
_POOR = 0.25  # a mean error of the terms alone that the user should hear of


@dataclass(eq=False)
class Hybrid(Learner):
    space: Space
    terms: tuple[CostTerm, ...]
    weights: np.ndarray
    shares: np.ndarray  # each term's mean part of the prediction
    ranges: tuple[Axis, ...]  # of the numbers that the terms name
    correction: Decomposition
    shape: Shape | None
    misfit: float  # the mean |log error| that the correction leaves once it has faded

    saved_rows = 500

    @classmethod
    def fit(cls, training: Training, settings: FitSettings) -> Self:
        terms = read_terms(settings.terms, training.space)
        plain = cls._fit(training, terms, None, settings.seed)
        model = plain
        if plain.misfit > _EXACT:
            trial = choose_shape(
                replace(training, y=np.log(training.y / plain.predict(training.matrix))), settings.seed
            )
            if trial.error < hp.HYBRID.worthwhile * plain.misfit:
                model = cls._fit(training, terms, trial.shape, settings.seed)
        model.notices = model._notices()
        return model

    def refit(self, training: Training, settings: FitSettings) -> Learner:
        return self._fit(training, self.terms, self.shape and replace(self.shape, restarts=1), settings.seed)

    @classmethod
    def _fit(cls, training: Training, terms: tuple[CostTerm, ...], shape: Shape | None, seed: int) -> Self:
        space, matrix, logs = training.space, training.matrix, in_logarithms(training, "a hybrid model").y
        values = term_values(terms, space, matrix)
        named = {name for term in terms for name in term.expression.names}
        axes = make_axes(space.factors, matrix, 2)
        ranges = tuple(axis for axis in axes if axis.ordered and axis.factor.name in named)
        weights, correction = fit_weights(values, training.y, training.weights), _NONE
        if shape and any(option.name not in named for axis in axes for option in axis.factor.options):
            # What the other options do would otherwise blur the weights.
            first = complete(replace(training, y=logs - np.log(values @ weights)), replace(shape, restarts=1), seed)
            others = _lasting(first, ranges)(matrix)
            weights = fit_weights(values, training.y / np.exp(others - others.mean()), training.weights)
        errors = logs - np.log(values @ weights)
        if shape:
            correction = complete(replace(training, y=errors), shape, seed)
        shares = (values * weights / (values @ weights)[:, None]).mean(axis=0)
        misfit = float(np.abs(errors - _lasting(correction, ranges)(matrix)).mean())
        return cls(space, terms, weights, shares, ranges, correction, shape, misfit)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        correction = self.correction(matrix)
        distance = distance_outside(self.ranges, matrix)
        if (outside := distance > 0).any():
            far, kept = matrix[outside], np.exp(-(np.minimum(distance[outside], 10) ** 4))
            edge = from_edge(self.correction.axes, far, self.correction)
            correction[outside] = kept * edge + (1 - kept) * _lasting(self.correction, self.ranges)(far)
        return term_values(self.terms, self.space, matrix) @ self.weights * np.exp(correction)

    def extrapolation_error(self, matrix: np.ndarray) -> np.ndarray:
        return self.misfit * np.minimum(distance_outside(self.ranges, matrix), 2)

    def details(self) -> dict[str, Any]:
        rows = zip(self.terms, self.weights.tolist(), self.shares.tolist(), strict=True)
        terms = [
            {"term": term.label, "coefficient": weight, "options": list(term.expression.names), "share": share}
            for term, weight, share in rows
        ]
        return {"terms": terms}

    def describe(self) -> str:
        table = textwrap.indent(columns_text(self.table), "  ")
        return f"Hybrid model: the sum of these weighted terms.\n{table}\n{self.verdict}"

    @property
    def table(self) -> list[Sequence[str]]:
        """The header, then the cells of each term."""
        rows = zip(self.terms, self.weights, self.shares, strict=True)
        cells = [(term.label, f"{weight:.4g}", f"{share:.0%}") for term, weight, share in rows]
        return [("cost term", "weight", "share"), *cells]

    @property
    def verdict(self) -> str:
        helped = "A learned correction removes part of that, and fades beyond the measured range."
        ending = helped if self.shape else "No learned correction did better on held-out rows."
        return f"The terms miss the measurements by {np.expm1(self.misfit):.1%} on average. {ending}"

    def _notices(self) -> tuple[Notice, ...]:
        notices = []
        if unused := [term.label for term, weight in zip(self.terms[1:], self.weights[1:], strict=True) if not weight]:
            advice = "The measurements do not show that cost, or other terms already cover it."
            notices.append(Notice("unused-term", f"These cost terms got the weight 0: {listed(unused)}.", advice))
        if self.misfit > _POOR:
            message = f"The cost terms miss the measurements by {np.expm1(self.misfit):.0%} on average."
            notices.append(Notice("poor-terms", message, "Look for a missing term before you extrapolate."))
        return tuple(notices)

    def to_dict(self) -> dict[str, Any]:
        return {
            "terms": [[term.label, term.expression.text] for term in self.terms],
            "weights": pack(self.weights),
            "shares": pack(self.shares),
            "ranges": [axis.to_dict() for axis in self.ranges],
            "correction": self.correction.to_dict(),
            "shape": self.shape and asdict(self.shape),
            "misfit": self.misfit,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Self:
        terms = tuple(CostTerm(str(label), Expression(text)) for label, text in stored["terms"])
        weights, shares = unpack(stored["weights"]), unpack(stored["shares"])
        if not weights.shape == shares.shape == (len(terms),) or not (weights >= 0).all():
            raise ValueError("the weights do not fit the cost terms")
        ranges = tuple(Axis.from_dict(axis, space) for axis in stored["ranges"])
        correction = Decomposition.from_dict(stored["correction"], space)
        shape = msgspec.convert(stored["shape"], Shape | None)
        return cls(space, terms, weights, shares, ranges, correction, shape, float(stored["misfit"]))


def _lasting(correction: Decomposition, ranges: Sequence[Axis]) -> Decomposition:
    """The part of a correction that does not fade: what the options outside the terms do, such as a compiler flag."""
    return correction.averaged_over({axis.factor.name for axis in ranges})
