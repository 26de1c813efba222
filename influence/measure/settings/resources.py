"""What a run asks of the scheduler. Any of it may depend on options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from influence.core import InfluenceError, Key, brief, located
from influence.measure.settings.placeholders import Placeholders, Text, Values
from influence.space import Configuration

RESOURCE_KEYS = {
    "partition": Key(str, "the Slurm partition"),
    "account": Key(str, "the Slurm account to charge"),
    "nodes": Key((int, str), 'nodes for each run, such as 4 or "{nodes}" (default: 1)', minimum=1),
    "tasks": Key((int, str), "tasks (MPI ranks) for each run, over all its nodes", minimum=1),
    "cpus_per_task": Key((int, str), "cores for each task", minimum=1),
    "time": Key((int, str), 'the time limit of each job: minutes, or Slurm\'s "hours:minutes:seconds"', minimum=1),
    "sbatch": Key(dict, 'further sbatch options, such as { exclusive = true, gres = "gpu:1" }'),
    "setup": Key(list[str], 'shell lines that each job runs first, such as ["module load gcc"]'),
}

_SBATCH_NAMES = {"tasks": "ntasks", "cpus_per_task": "cpus-per-task"}
_COUNTS = ("nodes", "ntasks", "cpus-per-task")
OUR_OPTIONS = (
    "array",
    "job-name",
    "output",
    "error",
    "requeue",
    "no-requeue",
    "wait",
    "wrap",
    "parsable",
    "signal",
)
_TIME = re.compile(r"(?:(\d{1,6})-)?(\d{1,9})(?::(\d\d?))?(?::(\d\d?))?", re.ASCII)


@dataclass(frozen=True)
class Resources:
    """sbatch options by their long names. True is an option without a value."""

    options: Mapping[str, Text | bool]
    setup: tuple[str, ...]
    cluster: str = ""

    @property
    def varying(self) -> set[str]:
        """The sbatch options that depend on the configuration."""
        return {name for name, text in self.options.items() if isinstance(text, Text) and text.options}

    @property
    def named(self) -> set[str]:
        return {name for text in self.options.values() if isinstance(text, Text) for name in text.options}

    def render(self, configuration: Configuration) -> dict[str, str | bool]:
        values = Values(configuration, {})
        given = {name: text.render(values) if isinstance(text, Text) else text for name, text in self.options.items()}
        return {name: _checked(name, value) for name, value in given.items() if value}


def read_resources(run: Mapping[str, Any], placeholders: Placeholders) -> Resources:
    given = {_SBATCH_NAMES.get(key, key): run[key] for key in RESOURCE_KEYS if key in run}
    setup = given.pop("setup", [])
    given |= {name.lstrip("-").replace("_", "-"): value for name, value in given.pop("sbatch", {}).items()}
    with located("cluster"):
        clusters = [checked_cluster(given[name]) for name in ("cluster", "clusters") if name in given]
        cluster = checked_cluster(",".join(clusters)) if clusters else ""
    options: dict[str, Text | bool] = {}
    for name, value in given.items():
        with located(brief(name)):
            if not re.fullmatch(r"[a-z][a-z-]+", name) or not isinstance(value, str | int | float):
                raise InfluenceError("this is not a long sbatch option and its value", fix='Write it as mem = "4G".')
            if any(ours.startswith(name) for ours in OUR_OPTIONS):  # sbatch takes abbreviations
                raise InfluenceError("Influence needs to set this sbatch option itself", fix="Remove it.")
            options[name] = text = value if isinstance(value, bool) else placeholders.setting(str(value))
            if isinstance(text, Text) and not text.slots:
                _checked(name, text.render(Values({}, {})))
    return Resources(options, tuple(setup), cluster)


def checked_cluster(name: object) -> str:
    """Job ids are unique only within a cluster, and times compare only within one."""
    if isinstance(name, bool) or name == "all" or not re.fullmatch(r"[\w.-]+", str(name)):
        fix = 'Name it in [run], as in sbatch = { cluster = "b" }.'
        raise InfluenceError(f"a study runs on one cluster, not on {brief(name)}", fix=fix)
    return str(name)


def _checked(name: str, value: str | bool) -> str | bool:
    if name in _COUNTS and not re.fullmatch(r"[1-9][0-9]*", str(value)):
        raise InfluenceError(f"{name} would be {brief(value)}", fix="Give a whole number, or one {option}.")
    if name == "time":
        seconds_in(str(value))
    if not str(value).isprintable() or "'" in str(value):
        raise InfluenceError(f"{name} would be {brief(value)}", fix="Leave out line breaks and single quotes.")
    return value


def seconds_in(time: str) -> int:
    """A time limit in any of the six forms of sbatch, rounded up to whole minutes as Slurm does."""
    match = _TIME.fullmatch(time)
    if not match:
        raise InfluenceError(f"{brief(time)} is not a time limit", fix='Give minutes, or "hours:minutes:seconds".')
    days, first, second, third = (int(group or 0) for group in match.groups())
    hours, minutes, seconds = (first, second, third) if match[1] or match[4] else (0, first, second)
    return 60 * ((24 * days + hours) * 60 + minutes + -(-seconds // 60))
