"""Optuna's studies: in a SQLite or journal storage, as `trials_dataframe` saves them, or in memory."""

from __future__ import annotations

import math
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from influence.core.errors import InfluenceError, brief, listed, require
from influence.core.metric import Metric
from influence.core.notices import Notice
from influence.formats.measurements import csv_table
from influence.formats.source import Source
from influence.formats.tables.names import snake_case
from influence.formats.tables.table import Run, Table, table_of_runs

_SQLITE = b"SQLite format 3\0"
_JOURNAL = re.compile(r'\s*\{\s*"op_code"\s*:')
_PARAM = re.compile(r"^params[_ ]", re.IGNORECASE)
_STATUS = {"COMPLETE": "ok", "FAIL": "failed", "PRUNED": "stopped"}


@dataclass(frozen=True)
class Trials:
    """What is needed of a study, also after its storage is gone."""

    name: str
    objectives: tuple[Metric, ...]
    trials: Sequence[Any]

    @classmethod
    def of(cls, study: Any) -> Trials:
        count = len(study.directions)
        names = study.metric_names or (["value"] if count == 1 else [f"values_{at}" for at in range(count)])
        objectives = tuple(
            Metric(name, "max" if direction.name == "MAXIMIZE" else "min")
            for name, direction in zip(names, study.directions, strict=True)
        )
        return cls(study.study_name, objectives, study.get_trials(deepcopy=False))


def recognises(source: Source) -> bool:
    if source.data.startswith(_SQLITE) or _JOURNAL.match(source.head):
        return True
    return csv_table.has_header(source, r"\bparams[_ ]", r"\b(state|number)\b", r"\bvalues?(\b|_)")


def read(source: Source) -> Table:
    if source.data.startswith(_SQLITE) or _JOURNAL.match(source.head):
        return table_of_studies(source.path, _stored_studies(source)).with_stated_goals()
    return _exported(csv_table.read(source))


def table_of_studies(path: Path, studies: Sequence[Trials]) -> Table:
    """The trials that ended. Several studies are told apart by a column of their names."""
    trials = [(study, trial) for study in studies for trial in study.trials]
    ended = [(study, trial) for study, trial in trials if trial.state.name in _STATUS and trial.params]
    names = list(dict.fromkeys(study.name for study, _ in ended))
    metrics = list(dict.fromkeys(metric for study, _ in ended for metric in study.objectives))
    if len({metric.name for metric in metrics}) < len(metrics):
        fix = "Copy one to a storage of its own with optuna.copy_study."
        raise InfluenceError(f"the studies {listed(names)} have different directions", fix=fix)
    column = "optuna_study" if any("study" in trial.params for _, trial in ended) else "study"
    runs = [_run(study, trial, {column: study.name} if len(names) > 1 else {}) for study, trial in ended]
    notices = _left_out(path, len(trials) - len(ended))
    if len(names) > 1:
        advice = f"""To use one, add --where "{column} == {names[0]!r}"."""
        notices.append(Notice("several-studies", f"{path} holds the studies {listed(names)}.", advice))
    return table_of_runs(path, runs, metrics, "trial", notices)


def _run(study: Trials, trial: Any, label: dict[str, str]) -> Run:
    # A pruned trial's value is that of an early step, which is not a measurement of the whole.
    status, values = _STATUS[trial.state.name], trial.values
    if status != "ok" or not all(map(math.isfinite, values)):
        return Run(label | _params(trial), {}, "failed" if status == "ok" else status, trial.number)
    named = {metric.name: value for metric, value in zip(study.objectives, values, strict=True)}
    return Run(label | _params(trial), named, number=trial.number)


def _params(trial: Any) -> dict[str, Any]:
    """None is a level like any other, where an empty cell would mean inactive."""
    return {name: "None" if value is None else value for name, value in trial.params.items()}


def _left_out(path: Path, count: int) -> list[Notice]:
    message = f"{path}: {count} of the trials had not ended, or had no parameters, and are left out."
    return [Notice("unfinished-trials", message)] if count else []


def _stored_studies(source: Source) -> list[Trials]:
    """Optuna writes to a storage that it opens, so it gets a copy."""
    optuna = require("optuna", "optuna")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "storage"
        copy.write_bytes(source.data)
        try:
            if source.data.startswith(_SQLITE):
                if (log := Path(f"{source.path}-wal")).is_file():
                    Path(f"{copy}-wal").write_bytes(log.read_bytes())
                storage = optuna.storages.RDBStorage(f"sqlite:///{copy}")
            else:
                copy.write_text(source.text, encoding="utf-8")
                storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(copy)))
            names = optuna.get_all_study_names(storage)
            return [Trials.of(optuna.load_study(study_name=name, storage=storage)) for name in names]
        except Exception as error:  # a damaged storage raises whatever its database layer does
            cause = f"Optuna cannot read this storage ({type(error).__name__}: {brief(str(error), 200)})"
            raise InfluenceError(cause, fix="Copy it again, or run `optuna storage upgrade` on it.") from None


def _exported(table: Table) -> Table:
    """The columns of `trials_dataframe`. It does not keep the directions."""
    params = [name for name in table.columns if _PARAM.match(name)]
    values = [name for name in table.columns if re.match(r"values?(_|$)", snake_case(name))]
    if not (params and values):
        return table
    state = next((table.cells[name] for name in table.columns if name.lower() == "state"), None)
    cells = table.cells.assign(state="COMPLETE" if state is None else state.str.upper().str.removeprefix("TRIALSTATE."))
    if len(odd := cells[~cells["state"].isin([*_STATUS, "RUNNING", "WAITING"])]):
        fix = f"Use one of: {listed(_STATUS)}."
        raise InfluenceError(f"unknown state {brief(odd['state'].iloc[0])}", where=table.where(odd.index[0]), fix=fix)
    ended = cells[cells["state"].isin(_STATUS) & (cells[params] != "").any(axis=1)]
    runs = [
        Run(
            {_PARAM.sub("", name): row[name] for name in params},
            {name: row[name] for name in values} if row["state"] == "COMPLETE" else {},
            _STATUS[row["state"]],
            line,
        )
        for line, row in zip(ended.index, ended.to_dict("records"), strict=True)
    ]
    notices = [*table.notices, *_left_out(table.path, len(table.cells) - len(ended))]
    return table_of_runs(table.path, runs, [Metric(name) for name in values], "line", notices)
