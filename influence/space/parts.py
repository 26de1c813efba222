"""The parts of a space that no rule ties to each other. Each can be drawn from, solved and counted on its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from influence.space.expr.expression import Expression
    from influence.space.space import Space

_LARGEST = 0.9  # of all options


class Part(NamedTuple):
    columns: list[int]
    space: Space


def components(space: Space) -> dict[str, set[str]]:
    """For each option, those that rules and groups tie it to, itself included. The members of one share their set."""
    found = {name: {name} for name in space.names}
    for names in (*filter(None, space.rules.ties), *space.groups):
        largest = max((found[name] for name in names), key=len)
        for name in names:
            if (smaller := found[name]) is not largest:
                largest |= smaller
                found |= dict.fromkeys(smaller, largest)
    return found


def connected(space: Space, names: Iterable[str]) -> set[str]:
    """These options, and all that are tied to them."""
    found = components(space)
    return set().union(*(found[name] for name in names))


def subspace(space: Space, names: Collection[str]) -> Space:
    """Options that no rule ties to any others, with their constraints."""
    constraints = {name: rule for name, rule in space.constraints.items() if all(one in names for one in rule.names)}
    groups = [group for group in space.groups if all(one in names for one in group)]
    return type(space)([option for option in space.options if option.name in names], constraints, groups=groups)


def split(space: Space) -> list[Part]:
    """A part for each set of constraints that are tied together, and one for all other options.

    None at all where one set holds nearly every option, since the whole space is then as quick.
    """
    found = components(space)
    # A part goes by its first option. A constraint that names no option may go anywhere.
    first = {id(found[name]): name for name in reversed(space.names)}
    constraints: dict[str, dict[str, Expression]] = defaultdict(dict)
    for name, rule in space.constraints.items():
        constraints[first[id(found[(rule.names or space.names)[0]])]][name] = rule
    if not constraints or max(len(found[name]) for name in constraints) > _LARGEST * len(space.names):
        return []
    owner = {name: key if (key := first[id(tied)]) in constraints else "" for name, tied in found.items()}
    columns, groups = defaultdict(list), defaultdict(list)
    for column, name in enumerate(space.names):
        columns[owner[name]].append(column)
    for group in space.groups:
        groups[owner[group[0]]].append(group)
    return [
        Part(own, type(space)([space.options[at] for at in own], constraints[key], groups=groups[key]))
        for key, own in columns.items()
    ]
