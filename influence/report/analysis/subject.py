"""An outcome with what several parts of a report derive from it, each worked out once."""

import math
import os
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from influence.core import InfluenceError, PathLike, pick
from influence.model import InputEffects, Model, Pattern, Ranking, input_effects, steps_between, term_label
from influence.report.analysis.failures import patterns
from influence.report.analysis.interactions import Interaction, interactions_of
from influence.space import Configuration, Factor, Space, level_text, spread_out
from influence.study import Outcome, load_outcome, of_models

T = TypeVar("T")


class Step(NamedTuple):
    """`changed` are the step's options, and the children that come and go with them."""

    options: tuple[str, ...]
    changed: tuple[str, ...]
    title: str
    size: float


class Subject:
    """Options are seen as factors here: a one-hot group is one of them, and a constant is none."""

    def __init__(self, source: Outcome | Model) -> None:
        self._source = source
        self.model = source.model if isinstance(source, Outcome) else source
        self.space, self.metric = self.model.space_, self.model.metric_
        self.factors = {factor.name: factor for factor in self.space.factors}

    @cached_property
    def outcome(self) -> Outcome:
        """Finding a bare model's best configuration takes a search, which most plots can do without."""
        return self._source if isinstance(self._source, Outcome) else of_models({self.metric.name: self.model})

    @property
    def ranking(self) -> Ranking:
        return self.model.ranking_

    @property
    def sample(self) -> np.ndarray:
        """Valid configurations from all over the measured range."""
        return self.ranking.rows

    @property
    def mean_name(self) -> str:
        return f"{'geometric' if self.ranking.relative else 'arithmetic'} mean"

    @cached_property
    def influence(self) -> dict[str, float]:
        """The factors that move the prediction, by falling share. Those that have one together split it equally."""
        return {name: one.share / len(one.options) for one in self.ranking.credits for name in one.options}

    @cached_property
    def terms(self) -> list[dict[str, Any]]:
        """The rows of `terms_` after the base, each with its formula's terms as `parts`, and its `label`."""
        formula = self.model.formula_
        rows = list(map(dict, self.model.term_rows_[1:]))
        for row, group in zip(rows, formula.groups(), strict=True):
            row["parts"] = [formula.terms[position] for position in group]
            row["label"] = term_label(self.model, row)
        return sorted(rows, key=lambda row: -np.nan_to_num(row["share"]))

    @property
    def learning_curve(self) -> list[tuple[int, float]]:
        """The cross-validated error in percent, by the rows learned from."""
        return sorted(point for point in self.model.learning_curve_ if not math.isnan(point[1]))

    @cached_property
    def failure_patterns(self) -> list[Pattern]:
        return patterns(self.space, self.outcome.results)

    @cached_property
    def interactions(self) -> list[Interaction]:
        return interactions_of(self.model.formula_, self.model.population_, self.sample)

    @cached_property
    def input_effects(self) -> InputEffects | None:
        return input_effects(self.model)

    @cached_property
    def path_to_best(self) -> tuple[float, list[Step]]:
        """The default's prediction, and what each change to the best configuration adds to it, largest first."""
        finding = self.outcome.finding
        if finding.best is None:
            return finding.default.predicted[self.metric.name], []
        ends = finding.default.configuration, finding.best.configuration
        old, new = (level_texts(self.space, configuration) for configuration in ends)
        rows, steps = self.space.encode(ends[::-1]), []
        active = {factor.name for at, factor in enumerate(self.space.factors) if self._is_active(at, rows[:1])}
        for step in steps_between(self.model, rows):
            title = ", ".join(f"{name}: {old[name]} → {new[name]}" for name in step.options)
            title += "".join(f", with {name} = {new[name]}" for name in step.children if name in active)
            steps.append(Step(step.options, step.options + step.children, title, step.difference))
        return float(self.model.predict_codes(rows[1:])[0]), steps

    def _is_active(self, factor: int, row: np.ndarray) -> bool:
        return bool(self.model.population_.active(factor, row)[0])

    @cached_property
    def repeats(self) -> np.ndarray:
        """For each run of a repeated configuration, the configuration's median and the run's value."""
        name = self.metric.name
        repeated = (one for one in self.outcome.results if one.status == "ok" and len(one.values(name)) > 1)
        return np.array([(one.value(name), value) for one in repeated for value in one.values(name)]).reshape(-1, 2)

    def measured_levels(self, factor: Factor, most: int | None = None) -> np.ndarray:
        """The codes that the factor took, in order. For a group NaN is a level too, with no member on."""
        matrix = self.model.training_.matrix
        codes = np.unique(factor.codes(matrix if len(matrix) else self.sample))
        codes = codes if factor.grouped else codes[~np.isnan(codes)]
        return codes if most is None else spread_out(codes, most)

    def factor(self, name: str) -> Factor:
        return pick(self.factors, name, "option")


Source = Subject | Outcome | Model | PathLike


def subject_of(source: Source) -> Subject:
    if isinstance(source, Subject):
        return source
    if isinstance(source, str | os.PathLike):
        return Subject(load_outcome(source))
    if isinstance(source, Outcome | Model):
        return Subject(source)
    fix = "Pass a fitted model, or the path of a study's folder or a model file."
    raise InfluenceError(f"a {type(source).__name__} is not a model", fix=fix)


def need(material: T, lack: str) -> T:
    """Refuse to draw an empty plot."""
    if not (material.size if isinstance(material, np.ndarray) else material):
        raise InfluenceError(f"there is nothing to plot: {lack}")
    return material


def level_texts(space: Space, configuration: Configuration) -> dict[str, str]:
    row = space.encode([configuration])
    return {factor.name: level_text(factor, factor.codes(row)[0]) for factor in space.factors}


def is_input(factor: Factor) -> bool:
    return factor.options[0].role == "input"
