"""The user's conditions: those on options narrow the space, and those that name a metric are bounds."""

import operator
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from influence.core import located
from influence.space import ContinuousOption, DiscreteOption, Expression, Space, check_types, conjuncts


def narrow(
    space: Space, metrics: Iterable[str], fix: Mapping[str, object], where: Iterable[str]
) -> tuple[Space, tuple[Expression, ...]]:
    """The space under the conditions on options, and the bounds."""
    metrics = set(metrics) - set(space.names)
    rules: list[Expression] = []
    for rule in map(Expression, where):
        rule.check_names(dict.fromkeys((*space.names, *sorted(metrics))), "option or metric")
        # In "memory < 2000 and simd", the second part need not be learned from runs.
        rules += [rule] if metrics.isdisjoint(rule.names) else map(Expression, conjuncts(rule.text))
    bounds = tuple(rule for rule in rules if not metrics.isdisjoint(rule.names))
    check_bounds(space, bounds)
    with located("--fix"):
        fix = space.accept(fix)
    narrowed = space.restrict(fix, [rule for rule in rules if rule not in bounds])
    narrowed.check()
    return narrowed, bounds


def widened(space: Space, fix: Mapping[str, object]) -> Space:
    """The space, with each fixed number that it lacks added to its option, where the space does not forbid it.

    A table only lists the values that were measured, and an input is set by the problem. A table's rows are then
    those of its other options, each with that number.
    """
    options, rows = list(space.options), space.rows
    for name, cell in fix.items():
        with located("--fix"):
            option, column = space[name], space.index(name)
            if not option.ordered or (rows is None and name not in space.inputs):
                continue
            number = option.parse(cell)
        if number is None or option.allows(np.array([code := option.code(number)]))[0]:
            continue
        if code <= 0 < option.low:
            continue  # no size, and no logarithm
        options[column] = DiscreteOption.like(option, [number], default=number)
        if rows is not None:
            rows = rows[~np.isnan(rows[:, column])]
            rows[:, column] = code
    if all(map(operator.is_, options, space.options)):
        return space
    return type(space)(options, space.constraints, groups=space.groups, rows=rows, name=space.name)


def check_bounds(space: Space, bounds: Sequence[Expression]) -> None:
    """Refuse what a constraint could not say either, such as a misspelt level. Metrics are numbers."""
    for bound in bounds:
        named = {name: space[name] if name in space else ContinuousOption(name, bounds=(0, 1)) for name in bound.names}
        check_types(bound, named)


def with_metrics(options: Mapping[str, np.ndarray], metrics: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """What a bound is evaluated on."""
    return ChainMap(dict(metrics), options)  # type: ignore[arg-type]  # nothing is written to the second
