"""What a study found, gathered from its folder or from a bare model: all that a report shows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from influence.api.study import observe
from influence.core.errors import InfluenceError
from influence.core.files import PathLike
from influence.core.metric import Metric
from influence.core.notices import Notice
from influence.measure.journal.reader import JOURNAL, Journal, read_journal
from influence.model.estimator import InfluenceRegressor
from influence.optimize.bounds import narrow
from influence.search.strategy import Problem
from influence.space.expression import Expression
from influence.space.option import Configuration
from influence.space.space import Space
from influence.study.favourites import fit_models
from influence.study.findings import Finding, measured_findings, predicted_findings
from influence.study.folder.models import MODEL, read_models
from influence.study.folder.record import Choices, Forecast, read_record
from influence.trials import Measurement, Result, group_runs


@dataclass(frozen=True)
class Outcome:
    """`models` are by metric, the first objective's first. `findings` has one for each setting of the inputs.

    `space` is the whole space, and `bounds` the conditions on metrics. A bare model has no runs and no provenance.
    """

    title: str
    space: Space
    objectives: tuple[Metric, ...]
    models: dict[str, InfluenceRegressor]
    findings: list[Finding]
    notices: list[Notice]
    bounds: tuple[Expression, ...] = ()
    measurements: Sequence[Measurement] = ()
    results: Sequence[Result] = ()
    provenance: dict[str, Any] = field(default_factory=dict)
    folder: Path | None = None

    @property
    def metric(self) -> Metric:
        return self.objectives[0]

    @property
    def model(self) -> InfluenceRegressor:
        return self.models[self.metric.name]

    @property
    def finding(self) -> Finding:
        """The one for the default inputs."""
        return self.findings[0]


def load_outcome(path: PathLike) -> Outcome:
    """Read a study's folder, finished or not, or a model file."""
    path = Path(path)
    if path.is_dir() and (path / JOURNAL).exists():
        return _of_folder(path)
    return of_models(read_models([path]), path.stem)


def of_models(models: dict[str, InfluenceRegressor], title: str = "") -> Outcome:
    model = next(iter(models.values()))
    findings, notices = predicted_findings(Problem(model.space_, (model.metric_,)), models)
    title = model.space_.name or (model.metric_.name if title in ("", "model") else title)
    return Outcome(title, model.space_, (model.metric_,), models, findings, [*notices, *model.notices_])


def _of_folder(folder: Path) -> Outcome:
    journal, (choices, forecasts) = read_journal(folder), read_record(folder)
    models = read_models([folder]) if (folder / MODEL).exists() else {}
    metrics = (*journal.objectives, *journal.metrics)
    if not _covers(models, journal.results, metrics[0]):
        models = fit_results(journal.space, journal.results, metrics, choices or Choices())
    if metrics[0].name not in models:
        raise InfluenceError("no run has succeeded yet", where=folder, fix=f"See why with: influence status {folder}")
    return of_journal(journal, {m.name: models[m.name] for m in metrics if m.name in models}, choices, forecasts)


def of_journal(
    journal: Journal, models: dict[str, InfluenceRegressor], choices: Choices | None, forecasts: Sequence[Forecast]
) -> Outcome:
    """There are no choices for a folder that only `measure` has filled."""
    space, folder, runs = journal.space, journal.path.parent, journal.measurements
    outcome = of_runs(space, journal.objectives, models, runs, choices or Choices(), forecasts, journal.command_line)
    return replace(
        outcome,
        title=space.name or Path(journal.header.get("study_path") or folder).stem,
        notices=[*outcome.notices, *journal.notices],
        provenance=dict(journal.header) | ({"tune": asdict(choices), "seed": choices.seed} if choices else {}),
        folder=folder,
    )


def of_runs(
    space: Space,
    objectives: tuple[Metric, ...],
    models: dict[str, InfluenceRegressor],
    measurements: Sequence[Measurement],
    choices: Choices,
    forecasts: Sequence[Forecast] = (),
    command: Callable[[Configuration], str | None] = lambda _: None,
) -> Outcome:
    results = group_runs(measurements)
    narrowed, bounds = narrow(space, models, choices.fix, choices.where)
    problem = Problem(narrowed, objectives, bounds, choices.budget, choices.seed)
    findings, doubts = measured_findings(problem, results, models, forecasts, command)
    notices = [*doubts, *models[objectives[0].name].notices_]
    return Outcome(
        space.name or objectives[0].name, space, objectives, models, findings, notices, bounds, measurements, results
    )


def _covers(models: dict[str, InfluenceRegressor], results: Sequence[Result], metric: Metric) -> bool:
    """Whether the stored models have seen every run. The study may have gone on since they were written."""
    return metric.name in models and models[metric.name].rows_ == sum(result.status == "ok" for result in results)


def fit_results(
    space: Space, results: Sequence[Result], metrics: Iterable[Metric], choices: Choices
) -> dict[str, InfluenceRegressor]:
    """A model for each metric that has values."""
    return fit_models(space, list(map(observe, results)), metrics, choices.seed, **choices.learning)
