"""A space as SPL Conqueror sees it: binary and numeric options only, with names that it accepts."""

import math
import re
from dataclasses import dataclass

import numpy as np

from influence.formats.tables.names import plain_name
from influence.space import Option, Space, show_value
from influence.splconqueror.formats.arithmetic import ROOT


@dataclass(frozen=True)
class Binary:
    """On where its option has the code. Without a code it heads a choice, and is on where that is active."""

    name: str
    column: int
    code: float | None
    parent: str | None
    output: str | None

    def values(self, matrix: np.ndarray) -> np.ndarray:
        codes = matrix[:, self.column]
        return ~np.isnan(codes) if self.code is None else codes == self.code


@dataclass(frozen=True)
class Numeric:
    """`off` is the value that stands for inactive."""

    name: str
    column: int
    off: float
    prefix: str
    postfix: str

    def values(self, matrix: np.ndarray) -> np.ndarray:
        return np.nan_to_num(matrix[:, self.column], nan=self.off)


class OptionLayout:
    """A choice becomes a heading with one alternative for each level. So does a boolean that can be inactive."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.binaries: list[Binary] = []
        self.numerics: list[Numeric] = []
        self._taken = {ROOT, "log10"}
        # Names that need no change are claimed first.
        ranked = sorted(space.options, key=lambda option: plain_name(option.name) != option.name)
        self.names = {option.name: ROOT if _is_root(option) else self._fresh(option.name) for option in ranked}
        for column, option in enumerate(space.options):
            if not _is_root(option):
                self._add(option, column)
        self.by_name: dict[str, Binary | Numeric] = {item.name: item for item in self.binaries}
        self.by_name |= {item.name: item for item in self.numerics}
        self.levels = {(item.column, item.code): item.name for item in self.binaries}

    def _fresh(self, wanted: str) -> str:
        name = plain_name(wanted)
        name = f"o{name}" if re.fullmatch(r"(?:[0-9]+(?:[eE][0-9]*)?)?", name) else name
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _add(self, option: Option, column: int) -> None:
        name = self.names[option.name]
        prefix, _, postfix = (option.flag if isinstance(option.flag, str) else "").partition("{}")
        if option.ordered:
            self.numerics.append(Numeric(name, column, min(-1, math.floor(option.low) - 1), prefix, postfix))
        elif is_switch(option):
            self.binaries.append(Binary(name, column, 1.0, None, None if option.flag is None else option.flag_of(True)))
        else:
            self.binaries.append(Binary(name, column, None, None, ""))
            for value in option.values:
                text = show_value(value)
                output = f"{prefix}{text}{postfix}"
                if option.boolean or isinstance(option.flag, tuple):
                    output = option.flag_of(value).replace("{}", text)
                level = self._fresh(f"{name}_{re.sub(r'[-.]', '_', text)}")
                self.binaries.append(Binary(level, column, option.code(value), name, output))

    @property
    def renamed(self) -> list[str]:
        return [f"{old} as {new}" for old, new in self.names.items() if old != new]


def is_switch(option: Option) -> bool:
    return option.boolean and option.when is None


def _is_root(option: Option) -> bool:
    return option.name == ROOT and is_switch(option) and tuple(option.values) == (True,)
