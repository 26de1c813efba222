"""A selector as rules for Open MPI's tuned collectives."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from influence.core import InfluenceError, Notice, brief, did_you_mean, listed, pick
from influence.select.export.openmpi_file import COLLECTIVES, LARGEST, Blocks, Method, file_text, look_up, read_file
from influence.select.learning.restriction import restricted_tree
from influence.select.selector import Selector, Tree, follow, leaves
from influence.select.timings import numeric_column
from influence.space import Option, Value, show_value

_SPELLING = re.compile(r"([\w-]+)((?::(?:fanout|segment)=[0-9]{1,9})*)", re.ASCII)
# Those of the forced algorithms. With 0, a chain would be a pipeline, and newer sources' bruck would never end.
_FANOUTS = {"chain": 4, "bruck": 2, "bruck-k-fanout": 4}
_NEWER_NAMES = {"bruck-k-fanout": "bruck"}
_MOST_RANKS = 2**20
_MOST_SCALED_RANKS = 8192


@dataclass(frozen=True)
class Layout:
    """What a selector's columns and names mean to Open MPI, where they do not say so themselves."""

    collective: str | None = None
    processes: str | None = None
    size: str | None = None
    ranks_per_node: int = 1
    fix: Mapping[str, str] = field(default_factory=dict)
    algorithms: Mapping[str, str] = field(default_factory=dict)
    commutative: bool = False


def openmpi_rules(selector: Selector, layout: Layout) -> tuple[str, list[Notice]]:
    """The file, once it has been read back and found to choose as the selector does.

    Where that would break a correct program, it follows a tree that is learned anew, or leaves the choice to Open MPI.
    """
    count = numeric_column(selector.space, layout.processes or selector.count, "--processes")
    size = numeric_column(selector.space, layout.size or selector.size, "--bytes")
    if size is None or size == count:
        raise InfluenceError("the selector has no input for the message size", fix="Name it with --bytes.")
    for name in layout.algorithms:
        pick(dict.fromkeys(selector.algorithms), name, "algorithm")
    rows = _rows(selector, layout, {count, size})
    plans = {name: _CollectiveRules(selector, layout, name, row, count, size) for name, row in rows.items()}
    for plan in plans.values():
        plan.find_substitute()
    text = "# Only for programs whose reduction operations all commute.\n" * layout.commutative
    text += file_text({name: plan.blocks() for name, plan in plans.items()})
    for name, blocks in read_file(text).items():
        plans[name].verify(blocks)
    return text, _notices(selector, layout, list(plans.values()))


def _rows(selector: Selector, layout: Layout, free: set[int | None]) -> dict[str, np.ndarray]:
    """For each collective, an encoded row with every input but the ranks and the size filled in."""
    space, row = selector.space, np.zeros(len(selector.space.options))
    for name in layout.fix:
        if pick({known: at for at, known in enumerate(space.names)}, name, "input") in free:
            raise InfluenceError(f"{brief(name)} cannot be fixed, as the rules depend on it", fix="Drop that --fix.")
    tested = {test.column for test in selector.tests}
    named: dict[str, tuple[int, float]] = {}
    for at, option in enumerate(space.options):
        values = [option.parse(layout.fix[option.name])] if option.name in layout.fix else option.values
        if values[0] is None:
            raise InfluenceError(f"--fix {option.name} has no value", fix=f"It takes {option.domain}.")
        row[at] = option.code(values[0])
        calls = {_call(value): (at, option.code(value)) for value in values}
        if option.categorical and not named and calls.keys() <= COLLECTIVES.keys():
            named = calls
        elif len(values) > 1 and at in tested and at not in free:
            raise InfluenceError(
                f"the rules depend on {brief(option.name)}, which Open MPI cannot see",
                fix=f"Write one file for each of its values, as in --fix {option.name}={show_value(values[0])}.",
            )
    if layout.collective is not None:
        pick(named or COLLECTIVES, layout.collective, "collective")
    if not named:
        return {layout.collective or _only_collective(selector, layout): row}
    wanted = [layout.collective] if layout.collective else sorted(named)
    return {name: np.where(np.arange(len(row)) == named[name][0], named[name][1], row) for name in wanted}


def _call(value: Value | None) -> str:
    return show_value(value).lower().removeprefix("mpi_")


def _only_collective(selector: Selector, layout: Layout) -> str:
    others = set(selector.algorithms) - {selector.default}
    names = {_bare(layout.algorithms.get(name, name)) for name in others}
    fitting = [name for name, collective in COLLECTIVES.items() if names <= set(collective.algorithms)]
    if len(fitting) != 1:
        fix = f"Add --collective with one of: {listed(fitting or COLLECTIVES)}."
        raise InfluenceError("the algorithms' names do not tell which collective this is", fix=fix)
    return fitting[0]


