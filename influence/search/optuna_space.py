"""Optuna's parameters as the options of a space, and back. Optuna itself is not imported."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from influence.space import (
    MAX_WHOLE,
    ChoiceOption,
    Configuration,
    ContinuousOption,
    DiscreteOption,
    Option,
    PermutationOption,
    Space,
    Steps,
    kind_of,
    quote_name,
    quote_value,
    with_conditions,
)

_RECENT = 10
_MOST_RANGE_RULES = 64


class GivenParams:
    """Parameters as the options of the user's space."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.distributions: dict[str, Any] = {}

    def configuration(self, params: Mapping[str, Any]) -> Configuration:
        values = self._values(params)
        row = [option.code(values.get(option.name, option.default)) for option in self.space.options]
        return self.space.decode(self.space.settle(np.array([row])))[0]

    def params(self, configuration: Configuration) -> dict[str, Any]:
        return {name: value for name, value in configuration.items() if value is not None}

    def holding(self, params: Mapping[str, Any]) -> Space:
        """The part of the space that has these parameters wherever they are active. A number may be out of range."""
        fixed = {name: value for name, value in self._values(params).items() if value is not None}
        if not fixed:
            return self.space
        options = [_including(o, fixed[o.name]) if o.name in fixed else o for o in self.space.options]
        rules = [f"not active({quote_name(n)}) or {quote_name(n)} == {quote_value(v)}" for n, v in fixed.items()]
        space = Space(options, self.space.constraints, groups=self.space.groups, rows=self.space.rows)
        return space.restrict(where=rules)

    def _values(self, params: Mapping[str, Any]) -> Configuration:
        return {name: self.space[name].parse(value) for name, value in params.items() if name in self.space}


class InferredParams(GivenParams):
    """The space of the parameters that trials have used, each with its `current` distribution if that is known.

    A categorical parameter with numbers for choices is a number. The others' levels are their positions.
    """

    def __init__(self, trials: Sequence[Any], current: Mapping[str, Any]) -> None:
        used: dict[str, list[Any]] = {}
        for trial in trials:
            for name, found in trial.distributions.items():
                used.setdefault(name, []).append(found)
        distributions = {name: current.get(name, _widest(found)) for name, found in used.items()}
        options = [_option(name, distribution) for name, distribution in distributions.items()]
        super().__init__(Space(options))
        self.distributions = distributions
        complete = [self._values(trial.params) for trial in trials if trial.state.name == "COMPLETE"]
        if complete:
            rows = np.array([[option.code(values.get(option.name)) for option in options] for values in complete])
            options = _conditional(options, rows)
        varying = [o for o in options if o.name not in current and len(set(used[o.name])) > 1]
        self.space = Space(options).restrict(where=[rule for o in varying for rule in self._range_rules(o, trials)])

    def _range_rules(self, option: Option, trials: Sequence[Any]) -> list[str]:
        """Where an earlier parameter has set this one's range in every trial, the range for each of its values."""
        seen = [(self._values(t.params), t.distributions[option.name]) for t in trials if option.name in t.params]
        for parent in takewhile(lambda other: other.name != option.name, self.space.options):
            pairs = [(values.get(parent.name), own) for values, own in seen]
            ranges = dict(pairs)
            if parent.continuous or None in ranges or not len(set(pairs)) == len(ranges) <= _MOST_RANGE_RULES:
                continue
            name = quote_name(option.name)
            return [
                f"{quote_name(parent.name)} != {quote_value(value)} or not active({name}) "
                f"or ({name} >= {own.low!r} and {name} <= {own.high!r})"
                for value, own in ranges.items()
                if holds(self.distributions[option.name], own.low)
            ]
        return []

    def params(self, configuration: Configuration) -> dict[str, Any]:
        return {name: self._param(name, value) for name, value in super().params(configuration).items()}

    def _param(self, name: str, value: Any) -> Any:
        option, distribution = self.space[name], self.distributions[name]
        if option.items:
            return value
        if option.categorical:
            return distribution.choices[int(value)]
        if not isinstance(step := getattr(distribution, "step", None), int):
            return value
        # In whole numbers, since a float past 2**53 may lie between two steps.
        steps = (round(value) - distribution.low + step // 2) // step
        return min(distribution.low + max(steps, 0) * step, distribution.high)

    def _values(self, params: Mapping[str, Any]) -> Configuration:
        values: Configuration = {}
        for name, value in params.items():
            if name in self.space and not self.space[name].categorical:
                values[name] = self.space[name].parse(value)
            elif name in self.space and value in (levels := self.distributions[name].choices):
                values[name] = value if self.space[name].items else str(levels.index(value))
        return values


def holds(distribution: Any, value: Any) -> bool:
    """Whether the value is one of the distribution's."""
    if hasattr(distribution, "choices"):
        return value in distribution.choices
    if isinstance(value, str) or not distribution.low <= value <= distribution.high:
        return False
    steps = (value - distribution.low) / distribution.step if distribution.step else 0
    return abs(steps - round(steps)) < 1e-8


def _widest(distributions: list[Any]) -> Any:
    """A range may depend on other parameters. Only recent ones count, since the user may also have changed it."""
    return max(reversed(distributions[-_RECENT:]), key=lambda one: getattr(one, "high", 0) - getattr(one, "low", 0))


def _option(name: str, distribution: Any) -> Option:
    if hasattr(distribution, "choices"):
        choices = distribution.choices
        if kind_of(choices) == "numeric" and all(abs(choice) <= MAX_WHOLE for choice in choices):
            return DiscreteOption(name, choices)
        if PermutationOption.can_hold(choices):
            return PermutationOption(name, choices)
        return ChoiceOption(name, [str(at) for at in range(len(choices))])
    low, high, log = distribution.low, distribution.high, distribution.log
    if distribution.single():
        return DiscreteOption(name, [low])
    if distribution.step is None:
        return ContinuousOption(name, bounds=(low, high), log=log)
    if high - low < MAX_WHOLE * distribution.step:
        return DiscreteOption(name, Steps(low, high, distribution.step), log=log)
    # Floats cannot tell so many steps apart, so the range is searched as a continuous one. Its ends are rounded
    # inwards: Optuna stores a float, which for 2**63 - 1 would be out of range.
    first = float(low) if float(low) >= low else math.nextafter(low, math.inf)
    last = float(high) if float(high) <= high else math.nextafter(high, -math.inf)
    return ContinuousOption(name, bounds=(first, last), log=log)


def _including(option: Option, value: Any) -> Option:
    """A number's ends and this value. The ends keep the scale on which the other trials are compared with it."""
    if not option.ordered:
        return option
    values = [option.low, option.high, value]
    return DiscreteOption.like(option, values, default=value, log=option.log and value > 0)


def _conditional(options: list[Option], rows: np.ndarray) -> list[Option]:
    """Give each option that some trials lack the condition that explains it. Its parent may have one too."""
    blank = np.isnan(rows)
    result = list(options)
    for column in np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0)).tolist():
        # A parent is suggested before its child, and is there whenever the child is.
        parents = [parent for parent in range(len(options)) if not (blank[:, parent] & ~blank[:, column]).any()]
        for parent in parents:
            if parent < column or not blank[:, parent].any():
                pair = rows[~blank[:, parent]][:, [parent, column]]
                result[column] = with_conditions([options[parent], options[column]], pair)[1]
            if result[column].when is not None:
                break
    return result
