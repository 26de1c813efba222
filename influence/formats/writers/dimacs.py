"""DIMACS CNF with named variables and no helpers, so that its models are the configurations."""

from __future__ import annotations

import itertools

from influence.core import Notice, listed
from influence.formats.writers.conflicts import Conflicts
from influence.formats.writers.losses import lost, unheld_details
from influence.space import Space, Value, show_value

_MOST_LEVELS = 256  # the clauses that keep levels apart grow with the square of this


def dimacs_text(space: Space) -> tuple[str, list[Notice]]:
    conflicts = Conflicts(space, _MOST_LEVELS)
    names: list[str] = []
    literals: dict[tuple[str, Value | None], int] = {}
    clauses: list[tuple[int, ...]] = []
    spread = []
    for option in space.options:
        levels, first = conflicts.levels[option.name], len(names) + 1
        if option.kind == "boolean" and option.when is None:
            names.append(option.name)
            literals |= {(option.name, True): first, (option.name, False): -first}
            clauses += [(literals[option.name, levels[0]],)] * (len(levels) == 1)
        else:
            spread.append(option.name)
            names += [f"{option.name}={'inactive' if level is None else show_value(level)}" for level in levels]
            literals |= {(option.name, level): first + at for at, level in enumerate(levels)}
            variables = range(first, len(names) + 1)
            clauses += [tuple(variables), *((-one, -other) for one, other in itertools.combinations(variables, 2))]
    forbidden = (conflict for rule in conflicts.rules for conflict in conflicts.of(rule))
    clauses += dict.fromkeys(tuple(sorted((-literals[pair] for pair in c.items()), key=abs)) for c in forbidden)
    lines = [f"c {variable} {' '.join(name.split())}" for variable, name in enumerate(names, 1)]
    lines += [f"p cnf {len(names)} {len(clauses)}", *(" ".join(map(str, (*clause, 0))) for clause in clauses)]
    notices = [lost(f"DIMACS has only booleans, so each value has a variable: {listed(spread, 6)}.")] * bool(spread)
    notices += unheld_details(space, "defaults", "input roles", "units", "flags", "logarithmic scales")
    return "\n".join(lines) + "\n", notices + conflicts.notices
