"""Version 1 of Open MPI's dynamic rules file: writing it, and reading it back as strictly as Open MPI does."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from influence.core import InfluenceError

LARGEST = 2**31 - 1  # Open MPI 4 keeps a file's numbers in an int


class Collective(NamedTuple):
    """The algorithms are numbered from 1. Those in `commuting` give wrong results unless the operation commutes.

    `size` says what a rule's size is: one rank's bytes, those times the ranks, or a number on which ranks may disagree.
    """

    number: int
    algorithms: tuple[str, ...]
    size: Literal["bytes", "per rank", "unreliable"]
    commuting: tuple[str, ...]


def _collective(
    number: int, algorithms: str, size: Literal["bytes", "per rank", "unreliable"] = "bytes", commuting: str = ""
) -> Collective:
    return Collective(number, tuple(algorithms.split()), size, tuple(commuting.split()))


# From `ompi_info --param coll tuned --level 9` of Open MPI 4.1. Version 5 adds to these lists and keeps the numbers.
COLLECTIVES = {
    "allgather": _collective(0, "linear bruck recursive_doubling ring neighbor two_proc", "per rank"),
    "allreduce": _collective(
        2,
        "basic_linear nonoverlapping recursive_doubling ring segmented_ring rabenseifner",
        commuting="ring segmented_ring",
    ),
    "alltoall": _collective(3, "linear pairwise modified_bruck linear_sync two_proc", "per rank"),
    "bcast": _collective(
        7,
        "basic_linear chain pipeline split_binary_tree binary_tree binomial knomial "
        "scatter_allgather scatter_allgather_ring",
    ),
    # Gather and scatter take the size from send arguments, which MPI ignores on some ranks.
    "gather": _collective(9, "basic_linear binomial linear_sync", "unreliable"),
    "reduce": _collective(
        11,
        "linear chain pipeline binary binomial in-order_binary rabenseifner",
        commuting="chain pipeline binary binomial",
    ),
    # Butterfly goes wrong on strided types: Open MPI's issue 8010.
    "reduce_scatter": _collective(
        12, "non-overlapping recursive_halving ring butterfly", commuting="recursive_halving ring butterfly"
    ),
    "scatter": _collective(15, "basic_linear binomial linear_nb", "unreliable"),
}


class Method(NamedTuple):
    """Algorithm 0 leaves the choice to Open MPI."""

    algorithm: int = 0
    fanout: int = 0
    segment: int = 0


Rules = Sequence[tuple[int, Method]]  # each from a size in bytes
Blocks = Sequence[tuple[int, Rules]]  # each from a communicator size


def file_text(collectives: Mapping[str, Blocks]) -> str:
    """Open MPI 4 and 5 take a block's communicator size as its start, and later sources as the size after its end.

    So each block is written twice, with its start and with the next one's. Either reader finds one copy empty.
    """
    lines = [
        "# Use with: --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_dynamic_rules_filename FILE",
        "# and --mca coll_tuned_priority 100, or across nodes Open MPI 5 lets its han component choose.",
        "# A rule is: from bytes, algorithm, fan-out, segment bytes.",
        "# Each block comes twice: Open MPI's versions differ in whether its ranks are a lower or an upper bound.",
        f"{len(collectives)} # collectives",
    ]
    for name, blocks in collectives.items():
        labels = ("default", *COLLECTIVES[name].algorithms)
        bounded = _with_ends(blocks)
        lines += [f"{COLLECTIVES[name].number} # {name}", f"{len(bounded)} # communicator sizes"]
        for at, (ranks, rules) in enumerate(bounded):
            lines += [f"{ranks} # {'below this many ranks' if at % 2 else 'ranks, or more'}", f"{len(rules)} # rules"]
            lines += [f"  {size} {' '.join(map(str, method))} # {labels[method.algorithm]}" for size, method in rules]
    return "\n".join(lines) + "\n"


def _with_ends(blocks: Blocks) -> Blocks:
    pairs = [((start, rules), (end, rules)) for (start, rules), (end, _) in pairwise(blocks)]
    return [*(block for pair in pairs for block in pair), *blocks[-1:]]


def read_file(text: str) -> dict[str, Blocks]:
    """Refuse whatever Open MPI would ignore without a word, misread, or abort on."""
    words = iter(re.sub(r"#.*", "", text).split())
    names = {collective.number: name for name, collective in COLLECTIVES.items()}
    collectives: dict[str, Blocks] = {}
    for _ in range(_number(words)):
        name = names.get(_number(words), "")
        _require(name != "" and name not in collectives, "a collective is unknown, or comes twice")
        written = [(_number(words), _read_rules(words, name)) for _ in range(_number(words))]
        blocks = written[::2]
        _require(written == _with_ends(blocks), "its versions would give a communicator different blocks")
        sizes = [ranks for ranks, _ in blocks]
        _require(sizes[:1] == [1] and sizes == sorted(set(sizes)), "the communicator sizes do not rise from 1")
        for (ranks, rules), after in zip(blocks, [*sizes[1:], 0], strict=True):
            used = [COLLECTIVES[name].algorithms[method.algorithm - 1] for _, method in rules if method.algorithm]
            _require("two_proc" not in used or (ranks, after) == (2, 3), "two_proc would abort on other than 2 ranks")
        collectives[name] = blocks
    _require(next(words, None) is None, "there are numbers after the last rule")
    return collectives


def _read_rules(words: Iterator[str], name: str) -> Rules:
    rules = [(_number(words), Method(*(_number(words) for _ in Method._fields))) for _ in range(_number(words))]
    sizes = [size for size, _ in rules]
    _require(sizes[:1] == [0] and sizes == sorted(set(sizes)), "the message sizes do not rise from 0")
    known = all(method.algorithm <= len(COLLECTIVES[name].algorithms) for _, method in rules)
    _require(known, f"{name} has no algorithm of that number")
    _require(len(rules) == 1 or COLLECTIVES[name].size != "unreliable", f"the ranks of a {name} could disagree")
    radices = [m.fanout for _, m in rules if m.algorithm and COLLECTIVES[name].algorithms[m.algorithm - 1] == "bruck"]
    _require(min(radices, default=2) >= 2, "bruck's fan-out is its radix, and must be 2 or more")
    return rules


def _number(words: Iterator[str]) -> int:
    word = next(words, "")
    # A leading zero would be read as octal.
    _require(bool(re.fullmatch(r"0|[1-9][0-9]{0,9}", word)) and int(word) <= LARGEST, "a number is missing or unfit")
    return int(word)


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise InfluenceError(
            f"Open MPI would not follow these rules: {cause}", fix="Check --algorithm, or select without those runs."
        )


def look_up(blocks: Blocks, ranks: int, size: int) -> Method:
    """What Open MPI does: it takes the last block, and in it the last rule, at or below the call's."""
    rules = next(rules for start, rules in reversed(blocks) if start <= ranks)
    return next(method for start, method in reversed(rules) if start <= size)
