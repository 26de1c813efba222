"""GPTune's history database: the function evaluations of one tuning problem."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

from influence.core import Metric, Notice, located, named_metric
from influence.formats.limits import check_size
from influence.formats.source import Source, field
from influence.formats.tables.cells import cell_text, is_number
from influence.formats.tables.table import RawRun, Table, table_of_runs


def recognises(source: Source) -> bool:
    """The shared database gives its evaluations as a bare list."""
    return source.has_keys("func_eval") or source.has_keys("tuning_parameter", "evaluation_result")


def read(source: Source) -> Table:
    is_bare = isinstance(source.json, list)
    evaluations = source.json if is_bare else field(source.json, "func_eval", list)
    runs: list[RawRun] = []
    circumstances, pending = [], 0
    tasks: dict[str, Any] = {}
    objectives: dict[str, Any] = {}
    columns: set[str] = set()
    tuned: set[str] = set()
    for number, item in enumerate(evaluations, 1):
        with located(f"evaluation {number}"):
            task, results = field(item, "task_parameter", dict, {}), field(item, "evaluation_result", dict)
            if all(value is None for value in results.values()):
                pending += 1
                continue
            options = task | field(item, "tuning_parameter", dict)
            repeats, fixed = _repeats(item, results), _circumstances(item)
            extra = field(item, "additional_output", dict, {})
            numbers = {name: value for name, value in extra.items() if is_number(str(value)) and name not in options}
            columns.update(options, results, numbers, fixed)
            check_size(source.path, len(runs) + max(map(len, repeats)), len(columns))
            for values in zip_longest(*repeats):
                runs.append(RawRun(options, numbers | dict(zip(results, values, strict=True)), number=number))
                circumstances.append(fixed)
            tasks |= task
            tuned.update(item["tuning_parameter"])
            objectives |= results
    keys = dict.fromkeys(key for one in circumstances for key in one)
    varied = [key for key in keys if len({cell_text(one.get(key)) for one in circumstances}) > 1]
    runs = [
        replace(run, options={key: one.get(key) for key in varied} | dict(run.options))
        for run, one in zip(runs, circumstances, strict=True)
    ]
    # GPTune minimises every objective.
    metrics = [Metric(name, "min") for name in objectives]
    metrics += map(named_metric, dict.fromkeys(name for run in runs for name in run.metrics if name not in objectives))
    message = f"{source.path}: {pending:,} of the evaluations have no result yet, and are left out."
    table = table_of_runs(
        source.path, runs, metrics, "evaluation", [Notice("unfinished-trials", message)] * bool(pending)
    )
    return replace(table.with_stated_goals(), inputs=tuple(name for name in (*varied, *tasks) if name not in tuned))


def _repeats(item: Any, results: dict[str, Any]) -> list[list[Any]]:
    """The values of each objective, where its result is their average."""
    details = field(item, "evaluation_detail", dict, {})
    return [field(field(details, name, dict, {}), "evaluations", list, []) or [mean] for name, mean in results.items()]


def _circumstances(item: Any) -> dict[str, Any]:
    """What was fixed in each tuning run, but may differ between those of one file."""
    machine = field(item, "machine_configuration", dict, {})
    sizes = {
        key: value for processor in machine.values() if isinstance(processor, dict) for key, value in processor.items()
    }
    software = {
        name: ".".join(map(str, version))
        for name, entry in field(item, "software_configuration", dict, {}).items()
        if isinstance(entry, dict) and isinstance(version := entry.get("version_split"), list)
    }
    return {"machine": machine.get("machine_name")} | sizes | software | field(item, "constants", dict, {})
