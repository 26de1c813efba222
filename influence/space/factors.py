"""The inside view of a space, in which a one-hot group is one choice and constants are set aside."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from influence.space.options.base import Option
from influence.space.options.choice import ChoiceOption
from influence.space.options.values import Configuration, value_text


@dataclass(frozen=True)
class Factor:
    """One thing to decide: an option, or which boolean of a group is on."""

    name: str
    options: tuple[Option, ...]
    columns: tuple[int, ...]

    @property
    def grouped(self) -> bool:
        return len(self.options) > 1

    @cached_property
    def option(self) -> Option:
        """The factor as one option. A group is a choice among its members' names."""
        return ChoiceOption(self.name, [member.name for member in self.options]) if self.grouped else self.options[0]

    @property
    def boolean(self) -> bool:
        return self.option.boolean

    @property
    def categorical(self) -> bool:
        return self.option.categorical

    @property
    def ordered(self) -> bool:
        return self.option.ordered

    def settings(self, most: int = 64) -> list[Configuration]:
        """A partial configuration for each level. A number gives at most `most`, spread over its range."""
        if self.grouped:
            return [{option.name: option.value(option is on) for option in self.options} for on in self.options]
        return [{self.name: value} for value in self.option.levels(most)]

    def codes(self, matrix: np.ndarray) -> np.ndarray:
        """The option's codes, or the position of the member that is on: NaN where none is."""
        if not self.grouped:
            return matrix[:, self.columns[0]]
        on = matrix[:, self.columns] == 1
        return np.where(on.any(axis=1), on.argmax(axis=1), np.nan)


def fold(options: Sequence[Option], groups: Sequence[Sequence[str]], constant: Collection[str]) -> tuple[Factor, ...]:
    """The factors, in the order of their first options."""
    position = {option.name: column for column, option in enumerate(options)}
    members = {group[0]: group for group in groups}
    folded = {name for group in groups for name in group}
    taken = {name for name in position if name not in constant}
    factors = []
    for column, option in enumerate(options):
        if option.name in members:
            columns = tuple(position[name] for name in members[option.name])
            name = _group_name(members[option.name], taken)
            taken.add(name)
            factors.append(Factor(name, tuple(options[member] for member in columns), columns))
        elif option.name not in folded and option.name not in constant:
            factors.append(Factor(option.name, (option,), (column,)))
    return tuple(factors)


def shared_stem(names: Sequence[str]) -> str:
    """What `solver_cg` and `solver_gmres`, or `solverCG` and `solverGmres`, have in common."""
    prefix = "".join(same[0] for same in takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False)))
    while prefix and prefix[-1].isalnum() and not all(_word_starts(name, len(prefix)) for name in names):
        prefix = prefix[:-1]
    return re.sub(r"[\W_]+$", "", prefix)


def _word_starts(name: str, at: int) -> bool:
    before, after = name[at - 1], name[at : at + 1]
    return (before.islower() and after.isupper()) or (before.isalpha() and after.isdigit())


def _group_name(names: Sequence[str], taken: Collection[str]) -> str:
    stem = shared_stem(names)
    if len(stem) > 1 and stem not in taken:
        return stem
    return "/".join(names if len(names) <= 3 else (names[0], "...", names[-1]))


def level_text(factor: Factor, code: float) -> str:
    """A level as a reader knows it, so that a one-hot group reads as one choice."""
    if not factor.grouped:
        return value_text(factor.option.value(code))
    if math.isnan(code):
        return "none"
    name = factor.options[int(code)].name
    if factor.name != shared_stem([option.name for option in factor.options]):
        return name
    return name.removeprefix(factor.name).lstrip("_-.: =") or name


def spread_out(codes: Sequence[float] | np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the items, evenly from the first to the last."""
    return np.asarray(codes)[np.linspace(0, len(codes) - 1, min(most, len(codes))).round().astype(int)]
