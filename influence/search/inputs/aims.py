"""What a study wants of its inputs: a winner for each, one for all, or the winner for one target."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from influence.core import ACROSS, InfluenceError, brief, did_you_mean, pick
from influence.search.inputs.settings import MOST_SETTINGS, InputSettings, all_settings
from influence.search.problem import Problem
from influence.space import Configuration, Space, value_text

_ROLE = 'Give an option role = "input", as in size = { values = [65, 513], role = "input" }.'


def with_aim(problem: Problem, across: str, target: Mapping[str, Any]) -> Problem:
    """The problem with an aim that has been checked. A target gets the defaults of the inputs that it leaves out."""
    pick(dict.fromkeys(ACROSS), across, "across")
    if target and across != "each":
        raise InfluenceError(f"a target and across = {brief(across)} ask for different winners", fix="Keep one.")
    if target:
        try:
            values = checked_setting(problem.space, target)
        except InfluenceError as error:  # the target may be one that the folder remembers
            fix = f"{error.fix or ''} Name another with --target, or none with --across each.".strip()
            raise InfluenceError(f"the target cannot be {setting_text(target)}: {error.cause}", fix=fix) from None
        closest = problem.space.closest(values)
        assert closest is not None
        return replace(problem, target={name: closest[name] for name in problem.space.inputs})
    if across == "each":
        return problem
    if not problem.space.inputs:
        raise InfluenceError(
            f"across is {brief(across)}, but the space has no inputs", fix=f"{_ROLE} Or use --across each."
        )
    if len(problem.metrics) > 1:
        raise InfluenceError(f"across = {brief(across)} tunes one metric", fix="Keep one goal, and bound the others.")
    if (settings := all_settings(problem.space)) is None:
        cause = f"the inputs have over {MOST_SETTINGS} settings, which is the limit for one winner across them"
        raise InfluenceError(cause, fix="List a sample of them.")
    if settings.shared_default is None:
        fix = "Leave out the inputs that clash with --where, or tune each on its own with --across each."
        raise InfluenceError("no configuration was found that is valid for every setting of the inputs", fix=fix)
    return replace(problem, across=across) if len(settings) > 1 else problem


def checked_setting(space: Space, given: Mapping[str, Any]) -> Configuration:
    """The inputs' own values for some of them, which may be typed as text."""
    for name in given:
        if name not in space.inputs:
            raise InfluenceError(f"{brief(name)} is not an input", fix=did_you_mean(name, space.inputs) or _ROLE)
    values = space.accept(given)
    if values and space.closest(values) is None:
        cause = f"no valid configuration has the inputs {setting_text(values)}"
        raise InfluenceError(cause, fix="Check the space's constraints, and what is fixed.")
    return values


def setting_text(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in values.items())


def settings_across(problem: Problem) -> InputSettings:
    """Those of a problem that `with_aim` has given one winner for all."""
    settings = all_settings(problem.space)
    assert settings is not None
    return settings


def combined(across: str, values: Sequence[float], sign: int) -> float:
    """One value from those at each input. `across` may also be `mean`."""
    if across == "total":
        return math.fsum(values)
    if across == "worst":
        return sign * max(sign * value for value in values)
    return statistics.geometric_mean(values) if across == "geomean" and min(values) > 0 else statistics.fmean(values)
