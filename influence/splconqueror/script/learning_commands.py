"""The commands that learn, judge and apply formulas."""

import itertools
import math
import re
from pathlib import Path

import numpy as np

from influence.core import InfluenceError, located
from influence.model import Formula
from influence.splconqueror.formats.arithmetic import number_text
from influence.splconqueror.formats.formula_reader import formula_lines, read_formula
from influence.splconqueror.formats.formula_writer import formula_text
from influence.splconqueror.formats.printing import configurations_csv
from influence.splconqueror.script import rounds
from influence.splconqueror.script.measured import MeanValues, look_up
from influence.splconqueror.script.session import LearnedFormula, ScriptState
from influence.splconqueror.script.settings import MlSettings, ignored_settings, is_followed

_HEADER = (
    "Round, Model, LearningError, LearningErrorRel, ValidationError, ValidationErrorRel, ElapsedSeconds, "
    "ModelComplexity, BestCandidate, BestCandidateSize, BestCandidateScore, TestError"
)
_FOLDS = 5
_MOST_COMBINATIONS = 200


def _sets(session: ScriptState) -> tuple[MeanValues, MeanValues]:
    """The rows to learn from and to validate on. Either stands in for the other."""
    measured = session.measurements()
    if session.loaded.metric is None and len(measured.means.columns) > 1:
        session.report(f"there is no nfp line, so {measured.metric!r} is learned.")
    if session.choices.all_measurements:
        return measured, measured
    space = session.layout.space
    sets = [look_up(space, measured, session.sample(validation), session.report) for validation in (False, True)]
    if not (filled := [rows for rows in sets if len(rows)]):
        fix = "Add a sampling line such as 'binary pairwise', or 'select-all-measurements true'."
        raise InfluenceError("there is no measured configuration to learn from", fix=fix)
    return filled[0], filled[-1]


def learn(session: ScriptState, _: str) -> None:
    _learn(session, *_sets(session), session.choices.settings)


def learn_from_all(session: ScriptState, _: str) -> None:
    _learn(session, session.measurements(), session.measurements(), session.choices.settings)


def _learn(session: ScriptState, learning: MeanValues, validation: MeanValues, settings: MlSettings) -> None:
    sizes = f"NumberOfConfigurationsLearning:{len(learning)} NumberOfConfigurationsValidation:{len(validation)}"
    session.log.line(f"Learning: {sizes}")
    session.rounds, session.ending = rounds.learn(session.layout.space, learning, validation, settings)
    for number, learned in enumerate(session.rounds, 1):
        session.log.line(learned.line(number, session.layout))
    last = session.rounds[-1]
    minutes, seconds = divmod(last.seconds, 60)
    session.log.line(f"Elapsed={minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:010.7f}")
    session.log.line("Finished")
    text = formula_text(last.formula, session.layout) or ""
    error = rounds.error(last.formula, session.test_set, settings)
    session.results.append(LearnedFormula(learning.metric, len(learning), text, settings.loss, error))
    session.log.flush()