def _bare(spelled: str) -> str:
    """An algorithm's name without its settings."""
    word = spelled.partition(":")[0].lower()
    return _NEWER_NAMES.get(word, word)


@dataclass
class _CollectiveRules:
    """One collective's part of the file. `substitute` chooses where the selector's choice is unsafe."""

    selector: Selector
    layout: Layout
    name: str
    row: np.ndarray
    count: int | None
    size: int
    substitute: Tree | None = None
    replaced: set[str] = field(default_factory=set)

    def find_substitute(self) -> None:
        selector, sized = self.selector, COLLECTIVES[self.name].size != "unreliable"
        self.blocks()
        # Without times of Open MPI's own choice, nothing shows that a second best would beat it.
        if not self.replaced or selector.default is None or self.method(selector.default) != Method():
            return
        options, tested = selector.space.options, {test.column for test in selector.tests}
        held = {at for at, option in enumerate(options) if at in tested or option.name in self.layout.fix}
        held |= {at for at, option in enumerate(options) if self._is_named_by(option)}
        levels = {at: self.row[at] for at in held if not options[at].ordered}
        seen = (held | {self.count, self.size}) - (set() if sized else {self.size})
        banned = tuple(name for name in selector.algorithms if not self._can_substitute(name))
        unseen = tuple(at for at in range(len(options)) if at not in seen)
        self.substitute = restricted_tree(selector, levels, banned, unseen)

    def _is_named_by(self, option: Option) -> bool:
        return option.categorical and self.name in map(_call, option.values)

    def _can_substitute(self, algorithm: str) -> bool:
        try:
            return not self._must_commute(self.method(algorithm))
        except InfluenceError:  # it belongs to another collective or library
            return False

    def _must_commute(self, method: Method) -> bool:
        collective = COLLECTIVES[self.name]
        name = ("default", *collective.algorithms)[method.algorithm]
        return name in collective.commuting and not self.layout.commutative

    def blocks(self) -> Blocks:
        sizes = sorted({0, *(start for start in self.starts(self.size) if start > 0)})
        # A communicator smaller than every block would take the first, so that one leaves the choice to Open MPI.
        blocks: list[tuple[int, list[tuple[int, Method]]]] = [(1, [(0, Method())])]
        for ranks in self.ranks():
            scaled = zip((size * self.scale(ranks) for size in sizes), self.methods(ranks, sizes), strict=True)
            rules = [next(same) for _, same in groupby(scaled, key=lambda rule: rule[1])]
            if (rules := [rule for rule in rules if rule[0] <= LARGEST]) != blocks[-1][1]:
                blocks.append((ranks, rules))
        return blocks

    def verify(self, blocks: Blocks) -> None:
        """Compare the file with the selector on both sides of every threshold."""
        sizes = sorted({0, *(max(start - step, 0) for start in self.starts(self.size) for step in (0, 1))})
        for ranks in {max(ranks - step, 2) for ranks in self.ranks() for step in (0, 1)}:
            if self.scale(ranks) > self.exact_ranks():
                continue
            for size, method in zip(sizes, self.methods(ranks, sizes), strict=True):
                if (sent := size * self.scale(ranks)) <= LARGEST and look_up(blocks, ranks, sent) != method:
                    cause = (
                        f"the rules for {self.name} would differ from the selector at {ranks} ranks and {size} bytes"
                    )
                    raise InfluenceError(cause, fix="Check --processes and --bytes.")

    def scale(self, ranks: int) -> int:
        return ranks if COLLECTIVES[self.name].size == "per rank" else 1

    def exact_ranks(self) -> int:
        """Where sizes scale with the ranks, each count needs a block of its own. They go up to this one."""
        most = 32 if self.count is None else self.selector.space.options[self.count].high * self.layout.ranks_per_node
        return min(max(2 * int(most), 64), _MOST_SCALED_RANKS)

    def starts(self, column: int | None) -> set[int]:
        """The least whole number past each threshold on a column."""
        paths = [path for tree in (self.selector.tree, self.substitute or "") for path, _ in leaves(tree)]
        tests = {test for path in paths for test, _ in path if test.column == column}
        return {math.ceil(t.code) if t.kind == "<" else math.floor(t.code) + 1 for t in tests if t.kind[0] == "<"}

    def ranks(self) -> list[int]:
        """Each communicator size at which the rules may change."""
        counts = self.starts(self.count) | {2**n + step for n in range(_MOST_RANKS.bit_length()) for step in (0, 1)}
        ranks = {(count - 1) * self.layout.ranks_per_node + 1 for count in counts}
        if COLLECTIVES[self.name].size == "per rank":
            ranks |= set(range(self.exact_ranks() + 1))
        return sorted({2, *(each for each in ranks if 2 <= each <= LARGEST)})

    def methods(self, ranks: int, sizes: list[int]) -> list[Method]:
        rows = np.tile(self.row, (len(sizes), 1))
        rows[:, self.size] = sizes
        if self.count is not None:
            rows[:, self.count] = -(-ranks // self.layout.ranks_per_node)
        chosen = self.selector.choose(rows)
        methods = [self.method(algorithm) for algorithm in chosen]
        split = COLLECTIVES[self.name].size == "unreliable" and len(set(methods)) > 1
        unsafe = [at for at, method in enumerate(methods) if split or self._must_commute(method)]
        for at in unsafe:
            self.replaced.add(chosen[at])
            methods[at] = Method() if self.substitute is None else self.method(follow(self.substitute, rows[[at]])[0])
        return methods

    def method(self, algorithm: str) -> Method:
        if (
            algorithm == self.selector.default
            and algorithm not in self.layout.algorithms
            and not self._known(algorithm)
        ):
            return Method()
        names = ("default", *COLLECTIVES[self.name].algorithms)
        spelled = self.layout.algorithms.get(algorithm, algorithm)
        parts = _SPELLING.fullmatch(spelled)
        word = _bare(spelled) if parts else ""
        number = names.index(word) if word in names else int(word) if word.isdigit() and len(word) < 3 else len(names)
        if not parts or number >= len(names):
            raise InfluenceError(
                f"Open MPI's {self.name} has no algorithm {brief(spelled)}",
                fix=f"{did_you_mean(spelled, names)} Say which it is with --algorithm {algorithm}=NAME.",
            )
        given = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", parts[2])}
        fanout = _FANOUTS.get(parts[1].lower(), _FANOUTS.get(names[number], 0))
        return Method(number, given.get("fanout", fanout), given.get("segment", 0))

    def _known(self, algorithm: str) -> bool:
        """A default that is one of the algorithms is forced like any other."""
        return _bare(algorithm) in COLLECTIVES[self.name].algorithms or algorithm.isdigit()


def _replacement(plan: _CollectiveRules) -> Notice:
    chosen = {name for _, name in leaves(plan.substitute)} if plan.substitute else set()
    instead = "leaves the choice to Open MPI"
    if chosen - {plan.selector.default}:
        instead = "has the best safe algorithm that was measured, or Open MPI's own choice"
    if COLLECTIVES[plan.name].size == "unreliable":
        cause = f"The ranks of a {plan.name} may disagree on its size, so one algorithm must serve all sizes."
        return Notice("one-algorithm", f"{cause} Where the selector goes by size, the file {instead}.")
    cause = (
        f"With {listed(map(brief, sorted(plan.replaced)))}, {plan.name} is wrong for operations that do not commute."
    )
    advice = "If yours all commute, as MPI's predefined ones do, add --commutative."
    return Notice("not-commutative", f"{cause} There the file {instead}.", advice)


def _notices(selector: Selector, layout: Layout, plans: list[_CollectiveRules]) -> list[Notice]:
    names, first = selector.space.names, plans[0]
    ranks = "The rules hold for any number of ranks"
    if first.count is not None:
        meaning = f"nodes of {layout.ranks_per_node} ranks" if layout.ranks_per_node > 1 else "the ranks"
        ranks = f"{names[first.count]!r} is taken as {meaning}"
    message = f"{ranks}, and {names[first.size]!r} as the bytes in one rank's buffer."
    notices = [Notice("columns", message, "--processes, --ranks-per-node and --bytes change that.")]
    for plan in plans:
        if plan.replaced:
            notices.append(_replacement(plan))
        if COLLECTIVES[plan.name].size == "per rank":
            message = f"Open MPI sizes {plan.name} by bytes times ranks, so its thresholds are exact up to"
            notices.append(Notice("scaled-sizes", f"{message} {plan.exact_ranks():,} ranks and rough above."))
        sized = COLLECTIVES[plan.name].size != "unreliable"
        if sized and max(plan.starts(plan.size), default=0) * plan.scale(plan.exact_ranks()) > LARGEST:
            notices.append(Notice("large-sizes", f"Thresholds of {plan.name} from 2 GiB on are left out of the file."))
    return notices
