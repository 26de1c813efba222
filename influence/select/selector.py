"""A selector: a decision tree from a problem's inputs to an algorithm. Predictions and all exports follow this tree."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, astuple, dataclass, replace
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from influence.core import InfluenceError, Metric, PathLike, read_versioned, write_versioned
from influence.select.timings import Timings, is_power_of_two
from influence.space import Space

VERSION = 2
MAX_DEPTH = 48
_LARGEST_LOSS = 1500  # the logarithm of any two floats' ratio is less

TESTS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "<": np.less,
    "<=": np.less_equal,
    "==": np.equal,
    "power of two": lambda numbers, _: is_power_of_two(numbers),
}


class Test(NamedTuple):
    """A question about one column of an encoded row."""

    column: int
    kind: str
    code: float = 0.0

    def holds(self, matrix: np.ndarray) -> np.ndarray:
        return TESTS[self.kind](matrix[:, self.column], self.code)


class Split(NamedTuple):
    test: Test
    yes: Split | str
    no: Split | str


Tree = Split | str
Path = tuple[tuple[Test, bool], ...]


def follow(tree: Tree, matrix: np.ndarray) -> np.ndarray:
    """The algorithm for each encoded row."""
    chosen = np.empty(len(matrix), object)
    if not isinstance(tree, Split):
        chosen[:] = tree
    elif len(matrix):
        yes = tree.test.holds(matrix)
        chosen[yes], chosen[~yes] = follow(tree.yes, matrix[yes]), follow(tree.no, matrix[~yes])
    return chosen


def leaves(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each leaf's algorithm, with the tests and answers that lead to it."""
    if isinstance(tree, Split):
        yield from leaves(tree.yes, (*path, (tree.test, True)))
        yield from leaves(tree.no, (*path, (tree.test, False)))
    else:
        yield path, tree


def renamed(tree: Tree, name: Callable[[str], str]) -> Tree:
    if isinstance(tree, Split):
        return Split(tree.test, renamed(tree.yes, name), renamed(tree.no, name))
    return name(tree)


@dataclass(frozen=True)
class Validation:
    """Geometric means over inputs that were left out. `unmeasured` counts choices that had no time there."""

    left_out: str
    inputs: int
    chosen_over_best: float
    default_over_chosen: float | None
    default_over_best: float | None
    worst_over_best: float
    unmeasured: int

    @property
    def gap_closed(self) -> float | None:
        """The share of the default's distance from the best that the selector wins back, in logarithms."""
        if self.default_over_best is None or self.default_over_chosen is None or self.default_over_best <= 1:
            return None
        return math.log(self.default_over_chosen) / math.log(self.default_over_best)


class _StoredTimings(msgspec.Struct):
    points: list[list[float]]
    losses: list[list[float | Literal["failed"] | None]]
    margin: float


@dataclass(frozen=True)
class Selector:
    """`space` holds the inputs. `count` and `size` name those taken for the process count and the problem's size.

    `timings` are what it was learned from, and a gain in log time below `margin` leaves the default in place. A file
    of version 1 has neither, and no `metric`.
    """

    space: Space
    tree: Tree
    algorithms: tuple[str, ...]
    default: str | None
    count: str | None
    size: str | None
    validation: Validation | None = None
    metric: Metric | None = None
    timings: Timings | None = None
    margin: float = 0.0

    @property
    def tests(self) -> set[Test]:
        return {test for path, _ in leaves(self.tree) for test, _ in path}

    def choose(self, matrix: np.ndarray) -> np.ndarray:
        return follow(self.tree, matrix)

    def save(self, path: PathLike) -> None:
        body = {
            "space": self.space.to_dict(),
            "algorithms": self.algorithms,
            "default": self.default,
            "count": self.count,
            "size": self.size,
            "validation": self.validation and asdict(self.validation),
            "metric": self.metric and {"name": self.metric.name, "goal": self.metric.goal, "unit": self.metric.unit},
            "tree": self._stored(self.tree),
            "measured": None if self.timings is None else _stored_timings(self.timings, self.margin),
        }
        write_versioned(path, "selector", VERSION, body)

    def _stored(self, tree: Tree) -> Any:
        if not isinstance(tree, Split):
            return tree
        column, kind, code = tree.test
        return {
            "if": [self.space.names[column], kind, code],
            "then": self._stored(tree.yes),
            "else": self._stored(tree.no),
        }


