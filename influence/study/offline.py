"""Tuning when the user runs the configurations: learn from their files, and say what to run next."""

import os
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

from influence.core import InfluenceError, Notice, check_table, located
from influence.formats import StudyFile, read_dataset, write_table
from influence.measure import METRIC_KEYS, declared_metric, sole_objective
from influence.optimize import narrow
from influence.search import Problem, with_aim
from influence.study.findings.favourites import fit_models
from influence.study.findings.outcome import Outcome, of_runs
from influence.study.folder.models import write_models
from influence.study.folder.record import Choices
from influence.study.search import Search
from influence.trials import group_runs

_BATCH = 8


def advise(
    study: StudyFile, out: Path, choices: Choices, *, batch: int, notify: Callable[[Notice], None]
) -> tuple[Outcome, Path]:
    """The outcome of the files in `choices.earlier`, and a plan of the next runs: empty once the budget is spent."""
    with located(study.path):
        declared = {name: check_table(raw, METRIC_KEYS, f"metric {name!r}") for name, raw in study.metrics.items()}
    datasets = [read_dataset(path, space=study.space, metric=list(declared) or None) for path in choices.earlier]
    for notice in (notice for dataset in datasets for notice in dataset.notices):
        notify(notice)
    metrics = [declared_metric(name, raw) for name, raw in declared.items()]
    metrics = metrics or [datasets[0].objective(fix="Give it a goal under [metrics]."), *datasets[0].metrics[1:]]
    objectives = tuple(m for m in metrics if "goal" in declared.get(m.name, {}))
    with located(study.path):
        objectives = objectives or (sole_objective(metrics[0]) if declared else metrics[0],)
    runs = [run for dataset in datasets for run in dataset.measurements]
    results = group_runs(runs)
    models = fit_models(study.space, results, (*objectives, *metrics), choices.seed, **choices.learning)
    if objectives[0].name not in models:
        raise InfluenceError(f"no row has a value of {objectives[0].name}", where=choices.earlier[0], fix="Add some.")
    space, bounds = narrow(study.space, models, choices.fix, choices.where)
    problem = with_aim(Problem(space, objectives, bounds, choices.budget, choices.seed), choices.across, choices.target)
    planned = Search(problem, choices.strategy, results, **choices.learning).upcoming(
        results, batch if batch > 1 else _BATCH
    )
    if not planned:
        message = "The plan is empty: the budget is spent, or nothing is left to run."
        notify(Notice("complete", message, "A larger --budget may go on."))
    # A plan that was filled in and handed back holds measurements, so each gets a name of its own.
    plan = next(path for n in count(1) if not (path := out / f"plan-{n}.csv").exists())
    write_table(plan, space.frame(space.encode(planned)))
    write_models(out, models)
    study_path = os.path.relpath(study.path, out)
    provenance = {"study": study.text, "study_path": study_path, "seed": choices.seed, "tune": asdict(choices)}
    return replace(of_runs(study.space, objectives, models, runs, choices), provenance=provenance, folder=out), plan
