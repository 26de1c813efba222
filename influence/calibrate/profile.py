"""A machine's profile: its levels, the time of a message at each, and what collectives should cost there."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from influence.calibrate.hierarchy import TOLERANCE, find_hierarchy
from influence.calibrate.links import Piece, fit_pieces, message_time
from influence.calibrate.schemes import SchemeChoice, SchemeChooser
from influence.core import InfluenceError, PathLike, brief, pick, read_versioned, write_versioned
from influence.model import COSTS
from influence.space import Expression

VERSION = 1

_LARGEST = 1e30  # of a stored number, so that no cost overflows
_LEAST_ERROR = 0.1  # the textbook costs ignore contention, so they are never better than this


@dataclass(frozen=True)
class MachineLevel:
    """`groups` are lists of ranks, each made of at most `width` groups of the level below, or single processes."""

    groups: tuple[tuple[int, ...], ...]
    width: int
    pieces: tuple[Piece, ...]
    error: float

    def message(self, size: float) -> float:
        """Seconds for a message of `size` bytes between two parts of a group."""
        return message_time(self.pieces, size)


@dataclass(frozen=True)
class Profile:
    """The levels of a machine, innermost first, and the seconds that adding up one byte takes (0 if unknown)."""

    levels: tuple[MachineLevel, ...]
    reduce_per_byte: float = 0.0

    def costs(self, collective: str, size: float, *, level: int = -1, processes: int | None = None) -> dict[str, float]:
        """Seconds for each algorithm of `bcast` or `allreduce`, among `processes` parts of a level (default: all)."""
        at = self.levels[level]
        names = {"p": at.width if processes is None else processes, "m": size}
        if not (names["p"] >= 1 and 0 <= size < math.inf):
            cause = f"a collective cannot have {brief(names['p'])} processes and {brief(size)} bytes"
            raise InfluenceError(cause, fix="Give at least 1 process and 0 bytes.")
        seconds = {}
        for algorithm, cost in pick(COSTS, collective, "collective").items():
            messages, volume, reduced = (float(_expression(part).evaluate(names)) for part in cost)
            seconds[algorithm] = messages * at.message(volume / max(messages, 1)) + reduced * self.reduce_per_byte
        return seconds

    def choose(
        self, collective: str, size: float, measure: Callable[[int, str], float] | None = None
    ) -> tuple[SchemeChoice, ...]:
        """The algorithm for each level. The levels' times add up, and the widest group sets a level's time.

        `measure(level, algorithm)` is called only for algorithms within the level's error of the cheapest.
        """
        return tuple(
            SchemeChooser(max(level.error, _LEAST_ERROR)).choose(
                self.costs(collective, size, level=at), partial(measure, at) if measure else None
            )
            for at, level in enumerate(self.levels)
        )

    def save(self, path: PathLike) -> None:
        write_versioned(path, "calibration", VERSION, describe_profile(self))


def describe_profile(profile: Profile) -> dict[str, Any]:
    levels = [
        {"groups": at.groups, "width": at.width, "pieces": [piece._asdict() for piece in at.pieces], "error": at.error}
        for at in profile.levels
    ]
    return {"levels": levels, "reduce_per_byte": profile.reduce_per_byte}


def load_profile(path: PathLike) -> Profile:
    """Read a machine's profile that `influence calibrate` wrote.

    Args:
        path: The JSON file.

    Returns:
        A profile with the machine's `levels`. Its `costs(collective, size)` are the seconds of each algorithm, and
        `choose(collective, size)` gives the cheapest for each level.

    Example:
        >>> import subprocess, sys
        >>> times = {"source": 0, "target": 1, "bytes": [8, 1000, 100_000], "seconds": [1e-6, 2e-6, 1e-4]}
        >>> pd.DataFrame(times).to_csv("times.csv", index=False)
        >>> _ = subprocess.run([sys.executable, "-m", "influence", "calibrate", "times.csv", "-o", "machine.json"])
        >>> costs = load_profile("machine.json").costs("bcast", 8, processes=64)
        >>> min(costs, key=costs.get)
        'binomial'
    """
    stored = read_versioned(path, "calibration", VERSION)
    try:
        profile = Profile(tuple(_read_level(level) for level in stored["levels"]), float(stored["reduce_per_byte"]))
        if not profile.levels or not 0 <= profile.reduce_per_byte < _LARGEST:
            raise ValueError("no levels, or a time that is not a number of 0 or more")
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InfluenceError(f"the profile is damaged ({error})", where=path, fix="Calibrate again.") from None
    return profile


def _read_level(stored: dict[str, Any]) -> MachineLevel:
    pieces = tuple(Piece(*(float(piece[name]) for name in Piece._fields)) for piece in stored["pieces"])
    groups = tuple(tuple(map(int, group)) for group in stored["groups"])
    level = MachineLevel(groups, int(stored["width"]), pieces, float(stored["error"]))
    in_range = all(0 <= number < _LARGEST for number in (level.error, *sum(pieces, ())))
    if not (pieces and in_range and 1 <= level.width <= max(map(len, groups))):
        raise ValueError("a level's numbers are out of range")
    return level


@cache
def _expression(pattern: str) -> Expression:
    return Expression(pattern.format(p="p", m="m"))


def fit_profile(pairs: np.ndarray, sizes: np.ndarray, seconds: np.ndarray, tolerance: float = TOLERANCE) -> Profile:
    """Fit one-way times of messages between pairs of different ranks. The smallest size gives the hierarchy."""
    import pandas as pd

    ranks, numbered = np.unique(pairs, return_inverse=True)
    first, second = np.sort(numbered.reshape(-1, 2), axis=1).T
    rows = pd.DataFrame({"first": first, "second": second, "size": sizes, "seconds": seconds})
    rows = rows.groupby(["first", "second", "size"], as_index=False).median()
    small = rows[rows["size"] == sizes.min()]
    latency = np.full((len(ranks), len(ranks)), np.nan)
    latency[small["first"], small["second"]] = latency[small["second"], small["first"]] = small["seconds"]
    hierarchy = find_hierarchy(latency, tolerance)
    joined_at = hierarchy.level_of(rows["first"].to_numpy(), rows["second"].to_numpy())
    levels, below = [], np.arange(len(ranks))
    for at, group in enumerate(hierarchy.groups):
        own = rows[joined_at == at]
        usual = own.groupby("size")["seconds"].median()
        pieces = fit_pieces(usual.index.to_numpy(float), usual.to_numpy())
        fitted = own["size"].map({size: message_time(pieces, size) for size in usual.index})
        error = float(np.expm1(np.abs(np.log(fitted / own["seconds"])).groupby(own["size"]).mean().mean()))
        members = [group == label for label in range(group.max() + 1)]
        width = max(len(np.unique(below[inside])) for inside in members)
        levels.append(MachineLevel(tuple(tuple(ranks[inside].tolist()) for inside in members), width, pieces, error))
        below = group
    return Profile(tuple(levels))
