"""Carrying measurements over to a space whose options have been added to, removed or renamed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from influence.core.errors import InfluenceError
from influence.search.strategy import Observation
from influence.space.option import Option, show_value
from influence.space.space import Space


def counterparts(old: Space, new: Space) -> dict[str, str]:
    """The old name of each new option that has one. One that is gone was renamed if a new one takes its values."""
    found = {name: name for name in new.names if name in old}
    gone = [option for option in old.options if option.name not in new]
    for fits in (_same_values, _takes_values):
        for option in (option for option in new.options if option.name not in found):
            if (before := next((one for one in gone if fits(one, option)), None)) is not None:
                found[option.name] = before.name
                gone.remove(before)
    return found


def _same_values(old: Option, new: Option) -> bool:
    return old.size == new.size and _takes_values(old, new)


def _takes_values(old: Option, new: Option) -> bool:
    if old.role != new.role or (old.kind == "boolean") != (new.kind == "boolean"):
        return False
    with suppress(InfluenceError):
        return all(new.accept(show_value(value)) is not None for value in old.grid(16))
    return False


def carried_over(observations: Iterable[Observation], old: Space, new: Space) -> list[Observation]:
    """An option that is new is taken to have been at its default. Runs with a level that is gone are left out."""
    names, carried = counterparts(old, new), []
    for seen in observations if names else ():
        with suppress(InfluenceError):
            values = {name: new[name].parse(seen.configuration[before]) for name, before in names.items()}
            row = new.encode([{option.name: option.default for option in new.options} | values])
            carried.append(replace(seen, configuration=new.decode(new.settle(row))[0]))
    return carried
