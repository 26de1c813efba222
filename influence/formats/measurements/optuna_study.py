"""Optuna's studies: in a SQLite or journal storage, as `trials_dataframe` saves them, or in memory."""

from __future__ import annotations

import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from influence.core import InfluenceError, Metric, Notice, brief, listed, located, require
from influence.formats.measurements import csv_table
from influence.formats.source import Source, parse_json
from influence.formats.tables.cells import is_absent
from influence.formats.tables.names import snake_case
from influence.formats.tables.table import Gap, RawRun, Table, table_of_runs

_SQLITE = b"SQLite format 3\0"
_JOURNAL = re.compile(r'\s*\{(?=.*"op_code"\s*:)(?=.*"worker_id"\s*:)')
_PARAM = re.compile(r"^params[_ ]", re.IGNORECASE)
_CONSTRAINT = re.compile(r"system[_ ]attrs[_ ]constraints(:|$)", re.IGNORECASE)
_INFEASIBLE = "infeasible"  # a trial that broke a constraint must not win, and tables read this word as a failure
_STATUS = {"COMPLETE": "ok", "FAIL": "failed", "PRUNED": "stopped"}


@dataclass(frozen=True)
class OptunaStudy:
    """What is needed of a study, also after its storage is gone."""

    name: str
    objectives: tuple[Metric, ...]
    trials: Sequence[Any]

    @classmethod
    def of(cls, study: Any) -> OptunaStudy:
        objectives = objectives_of(study.directions, study.metric_names)
        return cls(study.study_name, objectives, study.get_trials(deepcopy=False))


def objectives_of(directions: Sequence[Any], names: Sequence[str] | None = None) -> tuple[Metric, ...]:
    """A study's metrics. Without names, they are called as in `trials_dataframe`."""
    names = names or (["value"] if len(directions) == 1 else [f"values_{at}" for at in range(len(directions))])
    return tuple(
        Metric(name, "max" if direction.name == "MAXIMIZE" else "min")
        for name, direction in zip(names, directions, strict=True)
    )


def violation(system_attrs: Mapping[str, Any]) -> float | None:
    """The largest of a trial's constraint values, which is above 0 if the trial is infeasible.

    A sampler's `constraints_func` stores them as one list, and Optuna 5's `set_constraint` each under its own key.
    """
    named = [value for key, value in system_attrs.items() if key.startswith("constraints:")]
    return max([*(system_attrs.get("constraints") or ()), *named], default=None)


def recognises(source: Source) -> bool:
    if source.data.startswith(_SQLITE) or _JOURNAL.match(source.head):
        return True
    return csv_table.has_header(source, r"\bparams[_ ]", r"\b(state|number)\b", r"\bvalues?(\b|_)")


def read(source: Source) -> Table:
    if source.data.startswith(_SQLITE) or _JOURNAL.match(source.head):
        return table_of_studies(source.path, _stored_studies(source)).with_stated_goals()
    return _exported(csv_table.read(source))


def table_of_studies(path: Path, studies: Sequence[OptunaStudy]) -> Table:
    """The trials that ended. Several studies are told apart by a column of their names."""
    total = sum(len(study.trials) for study in studies)
    studies = [replace(study, trials=ended) for study in studies if (ended := list(filter(_has_ended, study.trials)))]
    studies = _with_own_metrics(studies)
    trials = [(study, trial) for study in studies for trial in study.trials]
    names = [study.name for study in studies]
    column = "optuna_study" if any("study" in trial.params for _, trial in trials) else "study"
    runs = [_run(study, trial, {column: study.name} if len(names) > 1 else {}) for study, trial in trials]
    notices = _left_out(path, total - len(trials))
    if len(names) > 1:
        advice = f"""To use one, add --where "{column} == {names[0]!r}"."""
        notices.append(Notice("several-studies", f"{path} holds the studies {listed(names)}.", advice))
    metrics = list(dict.fromkeys(metric for study in studies for metric in study.objectives))
    uses = (f"""--where "{column} == {study.name!r}" --metric {study.objectives[0].name!r}""" for study in studies)
    gap = Gap(f"the studies {listed(names)} have different objectives", f"Pick one: {' or '.join(islice(uses, 3))}.")
    return replace(table_of_runs(path, runs, metrics, "trial", notices), gaps={metric.name: gap for metric in metrics})


def _has_ended(trial: Any) -> bool:
    return trial.state.name in _STATUS and bool(trial.params)


def _with_own_metrics(studies: list[OptunaStudy]) -> list[OptunaStudy]:
    """Where one name stands for objectives of both directions, each study's get its name in front."""
    metrics = {metric for study in studies for metric in study.objectives}
    if len({metric.name for metric in metrics}) == len(metrics):
        return studies
    return [
        replace(study, objectives=tuple(replace(m, name=f"{study.name}/{m.name}") for m in study.objectives))
        for study in studies
    ]


