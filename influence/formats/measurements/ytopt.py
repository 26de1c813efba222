"""ytopt's `results.csv` and `results.json`, also as its libEnsemble driver writes them."""

import re
from dataclasses import replace

from influence.core import Metric, located
from influence.formats.source import Source, field, parse_json
from influence.formats.tables.cells import is_absent
from influence.formats.tables.names import snake_case
from influence.formats.tables.table import RawRun, Table, table_of_runs

_OBJECTIVES = ("objective", "runtime", "run_time")
# `elapsed_sec` is the time since the search began.
_BOOKKEEPING = re.compile(r"elapsed_sec|sim_(id|worker|(started|ended)_time)|libe_(id|workers)")
_CONFIGURATION_AS_KEY = re.compile(r'\s*\{\s*"\{\\"')


def recognises(source: Source) -> bool:
    return _CONFIGURATION_AS_KEY.match(source.head) is not None


def read(source: Source) -> Table:
    runs = []
    for number, (key, value) in enumerate(source.json.items(), 1):
        with located(f"result {number}"):
            runs.append(RawRun(field({"key": parse_json(key)}, "key", dict), {"objective": value}))
    return table_of_runs(source.path, runs, [Metric("objective", "min")], "result").with_stated_goals()


def recognises_columns(table: Table) -> bool:
    """DeepHyper has the same columns with `id` and `duration`, and maximises."""
    names = set(map(snake_case, table.columns))
    return "elapsed_sec" in names and not names.isdisjoint(_OBJECTIVES) and not {"id", "duration"} <= names


def read_columns(table: Table) -> Table:
    names = {snake_case(name): name for name in table.columns}
    objective = next(names[name] for name in _OBJECTIVES if name in names)
    rest = [name for key, name in names.items() if name != objective and not _BOOKKEEPING.fullmatch(key)]
    options = [name for name in rest if not all(map(is_absent, table.cells[name].distinct))]
    cells = {name: table.cells[name] for name in [*options, objective]}
    return replace(table, cells=cells, metrics=(Metric(objective),), goals={objective: "min", **table.goals})
