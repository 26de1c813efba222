"""The table of a script's commands, and those that load, choose and write."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from influence.core import InfluenceError, brief, pick, read_text
from influence.formats.source import MAX_MODEL_BYTES
from influence.formats.space_readers import read_space
from influence.formats.tables.names import plain_name
from influence.space import row_keys
from influence.splconqueror.formats.arithmetic import ROOT
from influence.splconqueror.formats.layout import OptionLayout
from influence.splconqueror.formats.printing import configurations_csv, configurations_text
from influence.splconqueror.script import learning_commands as learning
from influence.splconqueror.script import measured, sampling
from influence.splconqueror.script.session import GlobalScope, ScriptScope, ScriptState
from influence.splconqueror.script.settings import MlSettings, ignored_settings

Command = Callable[[ScriptState, str], None]


def _log(session: ScriptState, text: str) -> None:
    session.log.open(session.files.path(text))
    _log_settings(session)


def _log_settings(session: ScriptState) -> None:
    session.log.line(f"Current machine learning settings: {session.choices.settings}")


def _model(session: ScriptState, text: str) -> None:
    space, notices = read_space(session.files.input(text))
    space.check()
    for notice in notices:
        session.report(str(notice))
    session.loaded.layout, session.loaded.tables, session.loaded.order, session.rounds = OptionLayout(space), {}, [], []


def _metric(session: ScriptState, text: str) -> None:
    session.loaded.metric = text or None


def _load(command: str, session: ScriptState, text: str) -> None:
    text, unchecked = re.subn(r"^check:\w+\s+", "", text)
    if unchecked:
        session.report("no effect here: check (rows are always checked against the model, which takes no time).")
    path = session.loaded.paths[command] = session.files.input(text)
    # The nfp line may come later, or may still name the metric of an earlier file.
    rows = measured.load(path, session.layout.space, None, session.report)
    session.loaded.tables = {key: table for key, table in session.loaded.tables.items() if key[0] != path}
    session.loaded.tables |= {(path, None): rows, (path, rows.metric): rows}
    if command == "all":
        session.log.line("Configs with too large deviation: 0")
    session.log.line(f"{len(rows)} configurations loaded." if command == "all" else "Evaluation set loaded.")


def _settings(session: ScriptState, text: str) -> None:
    _set(session, [word.partition(":")[::2] for word in text.split()])
    _log_settings(session)


def _settings_file(session: ScriptState, text: str) -> None:
    lines = (
        line.partition("#")[0].strip() for line in read_text(session.files.input(text), MAX_MODEL_BYTES).split("\n")
    )
    _set(session, [re.sub(r"[\s:]+", " ", line, count=1).partition(" ")[::2] for line in lines if line])


def _set(session: ScriptState, pairs: list[tuple[str, str]]) -> None:
    for remark in ignored_settings(key for key, _ in pairs):
        session.report(remark)
    session.choices.settings = MlSettings().changed(pairs)


def _sampler(kind: str, name: str, session: ScriptState, text: str) -> None:
    if line := sampling.read_line(kind, f"{name} {text}", session.seed, session.report):
        session.choices.lines.append(line)


def _select_all(session: ScriptState, text: str) -> None:
    if text.lower() not in ("true", "false"):
        raise InfluenceError(f"{brief(text)} is neither true nor false", fix="Write select-all-measurements true.")
    session.choices.all_measurements = text.lower() == "true"


def _order(session: ScriptState, text: str) -> None:
    known = {name: name for name in (ROOT, *session.layout.by_name)}
    session.loaded.order = [pick(known, plain_name(word), "option") for word in text.split()]


def _print_configurations(session: ScriptState, text: str) -> None:
    name, *affixes = text.split(maxsplit=2) or [""]
    path, layout, order = session.files.path(name), session.layout, session.loaded.order
    matrix = session.measurements().matrix if session.choices.all_measurements else session.sample()
    if not len(matrix):
        session.report("there is no sampling line, so no configuration is written.")
    if path.suffix.lower() != ".csv":
        session.files.write(path, configurations_text(layout, matrix, order, *affixes))
        return
    columns = {}
    if session.loaded.metric and "all" in session.loaded.paths:
        known = dict(zip(row_keys(session.measurements().matrix), session.measurements().y, strict=True))
        columns[session.loaded.metric] = np.array([known.get(key, np.nan) for key in row_keys(matrix)])
    session.files.write(path, configurations_csv(layout, matrix, columns, order))


def _print_measurements(session: ScriptState, text: str) -> None:
    rows = session.measurements()
    columns = {str(name): rows.means[name].to_numpy() for name in [*rows.means.columns[1:], rows.metric]}
    session.files.write(session.files.path(text), configurations_csv(session.layout, rows.matrix, columns))


def _clean(session: ScriptState, _: str) -> None:
    session.choices, session.rounds = ScriptScope(session.choices.settings), []


def _clean_all(session: ScriptState, text: str) -> None:
    _clean(session, text)
    session.loaded = GlobalScope()


def _skip(reason: str, name: str, session: ScriptState, _: str) -> None:
    session.report(f"no effect here: {name} ({reason}).")


_WITHOUT_EFFECT = {
    "Influence brings its own solver": ("solver",),
    "scikit-learn is not called; try influence fit --learner blend": (
        "learn-python",
        "learn-python-opt",
        "define-python-path",
    ),
    "a script is quick to run again": ("save", "resume-dump", "resume-log"),
    "use predict-all-configs-splconqueror FILE": ("predict-configs-splconqueror", "predict-configurations"),
}
COMMANDS: dict[str, Command] = {
    "log": _log,
    "vm": _model,
    "nfp": _metric,
    "all": partial(_load, "all"),
    "evaluationset": partial(_load, "evaluationset"),
    "mlsettings": _settings,
    "load-mlsettings": _settings_file,
    "printsettings": lambda session, _: session.log.line(str(session.choices.settings)),
    **{kind: partial(_sampler, kind, "") for kind in sampling.SAMPLERS},
    "select-all-measurements": _select_all,
    "learn-splconqueror": learning.learn,
    "learn-splconqueror-opt": learning.learn_with_best_settings,
    "analyze-learning": learning.analyze,
    "predict-all-configs-splconqueror": learning.predict_all,
    "truemodel": learning.fit_true_model,
    "evaluate-model": learning.evaluate_models,
    "optionorder": _order,
    "printconfigs": _print_configurations,
    "measurementstocsv": _print_measurements,
    "clean-sampling": _clean,
    "clean-learning": _clean,
    "clean-global": _clean_all,
    **{name: partial(_skip, reason, name) for reason, names in _WITHOUT_EFFECT.items() for name in names},
    # The spellings of SPL Conqueror's earlier versions.
    **{name: partial(_sampler, "binary", name) for name in sampling.SAMPLERS["binary"]},
    "expdesign": partial(_sampler, "numeric", ""),
    "load_mlsettings": _settings_file,
    "start": learning.learn,
    "learnwithallmeasurements": learning.learn_from_all,
    "learn-all-splconqueror": learning.learn_from_all,
    "optimize-parameter": learning.learn_with_best_settings,
    "predictall": learning.predict_all,
}
