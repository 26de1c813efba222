"""Telling the user what a format cannot hold."""

from influence.core import Notice, listed
from influence.space import Space


def lost(message: str) -> Notice:
    return Notice("lost", message)


def unheld_details(space: Space, *details: str) -> list[Notice]:
    """Name the options that have a default, a role, a unit or a flag, where the target has no place for it."""
    has = {
        "defaults": lambda option: option.default != option.low,
        "input roles": lambda option: option.role == "input",
        "units": lambda option: bool(option.unit),
        "flags": lambda option: bool(option.flag),
        "logarithmic scales": lambda option: option.log,
    }
    found = {detail: [option.name for option in space.options if has[detail](option)] for detail in details}
    return [lost(f"the format has no {detail}: {listed(names, 6)}.") for detail, names in found.items() if names]
