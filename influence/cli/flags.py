"""The arguments and flags that several commands share, so that each means the same everywhere."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.core import Goal, InfluenceError, brief

LARGEST_SEED = 2**32 - 1

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file.")]
SpaceFile = Annotated[Path, Argument(metavar="SPACE", help="A study file, a feature model or a table.")]
Data = Annotated[
    Path, Argument(metavar="DATA", help="Measurements: a table, a study's folder or another supported format.")
]

Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Seed = Annotated[int, Option(metavar="N", min=0, max=LARGEST_SEED, help="The same seed gives the same result.")]
Fix = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Hold an option at a value.")]
Bounds = Annotated[
    list[str] | None, Option("--where", metavar="CONDITION", help="A condition on the options, or a bound on a metric.")
]
CsvOutput = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE", help="Write the CSV here, not to the screen.")
]

# For the commands that read measurements.
Space = Annotated[
    Path | None, Option("--space", metavar="SPACE", help="What is valid. By default, the rows that were measured.")
]
Metric = Annotated[str | None, Option(metavar="NAME", help="The metric to model. By default, a table's last result.")]
Maximize = Annotated[bool, Option("--maximize", help="Higher is better, whatever the metric's name and unit say.")]
Minimize = Annotated[bool, Option("--minimize", help="Lower is better, whatever the metric's name and unit say.")]
Rows = Annotated[
    list[str] | None, Option("--where", metavar="CONDITION", help="Use only the rows that meet this condition.")
]
Columns = Annotated[str | None, Option("--options", metavar="A,B", help="The columns that are options.")]
Learner = Annotated[
    str, Option(metavar="NAME", help="stepwise (a formula), blend (the most accurate) or tensor (across sizes).")
]
MaxTerms = Annotated[
    int | None, Option(metavar="N", min=1, max=500, help="The most terms in the formula. Default: 40.")
]

# For the commands that run a program.
Out = Annotated[
    Path | None,
    Option("-o", "--out", metavar="DIR", help="The study's folder. By default, NAME.influence beside NAME.toml."),
]
Jobs = Annotated[
    int,
    Option("-j", "--jobs", metavar="N", min=1, max=10_000, help="Runs at once: on separate cores, or as batch jobs."),
]
RetryFailed = Annotated[bool, Option("--retry-failed", help="Run failed and timed-out configurations again.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the commands, and run nothing.")]


def read_goal(maximize: bool, minimize: bool) -> Goal | None:
    """The direction that the flags state, if any."""
    if maximize and minimize:
        raise InfluenceError("--maximize and --minimize contradict each other", fix="Keep one.")
    return "max" if maximize else "min" if minimize else None


def read_pairs(words: Iterable[str] | None, flag: str = "--fix") -> dict[str, str]:
    """The `NAME=VALUE` words of a flag."""
    pairs: dict[str, str] = {}
    for word in words or ():
        name, equals, value = word.partition("=")
        if not equals:
            raise InfluenceError(f"{brief(word)} has no value", where=flag, fix=f"Write {flag} NAME=VALUE.")
        if pairs.setdefault(name.strip(), value) != value:
            raise InfluenceError(f"{brief(name)} is given two values", where=flag, fix="Keep one.")
    return pairs


def read_names(text: str | None) -> tuple[str, ...]:
    """The names in `A,B`."""
    return tuple(filter(None, map(str.strip, (text or "").split(","))))