def learn_with_best_settings(session: ScriptState, text: str) -> None:
    """Try each combination of `key=[a,b]` by cross-validation, then learn with the best."""
    grid = {key: values.split(",") for key, values in re.findall(r"([\w-]+)=\[([^\]]*)\]", text.replace(", ", ","))}
    for remark in ignored_settings(grid):
        session.report(remark)
    grid = {key: values for key, values in grid.items() if is_followed(key)}
    if math.prod(map(len, grid.values())) > _MOST_COMBINATIONS:
        raise InfluenceError(f"more than {_MOST_COMBINATIONS} combinations of settings", fix="List fewer values.")
    choices = [list(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    given = {key: int(value) for key, value in re.findall(r"\b(seed|samples):([0-9]{1,9})", text)}
    rng = np.random.default_rng(given.get("seed", session.seed))
    if "randomized" in text.lower():
        choices = [choices[at] for at in rng.permutation(len(choices))[: max(1, given.get("samples", 10))]]
    learning, validation = _sets(session)
    folds = rng.permutation(len(learning)) % _FOLDS
    errors = [_held_out_error(session, learning, folds, session.choices.settings.changed(pairs)) for pairs in choices]
    best = choices[int(np.argmin(errors))]
    session.log.line(f"Error of optimal parameters: {number_text(min(errors))}")
    session.log.line("Optimal parameters " + "".join(f"{key}:{value};" for key, value in best))
    _learn(session, learning, validation, session.choices.settings.changed(best))


def _held_out_error(session: ScriptState, rows: MeanValues, folds: np.ndarray, settings: MlSettings) -> float:
    """Always the relative error, so that different losses can be compared."""
    if len(rows) < _FOLDS:
        raise InfluenceError(f"cross-validation needs {_FOLDS} configurations", fix="Sample more.")
    errors = []
    for fold in range(_FOLDS):
        kept, held = rows.take(np.flatnonzero(folds != fold)), rows.take(np.flatnonzero(folds == fold))
        formula = rounds.learn(session.layout.space, kept, kept, settings)[0][-1].formula
        errors.append(rounds.error(formula, held, MlSettings()))
    return float(np.mean(errors))


def analyze(session: ScriptState, _: str) -> None:
    learned = session.learned
    for line in (_HEADER, "Models:", f"Termination reason: {session.ending}"):
        session.log.line(line)
    for number, one in enumerate(learned, 1):
        error = rounds.error(one.formula, session.test_set, session.choices.settings)
        session.log.line(one.line(number, session.layout) + number_text(error))
    session.log.line("Analyze finished")


def predict_all(session: ScriptState, text: str) -> None:
    _write_predictions(session, session.learned[-1].formula, session.files.path(text))


def _write_predictions(session: ScriptState, formula: Formula, path: Path) -> None:
    measured = session.measurements()
    columns = {measured.metric: measured.y, "Prediction": formula.predict(measured.matrix)}
    session.files.write(path, configurations_csv(session.layout, measured.matrix, columns, session.loaded.order))


def _formulas(session: ScriptState, text: str) -> tuple[list[tuple[str, Formula]], Path | None]:
    """The lines of the first file named, and the second file if there is one."""
    source, _, output = text.partition(" ")
    path = session.files.input(source)
    lines = formula_lines(path)
    layout = session.layout
    with located(path):
        if not lines:
            raise InfluenceError("there is no formula", fix="Write one on each line.")
        formulas = [(line, read_formula(line, layout)) for line in lines]
    return formulas, session.files.path(output.strip()) if output else None


def _judge(session: ScriptState, formula: Formula, text: str, output: Path | None) -> None:
    error = number_text(rounds.error(formula, session.measurements(), session.choices.settings))
    complexity = 1 + sum(map(rounds.size, formula.terms))
    session.log.line(f"0;{text};{error};{error};{error};{error};0;{complexity};;0;0;")
    if output:
        session.log.line(f"Writing the predictions to {output}.")
        _write_predictions(session, formula, output)


def evaluate_models(session: ScriptState, text: str) -> None:
    formulas, output = _formulas(session, text)
    for number, (line, formula) in enumerate(formulas):
        _judge(session, formula, line, output and output.parent / f"{output.stem}_{number}{output.suffix}")


def fit_true_model(session: ScriptState, text: str) -> None:
    """The file has one term on each line, and their coefficients are fitted to all measurements."""
    terms, output = _formulas(session, text)
    measured = session.measurements()
    design = np.column_stack([formula.predict(measured.matrix) for _, formula in terms])
    if not np.isfinite(design**2).all():
        raise InfluenceError("a term is too large to compute with", fix="Leave it out.")
    weights = rounds.weights(design, measured.y, session.choices.settings)
    lines = (f"( {line} )" if re.search("[-+]", line) else line for line, _ in terms)
    fitted = " + ".join(f"{number_text(weight)} * {line}" for weight, line in zip(weights, lines, strict=True))
    _judge(session, read_formula(fitted, session.layout), fitted, output)
