"""Exact numbers of configurations, and the options that the constraints leave no freedom."""

from __future__ import annotations

import json
import math
import sys
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from influence.space.parts import connected, subspace
from influence.space.sat.cnf import Cnf
from influence.space.sat.positions import Positions, count_orderings

if TYPE_CHECKING:
    from influence.space.space import Space

TIME_LIMIT = 240  # seconds, for Ganak
_MOST_TRIED = 300_000_000  # cells
_CHUNK = 1 << 16
_QUICK_CLAUSES = 50_000
_QUICK_LEVELS = 64
_QUICK_STEPS = 4_000_000
_POSITION_STEPS = 1_000_000

# Ganak cannot be interrupted, so it runs in a process of its own, which ends itself if ours is killed.
_COUNTER = """
import json, signal, sys, pyganak
variables, clauses, shown, seconds = json.load(sys.stdin)
signal.alarm(seconds)
counter = pyganak.Counter()
counter.new_vars(variables)
counter.add_clauses(clauses)
counter.set_sampling_set(shown)
print(hex(counter.count()))
"""


def count_space(space: Space) -> int | None:
    """None where an option is continuous, a constraint ties ranges that are too wide, or time runs out."""
    tied, free = _tied(space)
    if free is None:
        return None
    if tied.wide_permutations:
        counts = [_count_with_permutations(tied)]
    elif tied.cnf.exact:
        counts = [_count_models(tied.cnf)]
    else:
        wide = connected(tied, tied.cnf.coarse)
        rest = subspace(tied, set(tied.names) - wide).cnf
        counts = [_count_by_trying(subspace(tied, wide)), _count_models(rest) if rest.exact else None]
    known = [count for count in counts if count is not None]
    return math.prod(known) * free if known == counts else None


def _tied(space: Space) -> tuple[Space, int | None]:
    """The part that rules relate, and the number of combinations of the other options."""
    names = space.rules.mentioned | space.rules.conditions.keys()
    sizes = [len(option.values) for option in space.options if option.name not in names]
    return subspace(space, names), math.prod(sizes) or None


def _count_with_permutations(space: Space) -> int | None:
    """To count orderings is hard for a model counter, so it comes last and gets little time."""
    name, option = next(iter(space.wide_permutations.items()))
    own = subspace(space, connected(space, {name}))
    alone = len(own.options) == 1 and option.when is None
    count = count_orderings(option, list(own.constraints.values())) if alone else None
    if count is None:
        count = _count_by_trying(own, _MOST_TRIED // 100)
    if count is None:
        numbers, free = _tied(Positions(own).space)
        count = _count_models(numbers.cnf, _POSITION_STEPS) if numbers.cnf.exact else None
        count = count and free and count * free
    rest = count_space(subspace(space, set(space.names) - set(own.names)))
    return None if count is None or rest is None else count * rest


def _count_by_trying(space: Space, most: int = _MOST_TRIED) -> int | None:
    """Check every combination, for arithmetic on more values than fit into clauses."""
    sizes = [len(option.values) + (option.when is not None) for option in space.options]
    total, count = math.prod(sizes), 0
    if any(option.continuous for option in space.options) or total * len(sizes) > most:
        return None
    for start in range(0, total, _CHUNK):
        places = np.unravel_index(np.arange(start, min(start + _CHUNK, total)), sizes)
        columns = [
            np.where(at < len(option.values), option.codes_at(np.minimum(at, len(option.values) - 1)), np.nan)
            for option, at in zip(space.options, places, strict=True)
        ]
        count += int(space.valid(np.array(columns).T).sum())
    return count


def _count_models(cnf: Cnf, steps: int | None = None) -> int | None:
    """Our own counter is the quicker on feature models. Ganak copes with more, but has no wheel for every system.

    With `steps`, only our own is tried, and for no more than those.
    """
    from pysat.solvers import Glucose4

    from influence.space.sat.numbering import number_models

    with Glucose4(bootstrap_with=cnf.clauses) as solver:
        if not solver.solve():
            return 0
    if steps:
        return numbering.total if (numbering := number_models(cnf.clauses, cnf.variables, steps)) else None
    plain = len(cnf.clauses) <= _QUICK_CLAUSES and all(len(codes) <= _QUICK_LEVELS for codes in cnf.codes.values())
    if plain and (numbering := number_models(cnf.clauses, cnf.variables, _QUICK_STEPS)):
        return numbering.total
    if (count := _ask_ganak(cnf)) is not None:
        return count
    return numbering.total if (numbering := number_models(cnf.clauses, cnf.variables)) else None


def _ask_ganak(cnf: Cnf) -> int | None:
    """None if it is not installed, dies or runs out of time."""
    import subprocess

    # The options' variables define the helpers, and saying so lets the counter eliminate those.
    shown = sorted({1} | {abs(literal) for selector in cnf.selectors.values() for literal in selector.equal})
    question = json.dumps([cnf.variables, cnf.clauses, shown, TIME_LIMIT])
    answer = subprocess.run([sys.executable, "-P", "-c", _COUNTER], input=question, capture_output=True, text=True)
    return None if answer.returncode else int(answer.stdout.split()[-1], 16)


def fixed_options(space: Space) -> tuple[list[str], list[str]]:
    """The dead options, which are never on or never active, and the booleans that are always on."""
    options = [option for option in space.options if option.boolean or option.when is not None]
    booleans = np.array([option.boolean for option in options], bool)
    if space.rows is not None:
        codes = space.rows[:, [space.index(option.name) for option in options]]
        on = np.where(booleans, codes == 1, ~np.isnan(codes))
        dead, always = ~on.any(axis=0), on.all(axis=0)
    elif options:
        from influence.space.sat.elimination import forced

        cnf = (Positions(space).space if space.wide_permutations else space).cnf
        literals = [cnf.literal(o.name, True) if o.boolean else -cnf.literal(o.name, None) for o in options]
        held = list(forced(cnf.clauses, cnf.variables, {*literals, *(-literal for literal in literals)}))
        dead, always = np.isin(np.negative(literals), held), np.isin(literals, held)
    else:
        return [], []
    names = [option.name for option in options]
    return list(compress(names, dead)), list(compress(names, always & booleans))
