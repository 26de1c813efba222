"""The parts of a space that no rule ties to each other. Each can be drawn from, solved and counted on its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from influence.space.expr.expression import Expression
    from influence.space.space import Space

T = TypeVar("T", int, str)

_LARGEST = 0.9  # of all options


class IndependentPart(NamedTuple):
    columns: list[int]
    space: Space


def joined(sets: Iterable[Collection[T]]) -> list[set[T]]:
    """The sets, with those that overlap made one, in the order of their least members."""
    found: dict[T, set[T]] = {}
    for members in filter(None, sets):
        largest = max((found.setdefault(member, {member}) for member in members), key=len)
        for member in members:
            if (smaller := found[member]) is not largest:
                largest |= smaller
                found |= dict.fromkeys(smaller, largest)
    return sorted({id(one): one for one in found.values()}.values(), key=min)


def _components(space: Space) -> list[set[str]]:
    return joined([*space.rules.ties, *space.groups])


def connected(space: Space, names: set[str]) -> set[str]:
    """These options, and all that are tied to them."""
    return names.union(*(tied for tied in _components(space) if tied & names))


def subspace(space: Space, names: Collection[str]) -> Space:
    """Options that no rule ties to any others, with their constraints."""
    constraints = {name: rule for name, rule in space.constraints.items() if all(one in names for one in rule.names)}
    groups = [group for group in space.groups if all(one in names for one in group)]
    return type(space)([option for option in space.options if option.name in names], constraints, groups=groups)


def split(space: Space) -> list[IndependentPart]:
    """A part for each set of constraints that are tied together, and one for all other options.

    None at all where one set holds nearly every option, since the whole space is then as quick, or where a constraint
    names no option.
    """
    components = _components(space)
    place = {name: at for at, tied in enumerate(components) for name in tied}
    constraints: dict[int | None, dict[str, Expression]] = defaultdict(dict)
    for name, rule in space.constraints.items():
        constraints[place[rule.names[0]] if rule.names else None][name] = rule
    sizes = [len(components[at]) for at in constraints if at is not None]
    if not sizes or None in constraints or max(sizes) > _LARGEST * len(space.names):
        return []
    owner = {name: at for name, at in place.items() if at in constraints}
    columns, groups = defaultdict(list), defaultdict(list)
    for column, name in enumerate(space.names):
        columns[owner.get(name)].append(column)
    for group in space.groups:
        groups[owner.get(group[0])].append(group)
    return [
        IndependentPart(own, type(space)([space.options[at] for at in own], constraints[key], groups=groups[key]))
        for key, own in columns.items()
    ]
