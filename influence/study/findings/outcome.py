"""What a study found, gathered from its folder or from a bare model: all that a report shows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

from influence.core import Metric, Notice, PathLike
from influence.measure import JOURNAL, Journal, read_journal
from influence.model import Model, given_fixed
from influence.optimize import Forecast, narrow
from influence.search import Problem, with_aim
from influence.space import Configuration, Expression, Space
from influence.study.agreement import Agreement, agreements
from influence.study.findings.favourites import before, latest_checks, shared_models
from influence.study.findings.finding import Finding, measured_findings, predicted_findings
from influence.study.folder.models import fit_journal, read_models
from influence.study.folder.record import Choices, read_record
from influence.trials import Purpose, Result, Trial, group_runs


@dataclass(frozen=True)
class Outcome:
    """`models` are by metric, the first objective's first. `findings` has one for each setting of the inputs.

    `space` is the whole space, and `bounds` the conditions on metrics. A bare model has no runs and no provenance.
    """

    title: str
    space: Space
    objectives: tuple[Metric, ...]
    models: dict[str, Model]
    findings: list[Finding]
    notices: list[Notice]
    bounds: tuple[Expression, ...] = ()
    measurements: Sequence[Trial] = ()
    results: Sequence[Result] = ()
    provenance: dict[str, Any] = field(default_factory=dict)
    folder: Path | None = None
    forecasts: Sequence[Forecast] = ()
    agreements: Sequence[Agreement] = ()

    @property
    def metric(self) -> Metric:
        return self.objectives[0]

    @property
    def model(self) -> Model:
        return self.models[self.metric.name]

    @property
    def from_python(self) -> bool:
        """Whether it is of a `Study` in Python, which has runs but no study file."""
        return bool(self.results) and not self.provenance.get("study_path")

    @property
    def finding(self) -> Finding:
        """The one for the target, across all inputs, or else for the default inputs."""
        return self.findings[0]

    @property
    def by_input(self) -> list[Finding]:
        """One for each setting of the inputs, in the order of their values."""
        findings = [finding for finding in self.findings if finding.inputs]
        return sorted(findings, key=lambda one: [self.space[name].code(value) for name, value in one.inputs.items()])


def load_outcome(path: PathLike, *, optimize: bool = True) -> Outcome:
    """Read a study's folder, finished or not, or a model file.

    Without `optimize`, a study's notices do not compare its winner with the formula's optimum, which takes time.
    """
    path = Path(path)
    if path.is_dir() and (path / JOURNAL).exists():
        return _of_folder(path, optimize=optimize)
    return of_models(read_models([path]), path.stem)


def of_models(models: dict[str, Model], title: str = "") -> Outcome:
    model = next(iter(models.values()))
    findings, notices = predicted_findings(Problem(model.space_, (model.metric_,)), models)
    title = model.space_.name or (model.metric_.name if title in ("", "model") else title)
    return Outcome(title, model.space_, (model.metric_,), models, findings, [*notices, *model.notices_])


def _of_folder(folder: Path, *, optimize: bool) -> Outcome:
    choices, forecasts, found = read_record(folder)
    outcome = _of_journal(read_journal(folder), read_models([folder]), choices, forecasts, optimize=optimize)
    return replace(outcome, agreements=[one for one in found if one.tried == len(outcome.results)])


def of_study(problem: Problem, journal: Journal, choices: Choices) -> Outcome:
    """Fit the models, and work out all else that a study's folder keeps."""
    models = fit_journal(journal, choices)
    forecasts = _forecasts(problem, journal.results, choices, models[problem.metrics[0].name])
    outcome = _of_journal(journal, models, choices, forecasts)
    return replace(outcome, agreements=agreements(problem, outcome.results, outcome.findings))


def _of_journal(
    journal: Journal,
    models: dict[str, Model],
    choices: Choices | None,
    forecasts: Sequence[Forecast],
    *,
    optimize: bool = True,
) -> Outcome:
    """There are no choices for a folder that only `measure` has filled."""
    space, folder, runs = journal.space, journal.folder, journal.revision.adjusted[0]
    names = dict.fromkeys(metric.name for metric in (*journal.objectives, *journal.metrics))
    models = {name: models[name] for name in names if name in models}
    outcome = of_runs(
        space,
        journal.objectives,
        models,
        runs,
        choices or Choices(),
        forecasts,
        journal.command_line,
        optimize=optimize,
    )
    path = journal.header.get("study_path") or folder
    return replace(
        outcome,
        title=space.name or (Path(path).stem if path else "Study"),
        notices=[*outcome.notices, *journal.notices],
        provenance=dict(journal.header) | ({"tune": asdict(choices), "seed": choices.seed} if choices else {}),
        folder=folder,
        forecasts=forecasts,
    )


def of_runs(
    space: Space,
    objectives: tuple[Metric, ...],
    models: dict[str, Model],
    measurements: Sequence[Trial],
    choices: Choices,
    forecasts: Sequence[Forecast] = (),
    command: Callable[[Configuration], str | None] = lambda _: None,
    *,
    optimize: bool = True,
) -> Outcome:
    results = group_runs(measurements)
    narrowed, bounds = narrow(space, models, choices.fix, choices.where)
    problem = with_aim(
        Problem(narrowed, objectives, bounds, choices.budget, choices.seed), choices.across, choices.target
    )
    findings, doubts = measured_findings(problem, results, models, forecasts, command, optimize=optimize)
    model = models[objectives[0].name]
    notices = [*doubts, *given_fixed(model.notices_, model.training_, choices.fix)]
    return Outcome(
        space.name or objectives[0].name, space, objectives, models, findings, notices, bounds, measurements, results
    )


def _forecasts(problem: Problem, results: Sequence[Result], choices: Choices, final: Model) -> list[Forecast]:
    """What the formula of the search's runs alone says of the configurations that were run to verify it."""
    space = problem.space
    results = list(compress(results, space.valid(space.encode(result.configuration for result in results))))
    if not (checks := [at for at, result in enumerate(results) if result.purpose == Purpose.CHECK]):
        return []
    begun = latest_checks(results[: checks[-1] + 1])[0]
    searched = [result for result in before(results, begun) if result.purpose != Purpose.CHECK]
    checked, forecasts = [results[at].configuration for at in checks], []
    for model in shared_models(problem, searched, problem.metrics[:1], **choices.learning).values():
        rows = space.encode(checked)
        predictions = model.predict_codes(rows), *model.interval_codes(rows, later=final)
        for configuration, *values in zip(checked, *predictions, strict=True):
            low, high = (float(end) if math.isfinite(end) else None for end in values[1:])
            forecasts.append(Forecast(configuration, float(values[0]), low, high))
    return forecasts
