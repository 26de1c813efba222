"""Distillation: the short formula closest to a better predictor, over the whole space."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.forms import Form, forms_for
from influence.model.formula import Formula
from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.least_squares import LeastSquares
from influence.model.stepwise.search import StepwiseSearch, rules_for
from influence.model.stepwise.unmeasured import Unmeasured, varies_base
from influence.model.training import Training

_FEWEST_ROWS = 500
_MOST_MEASURED = 1500
_ROUNDS = 3  # of selecting terms
_ADDED_ROWS = 24  # in each further round
_LEAST_RATIO = 0.01


@dataclass(frozen=True)
class Teacher:
    """`predict` maps encoded rows (rows, options) to the metric (rows,). It has learned from `training`.

    `error` is its own, on the scale of `Training.levelled`.
    """

    predict: Callable[[np.ndarray], np.ndarray]
    error: float
    training: Training
    unmeasured: Unmeasured

    @cached_property
    def measured(self) -> np.ndarray:
        return self.training.matrix[self.training.some(_MOST_MEASURED)]

    @cached_property
    def transfer_set(self) -> tuple[np.ndarray, np.ndarray]:
        """The measured rows, then the unmeasured ones, and the prediction for each."""
        matrix = np.vstack([self.measured, self.unmeasured.rows])
        return matrix, self.predict(matrix)


def distil(
    teacher: Teacher, basis: Basis, max_terms: int, product_penalty: float = 0.0, multiplicative: bool | None = None
) -> Student:
    """The formula closest to the teacher. Detail far below the teacher's error is left out.

    Only terms that the measured rows can tell apart are used, so each has a standard error. A product has to be
    `product_penalty` nats better than a sum.
    """
    forms = forms_for(np.append(teacher.transfer_set[1], teacher.training.y), multiplicative)
    forms = forms[-1:] if basis.outgrown(*teacher.transfer_set) else forms
    students = [Student(teacher, form, basis, max_terms) for form in forms]
    return min(students, key=lambda one: one.select() + product_penalty * one.form.multiplicative)


def misfit(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far off each prediction of a positive `y` is: its relative error if too high, and else its log ratio.

    Either alone is lenient on one side: twenty times too high is 3 in logarithms, and zero is only 100% too low.
    """
    with np.errstate(over="ignore"):
        ratio = np.clip(predicted / y, _LEAST_RATIO, 1e6)
    return np.where(ratio > 1, ratio - 1, -np.log(ratio))


class Student:
    """The formula of one form. Its terms are selected on a part of the transfer set, and judged on all of it."""

    def __init__(self, teacher: Teacher, form: Form, basis: Basis, max_terms: int) -> None:
        self.form, self._teacher, self._basis = form, teacher, basis.for_form(form.multiplicative)
        self._matrix, self._y = teacher.transfer_set
        training, self._error = teacher.training, teacher.error
        if not form.relative:
            self._error *= float(form.scale(self._y, np.ones(1))[0]) * (training.y.mean() if training.positive else 1)
        wanted = max(hp.DISTILLATION.rows_per_measured * len(training), _FEWEST_ROWS)
        count = len(teacher.measured) + min(wanted, hp.DISTILLATION.rows_per_term * max(max_terms, 10))
        self._weights = 1.0 * (np.arange(len(self._y)) < count)  # 0 for the rows that only judge
        self._count = int(self._weights.sum())
        strictness = hp.DISTILLATION.designed_strictness if varies_base(training) else hp.DISTILLATION.strictness
        rules = rules_for(len(training), max_terms, strictness, patience=3)
        floor = self._count * max((hp.DISTILLATION.detail * self._error) ** 2, 1e-10)
        self._rules = replace(rules, floor=floor, outliers=False, novelty=hp.DISTILLATION.novelty)

    def select(self) -> float:
        """Select terms, and again with more weight where they are wild. Returns the description length."""
        start: list[Product] = []
        for _ in range(_ROUNDS):
            self._search, self._sizes = self._new_search()
            start = self._search.run(start).products
            misfits, residuals = self._judge(self.formula())
            wild = np.argsort(-misfits, kind="stable")[:_ADDED_ROWS]
            wild = wild[misfits[wild] > hp.DISTILLATION.wild_misfit + self._error]
            if not len(wild) or not self.form.relative:
                break
            self._weights[wild] = (
                np.maximum(self._weights[wild], 1) * np.maximum(misfits[wild] / residuals[wild], 1) ** 2
            )
        floor, search = self._rules.floor, self._search
        everywhere = floor + self._count * float(np.mean(misfits**2))
        return search.score() + self._rules.rows / 2 * float(np.log(everywhere / (floor + search.fit.rss)))

    def polished(self) -> Formula:
        """The formula after exchanging single terms, unless that makes it worse where they were not selected."""
        selected = self.formula()
        self._search.polish(1)
        before, after = (np.mean(self._judge(formula)[0] ** 2) for formula in (selected, self.formula()))
        return self.formula() if after <= before + self._rules.floor / self._count / 2 else selected

    def _new_search(self) -> tuple[StepwiseSearch, np.ndarray]:
        """A search on the rows with weight, and what each function was divided by to fit single precision."""
        rows, count = np.flatnonzero(self._weights), len(self._teacher.measured)
        functions, y = FunctionValues.of(self._basis, self._matrix[rows]), self._y[rows]
        sizes = np.abs(functions.values).max(axis=1, initial=1e-300)
        measured_fit = LeastSquares(functions.take(slice(count)), np.zeros(count), np.ones(count))
        target, scale = self.form.target(y), self.form.scale(y, self._weights[rows])
        scaled = functions.single(sizes)
        return StepwiseSearch(self._basis, scaled, target, scale, self._rules, measured_fit=measured_fit), sizes

    def formula(self) -> Formula:
        search = self._search
        weights = search.weights / [1, *(self._sizes[list(product)].prod() for product in search.products)]
        return search.basis.formula(search.products, weights, self.form.multiplicative)

    def _judge(self, formula: Formula) -> tuple[np.ndarray, np.ndarray]:
        """Each row's misfit, and the residual that least squares sees of it. The corners where it is extreme join."""
        if self.form.relative:
            corners = self._teacher.unmeasured.peaks(formula)
            if not self.form.multiplicative:
                corners = np.vstack([corners, self._teacher.unmeasured.lowest(formula.linear)])
            values = formula.predict(corners)
            if len(corners := corners[(values < self._y.min() / 2) | (values > 2 * self._y.max())]):
                self._matrix = np.vstack([self._matrix, corners])
                self._y = np.append(self._y, self._teacher.predict(corners))
                self._weights = np.append(self._weights, np.zeros(len(corners)))
        scale = self.form.scale(self._y, np.ones(len(self._y)))
        residuals = np.abs(formula.linear(self._matrix) - self.form.target(self._y)) * scale
        return misfit(formula.predict(self._matrix), self._y) if self.form.relative else residuals, residuals
