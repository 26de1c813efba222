"""A study's winner in the form that `influence export` is asked for."""

import tomllib
from contextlib import suppress
from pathlib import Path

from influence.core import InfluenceError, Notice, located
from influence.formats import read_study
from influence.measure import Settings, read_settings
from influence.report.export.script import winner_script
from influence.report.export.values import VALUE_FORMATS
from influence.report.wording import amount
from influence.space import Configuration
from influence.study import Outcome, study_path

WINNER_FORMATS = ("sh", *VALUE_FORMATS)
_PROGRAM_KEYS = ("command", "build", "prepare", "shell", "env", "build_env", "templates", "success_codes")


def winner_text(
    outcome: Outcome, configuration: Configuration, form: str, target: Path | None
) -> tuple[str, list[Notice]]:
    about = f"The best configuration of the study {outcome.title!r}: {objectives_text(outcome, configuration)}."
    if form in VALUE_FORMATS:
        return VALUE_FORMATS[form](outcome.space, configuration, about), []
    study = study_path(outcome, "to write a script for").resolve()
    settings, notices = _tuned_settings(outcome, study)
    text, more = winner_script(settings, configuration, about, study, target)
    return text, [*notices, *more]


def objectives_text(outcome: Outcome, configuration: Configuration) -> str:
    """As the study's summary gives them. A configuration without its inputs is that for all of them."""
    whole = len(configuration) == len(outcome.space.names)
    findings = (outcome.by_input if whole else []) or [outcome.finding]
    known = [(one.configuration, one.measured) for finding in findings for one in finding.leaders]
    known += [(one.configuration, dict(one.medians)) for one in (outcome.results if whole else outcome.finding.passes)]
    values = next(values for one, values in known if configuration.items() <= one.items())
    parts = (f"{metric.name} {amount(values[metric.name], metric)}" for metric in outcome.objectives)
    return ", ".join(parts).replace("\u00a0", " ") + f" as the {outcome.finding.across} over the inputs" * (not whole)


def _tuned_settings(outcome: Outcome, study: Path) -> tuple[Settings, list[Notice]]:
    """The script runs what was measured, so it follows the journal's copy of the study file."""
    if not study.parent.is_dir():
        fix = "Move the study's folder back to where it was, as seen from the study file."
        raise InfluenceError("the program's folder is no longer here", where=study.parent, fix=fix)
    try:
        run = tomllib.loads(outcome.provenance["study"])["run"]
    except (ValueError, KeyError, RecursionError):
        cause = "the journal's copy of the study file is damaged"
        raise InfluenceError(cause, where=outcome.folder, fix="Restore the journal from a copy.") from None
    with located(study):
        settings = read_settings(run, {}, outcome.space, study.parent)
    if not study.is_file():
        message = f"{study.name} is no longer in {study.parent}, where the script will look for the program."
        return settings, [Notice("study-moved", message)]
    with suppress(InfluenceError):
        if (today := read_study(study).settings) and all(today.run.get(key) == run.get(key) for key in _PROGRAM_KEYS):
            return settings, []
    message = (
        f"The commands in {study.name} have been edited since it was tuned. The script has those that were measured."
    )
    return settings, [Notice("program-changed", message)]
