"""Why a configuration is not valid, and why a space has no valid one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import InfluenceError, brief, listed

if TYPE_CHECKING:
    from influence.space.space import Space


def violations(space: Space, configuration: Mapping[str, Any]) -> list[str]:
    try:
        row = space.encode([configuration])
    except InfluenceError as error:
        return [f"{error.where}: {error.cause}" if error.where else error.cause]
    if space.valid(row)[0]:
        return []
    outside = [space.names[column] for column in np.flatnonzero(space.rules.outside(row)[0])]
    found = [f"the values of {name}" for name in outside if name not in space.gapped]
    found += [names[at] for names, broken in space.rules.broken(row) for at in np.flatnonzero(broken[0]).tolist()]
    return found or ["the rows of the table"]


def _named(name: str, text: str) -> str:
    """A condition from `--where` is named by its own text, which need not be said twice."""
    return brief(text) if name == f"where {text}" else f"{name} ({brief(text)})"


def contradiction(space: Space) -> InfluenceError:
    """The error for a space without a valid configuration."""
    names = list(space.constraints) if space.rows is not None else space.solver.clash()
    rules = listed(_named(name, space.constraints[name].text) for name in names)
    fix = f"Loosen or remove {'one' if len(names) > 1 else 'it'}."
    if space.rows is not None:
        return InfluenceError(f"no row of the table satisfies {rules}", fix=fix)
    involved = {option for name in names for option in space.constraints[name].names}
    if wide := sorted(space.cnf.coarse & involved):
        fix += f" Only a grid over {listed(wide)} was searched: give it a larger step."
    return InfluenceError(f"no configuration satisfies {rules}" + (" together" if len(names) > 1 else ""), fix=fix)
