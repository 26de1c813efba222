"""The [run] and [metrics] tables of a study file, checked."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from influence.core import SECONDS_IN, InfluenceError, Key, Metric, brief, check_table, located
from influence.measure.executors import EXECUTORS, LOCAL
from influence.measure.settings.placeholders import Placeholders
from influence.measure.settings.program import Program, read_program, values_for
from influence.measure.settings.resources import RESOURCE_KEYS, Resources, read_resources
from influence.measure.settings.selective import read_rule
from influence.measure.settings.sources import MetricSource, read_sources
from influence.space import Configuration, Space
from influence.trials import RUN_COLUMNS

RUN_KEYS = {
    "command": Key((str, list), "the program and its arguments, with {option} for an option's value"),
    "table": Key(str, "a table of measurements to replay instead of running a command"),
    "shell": Key(bool, "run command, build, prepare and check through /bin/sh"),
    "env": Key(dict, 'environment variables, such as { OMP_NUM_THREADS = "{threads}" }'),
    "templates": Key(dict, 'files to write from templates, such as { "{run_dir}/input.cfg" = "input.cfg.in" }'),
    "timeout": Key(float, "seconds after which a run is ended", minimum=0.001),
    "grace": Key(float, "seconds between TERM and KILL (default: 2)", minimum=0),
    "cutoff": Key(
        (bool, float), "false lets every run finish; a number cuts runs at this multiple of the best time", minimum=1.1
    ),
    "build": Key((str, list), "a command run once for each combination of the options it names, into {build_dir}"),
    "build_env": Key(dict, "environment variables of the build; the options in them count as named by it"),
    "build_timeout": Key(float, "seconds after which a build is ended", minimum=0.001),
    "prepare": Key((str, list), "an untimed command before every run and warm-up"),
    "success_codes": Key(list[int], "the command's exit statuses that mean success (default: [0])"),
    "check": Key((str, list), "a command that reads a run's output on standard input, and fails if it is wrong"),
    "warmup": Key(int, "untimed runs before a configuration's first (default: 0)", minimum=0),
    "repeats": Key(int, "timed runs of each configuration (default: 1)", minimum=1),
    "precision": Key(float, "repeat until the mean is known to within this fraction, such as 0.02", minimum=1e-6),
    "confidence": Key(float, "the confidence at which precision must hold (default: 0.95)", minimum=0.5),
    "max_repeats": Key(int, "the most runs that precision may ask for (default: 20)", minimum=2),
    "reference_every": Key(
        int, "runs between two reference runs (default: as the drift repays); 0 for none", minimum=0
    ),
    "max_failures": Key(int, "stop when this many runs fail before any succeeds (default: 5); 0 for never", minimum=0),
    "executor": Key(str, "where runs happen (default: local)", choices=tuple(EXECUTORS)),
    "resubmit": Key(int, "how often a lost or pre-empted job is submitted again (default: 3)", minimum=0),
    "selective": Key((float, dict), "skip kernels whose time is known to within this fraction, such as 0.05"),
    **RESOURCE_KEYS,
}

_DEFAULTS = {"grace": 2.0, "warmup": 0, "repeats": 1, "confidence": 0.95, "executor": LOCAL, "resubmit": 3}
_MAX_REPEATS = 20


@dataclass(frozen=True)
class Settings:
    """How a study measures. `run` is its [run] table with the defaults filled in; a replayed table has no program."""

    run: Mapping[str, Any]
    sources: tuple[MetricSource, ...]
    program: Program | None
    resources: Resources
    folder: Path

    @classmethod
    def of_function(cls, objectives: Sequence[Metric], **run: Any) -> "Settings":
        """For a study whose runs are made in Python."""
        return cls(
            _DEFAULTS | run,
            tuple(MetricSource(metric, has_goal=True) for metric in objectives),
            None,
            Resources({}, ()),
            Path(),
        )

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(source.metric for source in self.sources)

    @property
    def objectives(self) -> tuple[Metric, ...]:
        """The metrics that have a goal, or else the first."""
        return tuple(source.metric for source in self.sources if source.has_goal) or self.metrics[:1]

    @property
    def table(self) -> Path | None:
        return self.folder / self.run["table"] if "table" in self.run else None

    @property
    def in_python(self) -> bool:
        return self.program is None and "table" not in self.run

    @property
    def repeats(self) -> int:
        return self.run["repeats"]

    def command_line(self, configuration: Configuration) -> str | None:
        """What to type in the study file's folder to run a configuration, with its build and preparation."""
        if self.program is None:
            return None
        keys = ("build", "prepare", "command")
        return " && ".join(self.command_lines(configuration, ".", ".", keys, "python").values())

    def command_lines(
        self, configuration: Configuration, build_dir: object, run_dir: object, keys: tuple[str, ...], python: str
    ) -> dict[str, str]:
        """The steps among `keys`, as shell lines with their environment."""
        values = values_for(configuration, build_dir, run_dir, python)
        lines = {}
        for key, step in self.program.steps.items() if self.program else ():
            if key in keys and step.command:
                env = [f"{n}={shlex.quote(text)}" for n, text in step.environment(values).items() if text is not None]
                line = step.command.line(values)
                if env and step.command.shell:
                    lines[key] = f"(export {' '.join(env)}; {line})"
                else:  # a preparation's `cd` or `;` must not reach the command that is joined to it
                    lines[key] = f"({line})" if key == "prepare" and step.command.shell else " ".join([*env, line])
        return lines


