"""The stored winner of a study, for the commands that use it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from influence.core import InfluenceError, Notice, listed, located
from influence.measure import JOURNAL, default_folder
from influence.space import Configuration, Expression, show_value
from influence.study.findings.finding import Finding
from influence.study.findings.outcome import Outcome, load_outcome
from influence.study.loop.policies import meets
from influence.trials import identity


def stored_outcome(path: Path, out: Path | None = None) -> Outcome:
    """That of a study's folder, or of the folder of a study file."""
    if not path.exists():
        raise InfluenceError("no such file or folder", where=path, fix="Check the path.")
    folder = path if path.is_dir() else out or default_folder(path)
    if not (folder / JOURNAL).is_file():
        fix = "Run `influence tune` first, or name the study file or folder that it used."
        raise InfluenceError("there is no tuned study here", where=folder, fix=fix)
    return load_outcome(folder, optimize=False)


def study_path(outcome: Outcome, use: str) -> Path:
    """Where the study file was. Without a command there is no program for this `use`."""
    assert outcome.folder
    if "command" not in outcome.provenance["commands"]:
        what = "a table" if "table" in outcome.provenance["meaning"] else "a Python function"
        fix = "`influence export` writes the winner's values as .json, .toml, .env or .h."
        raise InfluenceError(f"this study tuned {what}, so it has no program {use}", where=outcome.folder, fix=fix)
    return outcome.folder / outcome.provenance["study_path"]


def find_winners(
    outcome: Outcome, fix: Mapping[str, str], where: Sequence[str]
) -> tuple[list[Configuration], list[Notice]]:
    """The winner at each setting of the inputs that the study aims at or `fix` names, the usual one first.

    With conditions, it is the best measured configuration that meets them.
    """
    space, first = outcome.space, outcome.finding
    with located("--fix"):
        wanted = space.accept(fix)
    rules = list(map(Expression, where))
    for rule in rules:
        with located("--where"):
            rule.check_names(dict.fromkeys((*space.names, *outcome.models)), "option or metric")
    inputs = {name: value for name, value in wanted.items() if name in space.inputs}
    results = {identity(result.configuration): result for result in outcome.results}

    def fits(configuration: Configuration) -> bool:
        result = results.get(identity(configuration))
        return result is not None and wanted.items() <= configuration.items() and meets(result, rules)

    def best_of(finding: Finding) -> list[Configuration]:
        settings = [loss.inputs for loss in finding.losses] or [finding.inputs]
        settings = [setting for setting in settings if inputs.items() <= setting.items()]
        ranked = [finding.best.configuration, *finding.ranked] if finding.best else []
        choices = ([space.normalise(one | setting) for setting in settings] for one in ranked)
        return next((choice for choice in choices if all(map(fits, choice))), [])

    has_one = first.across != "each" or (first.is_target and not inputs)
    found = [one for finding in ([first] if has_one else outcome.findings) for one in best_of(finding)]
    if not found:
        asked = [*(f"{name} = {show_value(value)}" for name, value in wanted.items()), *where, *outcome.bounds]
        cause = f"no configuration that was measured meets {listed(asked)}" if asked else "the study has no winner"
        raise InfluenceError(cause, where=outcome.folder, fix="Loosen that, or tune with it." if asked else None)
    return found, [*_unsettled(outcome), *_trade_off(outcome, first) * (not rules and not wanted)]


def _unsettled(outcome: Outcome) -> list[Notice]:
    if outcome.from_python or outcome.provenance.get("ended", True):
        return []
    return [Notice("unfinished", "The study has not finished, so this is its best so far.")]


def _trade_off(outcome: Outcome, finding: Finding) -> list[Notice]:
    if len(finding.front) < 2:
        return []
    first, second = outcome.objectives[:2]
    message = f"Of the {len(finding.front)} configurations on the Pareto front, this is the best in {first.name}."
    values = sorted(one.measured[second.name] for one in finding.front)
    name = second.name if second.name.isidentifier() else f"`{second.name}`"
    bound = f"{name} {'<=' if second.goal == 'min' else '>='} {values[(len(values) - 1) // 2]:.10g}"
    return [Notice("front", message, f"Choose another with a bound, such as --where '{bound}'.")]