def _stored_timings(timings: Timings, margin: float) -> dict[str, Any]:
    losses = timings.losses.round(6).astype(object)
    losses[~timings.ran] = None
    losses[timings.failed] = "failed"
    return {"points": timings.points.tolist(), "losses": losses.tolist(), "margin": margin}


def load_selector(path: PathLike) -> Selector:
    stored = read_versioned(path, "selector", VERSION)
    if stored["version"] == 1:
        stored |= {"metric": None, "measured": None}
    try:
        space, algorithms = Space.from_dict(stored["space"]), tuple(map(str, stored["algorithms"]))
        default, count, size = stored["default"], stored["count"], stored["size"]
        numbers = [None, *(option.name for option in space.options if option.ordered)]
        if default not in (None, *algorithms) or count not in numbers or size not in numbers:
            raise ValueError("it names an unknown default or input")
        validation = msgspec.convert(stored["validation"], Validation | None)
        if validation and not all(number is None or 0 <= number < math.inf for number in astuple(validation)[1:]):
            raise ValueError("a score is not a number of 0 or more")
        tree = _read_tree(stored["tree"], space, algorithms, 0)
        metric = msgspec.convert(stored["metric"], Metric | None)
        table = msgspec.convert(stored["measured"], _StoredTimings | None)
        selector = Selector(space, tree, algorithms, default, count, size, validation, metric)
        return selector if table is None else _with_timings(selector, table)
    except (LookupError, TypeError, ValueError, OverflowError, AttributeError, msgspec.ValidationError) as error:
        raise InfluenceError(f"the selector is damaged ({error})", where=path, fix="Run select again.") from None


def _with_timings(selector: Selector, stored: _StoredTimings) -> Selector:
    space, algorithms = selector.space, selector.algorithms
    points, cells = np.array(stored.points), np.array(stored.losses, object)
    if points.shape != (len(cells), len(space.options)) or cells.shape != (len(points), len(algorithms)):
        raise ValueError("its measurements do not fit its inputs and algorithms")
    failed = cells == "failed"
    losses = np.where(failed, np.nan, cells).astype(float)
    for option, codes in zip(space.options, points.T, strict=True):
        fits = (option.low <= codes) & (codes <= option.high) if option.ordered else option.allows(codes)
        if not fits.all():
            raise ValueError("a measurement lies outside its inputs")
    if (np.abs(losses) > _LARGEST_LOSS).any() or not 0 <= stored.margin <= _LARGEST_LOSS:
        raise ValueError("a measured ratio is out of range")
    default = None if selector.default is None else algorithms.index(selector.default)
    count, size = (None if name is None else space.index(name) for name in (selector.count, selector.size))
    timings = Timings(space, algorithms, points, losses, failed, default, count, size)
    return replace(selector, timings=timings, margin=stored.margin)


def _read_tree(stored: Any, space: Space, algorithms: tuple[str, ...], depth: int) -> Tree:
    if not isinstance(stored, Mapping):
        if stored not in algorithms:
            raise ValueError("a rule names an unknown algorithm")
        return str(stored)
    name, kind, code = stored["if"]
    option = space[name]
    if option.ordered:
        fits = kind in TESTS and kind != "==" and math.isfinite(code)
    else:
        fits = kind == "==" and bool(option.allows(np.array([float(code)]))[0])
    if not fits or depth >= MAX_DEPTH:
        raise ValueError(f"a rule has a test that makes no sense, or lies more than {MAX_DEPTH} deep")
    branches = (_read_tree(stored[key], space, algorithms, depth + 1) for key in ("then", "else"))
    return Split(Test(space.index(name), kind, float(code)), *branches)