def read_settings(run: Mapping[str, Any], metrics: Mapping[str, Any], space: Space, folder: Path) -> Settings:
    """Check the two tables. `folder` holds the study file."""
    folder = Path(folder).absolute()
    placeholders = Placeholders(space.options)
    for name in RUN_COLUMNS:
        if name in space.names:
            raise InfluenceError("measurements.csv needs this name", where=space[name].place, fix="Rename the option.")
    with located("[run]"):
        given = check_table(run, RUN_KEYS, None)
        _check_together(given)
        program = None if "table" in given else read_program(given, placeholders, folder)
        resources = read_resources(given, Placeholders(space.options, paths=()))
    sources = read_sources(metrics, space.names, placeholders, replayed=program is None)
    filled = {**_DEFAULTS, "max_repeats": max(_MAX_REPEATS, given.get("repeats", 1)), **given}
    settings = Settings(filled, sources, program, resources, folder)
    if "selective" in given:
        read_rule(given["selective"])
    if not isinstance(given.get("cutoff", True), bool):
        _check_cutoff(settings.objectives)
    return settings


def _check_together(run: Mapping[str, Any]) -> None:
    if ("command" in run) == ("table" in run):
        cause = "it has both a command and a table" if "table" in run else "it has no command"
        raise InfluenceError(cause, fix='Give command = "./program {option}", or table = "runs.csv" to replay.')
    if "\0" in run.get("table", ""):
        raise InfluenceError(f"{brief(run['table'])} is not a file name", where="table", fix="Name a file.")
    for key in ("precision", "confidence"):
        if run.get(key, 0) >= 1:
            raise InfluenceError(f"{key} must be below 1, not {run[key]}", fix="Give a fraction: 5% is 0.05.")
    if run.get("max_repeats", float("inf")) < run.get("repeats", 1):
        raise InfluenceError("max_repeats is below repeats", fix="Raise it.")
    for key in RESOURCE_KEYS:
        # On a cluster, a forgotten executor would put the whole study on the login node.
        if key in run and "executor" not in run:
            raise InfluenceError(f"{key} is for a scheduler", fix='Add executor = "slurm", or "local" to ignore it.')


def _check_cutoff(objectives: tuple[Metric, ...]) -> None:
    if len(objectives) > 1 or objectives[0].goal != "min" or objectives[0].unit not in SECONDS_IN:
        raise InfluenceError(
            "cutoff needs one objective, a time that is minimised",
            where="[run]",
            fix='If the metric is a time, give it unit = "s" or "ms". Otherwise use timeout.',
        )
