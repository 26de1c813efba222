"""An outcome with what several parts of a report derive from it, each worked out once."""

import os
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from influence.core import InfluenceError, PathLike, pick
from influence.model import Attribution, InfluenceRegressor, shap_values
from influence.report.analysis.interactions import Interaction, interactions_of
from influence.space import Configuration, Factor, Space, level_text, spread_out
from influence.study import Outcome, load_outcome, of_models

T = TypeVar("T")

_SAMPLE = 200
_ROUNDING = 1e-9


class Step(NamedTuple):
    option: str
    title: str
    size: float


class Subject:
    """Options are seen as factors here: a one-hot group is one of them, and a constant is none."""

    def __init__(self, source: Outcome | InfluenceRegressor) -> None:
        self._source = source
        self.model = source.model if isinstance(source, Outcome) else source
        self.space, self.metric = self.model.space_, self.model.metric_
        self.factors = {factor.name: factor for factor in self.space.factors}

    @cached_property
    def outcome(self) -> Outcome:
        """Finding a bare model's best configuration takes a search, which most plots can do without."""
        return self._source if isinstance(self._source, Outcome) else of_models({self.metric.name: self.model})

    @cached_property
    def sample(self) -> np.ndarray:
        """The configurations to average over: measured ones, or random ones for an imported formula."""
        measured = self.model.training_.matrix
        rng = np.random.default_rng(0)
        if not len(measured):
            return self.space.random(_SAMPLE, rng)
        return measured[rng.permutation(len(measured))[:_SAMPLE]]

    @cached_property
    def attribution(self) -> Attribution:
        return shap_values(self.model, self.sample, self.sample)

    @cached_property
    def influence(self) -> dict[str, float]:
        """The factors that move the prediction, by falling share of the mean absolute SHAP value."""
        sizes = np.abs(self.attribution.values).mean(axis=0)
        floor = _ROUNDING * max(abs(self.attribution.base), sizes.sum())
        ranked = (at for at in np.argsort(-sizes, kind="stable") if sizes[at] > floor)
        return {self.attribution.names[at]: float(sizes[at] / sizes.sum()) for at in ranked}

    @cached_property
    def terms(self) -> list[dict[str, Any]]:
        """The rows of `terms_` after the base, each with its formula's terms as `parts`."""
        formula = self.model.formula_
        rows = self.model.terms_.to_dict("records")[1:]
        for row, group in zip(rows, formula.groups(), strict=True):
            row["parts"] = [formula.terms[position] for position in group]
        return sorted(rows, key=lambda row: -np.nan_to_num(row["share"]))

    @cached_property
    def interactions(self) -> list[Interaction]:
        return interactions_of(self.model.formula_, self.space.factors, self.sample)

    @cached_property
    def path_to_best(self) -> tuple[float, list[Step]]:
        """The default's prediction, and what each change to the best configuration adds to it, largest first."""
        finding = self.outcome.finding
        if finding.best is None:
            return finding.default.predicted[self.metric.name], []
        ends = finding.default.configuration, finding.best.configuration
        old, new = (level_texts(self.space, configuration) for configuration in ends)
        parts = shap_values(self.model, self.space.encode(ends[1:]), self.space.encode(ends[:1]))
        steps = [
            Step(name, f"{name}: {old[name]} → {new[name]}", float(size))
            for name, size in zip(parts.names, parts.values[0], strict=True)
            if abs(size) > _ROUNDING * abs(parts.base)
        ]
        return float(parts.base), sorted(steps, key=lambda step: -abs(step.size))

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


Source = Subject | Outcome | InfluenceRegressor | PathLike


def subject_of(source: Source) -> Subject:
    if isinstance(source, Subject):
        return source
    if isinstance(source, str | os.PathLike):
        return Subject(load_outcome(source))
    if isinstance(source, Outcome | InfluenceRegressor):
        return Subject(source)
    fix = "Pass a fitted model, or the path of a study folder or a model file."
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