def _run(study: OptunaStudy, trial: Any, label: dict[str, str]) -> RawRun:
    # A pruned trial's value is that of an early step, which is not a measurement of the whole.
    status, values = _STATUS[trial.state.name], trial.values
    if status != "ok" or not all(map(math.isfinite, values)):
        return RawRun(label | _params(trial), {}, "failed" if status == "ok" else status, trial.number)
    if (violation(trial.system_attrs) or 0) > 0:
        return RawRun(
            label | _params(trial), {m.name: _INFEASIBLE for m in study.objectives}, _INFEASIBLE, trial.number
        )
    named = {metric.name: value for metric, value in zip(study.objectives, values, strict=True)}
    return RawRun(label | _params(trial), named, number=trial.number)


def _params(trial: Any) -> dict[str, Any]:
    """None is a level like any other, where an empty cell would mean inactive."""
    return {name: "None" if value is None else value for name, value in trial.params.items()}


def _left_out(path: Path, count: int) -> list[Notice]:
    message = f"{path}: {count} of the trials had not ended, or had no parameters, and are left out."
    return [Notice("unfinished-trials", message)] if count else []


def _stored_studies(source: Source) -> list[OptunaStudy]:
    """Optuna writes to a storage that it opens, so it gets a copy."""
    optuna = require("optuna", "optuna")
    journal = "" if source.data.startswith(_SQLITE) else _whole_lines(source.text)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "storage"
        copy.write_bytes(source.data)
        try:
            if source.data.startswith(_SQLITE):
                if (log := Path(f"{source.path}-wal")).is_file():
                    Path(f"{copy}-wal").write_bytes(log.read_bytes())
                storage = optuna.storages.RDBStorage(f"sqlite:///{copy}")
            else:
                copy.write_text(journal, encoding="utf-8")
                storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(copy)))
            names = optuna.get_all_study_names(storage)
            return [_checked(OptunaStudy.of(optuna.load_study(study_name=name, storage=storage))) for name in names]
        except Exception as error:  # a damaged storage raises whatever its database layer does
            cause = f"Optuna cannot read this storage ({type(error).__name__}: {brief(str(error), 200)})"
            fix = "Copy it again." if journal else "Copy it again, or run `optuna storage upgrade` on it."
            raise InfluenceError(cause, fix=fix) from None


def _checked(study: OptunaStudy) -> OptunaStudy:
    """Optuna takes a journal's values as they stand."""
    msgspec.convert([study.name, *(metric.name for metric in study.objectives)], list[str])
    for trial in study.trials:
        msgspec.convert(list(trial.params), list[str])
        msgspec.convert(violation(trial.system_attrs), float | None)
        if trial.state.name == "COMPLETE" and len(msgspec.convert(trial.values, list[float])) != len(study.objectives):
            raise ValueError(f"trial {trial.number} has not one value for each objective")
    return study


def _whole_lines(journal: str) -> str:
    """Optuna fails on a blank line, and silently drops a last line that is damaged or has no line break."""
    *lines, last = journal.split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip():
            parse_json(line, number)
    with suppress(InfluenceError):  # a worker may still be writing it
        parse_json(last)
        lines.append(last)
    return "".join(f"{line}\n" for line in lines if line.strip())


def _exported(table: Table) -> Table:
    """The columns of `trials_dataframe`. It does not keep the directions."""
    params = [name for name in table.columns if _PARAM.match(name)]
    values = [name for name in table.columns if re.match(r"values?(_|$)", snake_case(name))]
    if not (params and values):
        return table
    states = next((name for name in table.columns if name.lower() == "state"), None)
    constraints, runs = list(filter(_CONSTRAINT.match, table.columns)), []
    for line, row in table.records():
        state = row[states].upper().removeprefix("TRIALSTATE.") if states else "COMPLETE"
        with located(table.where(line)):
            if state not in (*_STATUS, "RUNNING", "WAITING"):
                raise InfluenceError(f"unknown state {brief(state)}", fix=f"Use one of: {listed(_STATUS)}.")
            broken = [name for name in constraints if _is_broken(name, row[name])]
        if state in _STATUS and any(row[name] for name in params):
            status = _INFEASIBLE if state == "COMPLETE" and broken else _STATUS[state]
            results = {name: {"ok": row[name], _INFEASIBLE: _INFEASIBLE}.get(status) for name in values}
            runs.append(RawRun({_PARAM.sub("", name): row[name] for name in params}, results, status, line))
    notices = [*table.notices, *_left_out(table.path, len(table.lines) - len(runs))]
    return table_of_runs(table.path, runs, [Metric(name) for name in values], "line", notices)


def _is_broken(constraint: str, cell: str) -> bool:
    try:
        return any(value > 0 for value in _constraint_values(cell))
    except ValueError:
        cause = f"{brief(cell)} in column {constraint!r} is not a constraint's value"
        raise InfluenceError(cause, fix="Write it like -1.5.") from None


def _constraint_values(cell: str) -> list[float]:
    """A number, or a list as Python prints it. `(1.5)` is neither: a spreadsheet means -1.5 by it."""
    if re.fullmatch(r"\[.*\]|\(.*,.*\)|\(\)", cell):
        return [float(word) for word in re.split(r"[\s,()\[\]]+|np\.[a-z]+[0-9]+", cell) if word]
    return [] if is_absent(cell) or cell == "None" else [float(cell)]
