"""Learning as a script's log tells it: in rounds that each add one term.

Our learner picks all terms together. The rounds put them in order, the most useful first, and fit each beginning.
"""

import time
from dataclasses import dataclass

import numpy as np

from influence.model import Formula, Term
from influence.space import Space
from influence.splconqueror.formats.arithmetic import number_text
from influence.splconqueror.formats.formula_writer import DEGREES, formula_text
from influence.splconqueror.formats.layout import OptionLayout
from influence.splconqueror.formats.learning import plain_form, plain_formula
from influence.splconqueror.script.measured import MeanValues
from influence.splconqueror.script.settings import MlSettings

_MOST_TERMS = 200
_SHAPES = {
    "quadraticFunctionSupport": ("square", "cube"),
    "learn_logFunction": ("log",),
    "learn_asymFunction": ("inverse",),
}


@dataclass(frozen=True)
class Round:
    formula: Formula
    learning_error: float
    validation_error: float
    gain: float
    seconds: float

    def line(self, number: int, layout: OptionLayout) -> str:
        """The eleven fields of the log. Each error is there twice."""
        terms = self.formula.terms
        newest = (formula_text(Formula(0.0, terms[-1:]), layout) or "").partition(" + ")[2] or "root"
        errors = [number_text(error) for error in (self.learning_error, self.validation_error) for _ in range(2)]
        sizes = [size(term) for term in terms]
        fields = [number, formula_text(self.formula, layout), *errors, number_text(round(self.seconds, 4))]
        fields += [1 + sum(sizes), newest, sizes[-1] if sizes else 1, number_text(self.gain)]
        return "".join(f"{field};" for field in fields)


def size(term: Term) -> int:
    return sum(DEGREES.get(block.kind, 1) for block in term.blocks)


def _row_scale(y: np.ndarray, settings: MlSettings) -> np.ndarray:
    """What the loss multiplies each row's residual by. Both arrays have shape (n,)."""
    return plain_form(y, settings.loss == "relative").scale(y, np.ones(len(y)))


def error(formula: Formula, measured: MeanValues, settings: MlSettings) -> float:
    """The mean loss; a relative one is in percent, over the values that are not 0."""
    gaps = np.abs(formula.predict(measured.matrix) - measured.y)
    if settings.loss == "relative":
        counted = measured.y != 0
        return float(100 * np.mean(gaps[counted] / np.abs(measured.y[counted]))) if counted.any() else 0.0
    return float(np.mean(gaps ** (2 if settings.loss == "leastsquares" else 1)))


def blacklisted(settings: MlSettings, space: Space) -> list[str]:
    names = {name.strip().lower() for name in settings.text("blacklisted").split(",")}
    return [option.name for option in space.options if option.ordered and option.name.lower() in names]


def weights(design: np.ndarray, y: np.ndarray, settings: MlSettings) -> np.ndarray:
    """Least squares, of relative errors if that is the loss: (n, terms) and (n,) give (terms,)."""
    scale = _row_scale(y, settings)
    design = design * scale[:, None]
    lengths = np.where(design.any(axis=0), np.linalg.norm(design, axis=0), 1)
    return np.linalg.lstsq(design / lengths, y * scale)[0] / lengths


def learn(space: Space, learning: MeanValues, validation: MeanValues, settings: MlSettings) -> tuple[list[Round], str]:
    """The rounds, and why they ended."""
    started = time.perf_counter()
    most = int(min(settings.number("numberOfRounds"), _MOST_TERMS))
    shapes = ["linear", *(shape for key, kinds in _SHAPES.items() if settings.on(key) for shape in kinds)]
    without, relative = blacklisted(settings, space), settings.loss == "relative"
    formula = plain_formula(space, learning.matrix, learning.y, most, shapes=shapes, without=without, relative=relative)
    terms = formula.terms
    if settings.on("limitFeatureSize"):
        terms = tuple(term for term in terms if size(term) <= settings.number("featureSizeTreshold"))
    terms = _most_useful_first(terms, learning, settings)[:most]
    rounds: list[Round] = []
    for count in range(len(terms) + 1):
        formula = Formula(0.0, terms[:count])
        formula = formula.reweighted(weights(formula.design(learning.matrix), learning.y, settings))
        errors = [error(formula, rows, settings) for rows in (learning, validation)]
        gain = rounds[-1].validation_error - errors[1] if rounds else 0.0
        rounds.append(Round(formula, errors[0], errors[1], gain, time.perf_counter() - started))
    return _stopped(rounds[1:] or rounds, settings, most)


def _most_useful_first(terms: tuple[Term, ...], learning: MeanValues, settings: MlSettings) -> tuple[Term, ...]:
    """Forward selection: each next term removes the most squared error that those before it leave."""
    scale = _row_scale(learning.y, settings)
    columns, rest = Formula(0.0, terms).design(learning.matrix) * scale[:, None], learning.y * scale
    order: list[int] = []
    chosen = 0
    for _ in terms:
        direction = columns[:, chosen] / max(float(np.linalg.norm(columns[:, chosen])), 1e-300)
        columns = columns - np.outer(direction, direction @ columns)
        gains = (rest @ columns) ** 2 / np.maximum((columns**2).sum(axis=0), 1e-300)
        gains[[0, *order]] = -1
        order.append(chosen := int(gains.argmax()))
    return tuple(terms[column - 1] for column in order)


def _stopped(rounds: list[Round], settings: MlSettings, most: int) -> tuple[list[Round], str]:
    """A weak round ends the learning only if those after it do not make up for it."""
    least = settings.number("minImprovementPerRound")
    for count, now in enumerate(rounds, 1):
        if now.validation_error < settings.number("abortError"):
            return rounds[:count], "abortError"
        later = [(now.validation_error - then.validation_error) / ahead for ahead, then in enumerate(rounds[count:], 1)]
        if later and max(later) < least:
            return rounds[:count], "minImprovementPerRound"
    return rounds, "numberOfRounds" if len(rounds) >= most else "no further term is supported by the measurements"
