"""The problems that a space's inputs describe."""

import math
from itertools import product

from influence.space.options.values import Configuration
from influence.space.rows import distinct_rows
from influence.space.space import Space

_RANGE_POINTS = 5


def input_settings(space: Space, most: int, whole: int = 32) -> list[Configuration] | None:
    """Each valid setting of the inputs, the default's first, or None if there are more than `most`.

    A range of more than `whole` values is tried at a few. A space without inputs has one, empty, setting.
    """
    options = [space[name] for name in space.inputs]
    if space.rows is not None and options:
        codes = distinct_rows(space.rows[:, [space.index(name) for name in space.inputs]])
        if len(codes) > most:
            return None
        settings = [{o.name: o.value(code) for o, code in zip(options, row, strict=True)} for row in codes]
    else:
        levels = {o.name: _levels(space, o.name, min(most, whole)) for o in options}
        if math.prod(map(len, levels.values())) > 4 * most:
            return None
        settings = [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]
        settings = [setting for setting in settings if space.complete(setting) is not None]
    usual = {name: space.default[name] for name in space.inputs}
    settings = [usual, *(setting for setting in settings if setting != usual)]
    return settings if len(settings) <= most else None


def _levels(space: Space, name: str, most: int) -> list:
    """The solver's levels know what a constraint on this input alone has ruled out."""
    option, levels = space[name], space.cnf.levels[name]
    if not option.ordered or len(levels) <= (min(most, _RANGE_POINTS) if option.continuous else most):
        return levels
    return [levels[round(at * (len(levels) - 1) / (_RANGE_POINTS - 1))] for at in range(_RANGE_POINTS)]
