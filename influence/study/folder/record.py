"""`tune.json`: how a study was tuned, and what its formula foretold before the check. The journal has the runs."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from influence.core import InfluenceError, read_versioned, write_versioned
from influence.optimize import Forecast
from influence.space import Expression
from influence.study.agreement import Agreement

FILE, MODEL = "tune.json", "model.json"
VERSION = 2
_SINCE_2: dict[str, Any] = {"across": "each", "target": {}, "time": None}  # version 1 meant these


@dataclass(frozen=True)
class Choices:
    """Everything that steers `tune`, from the flags or else from the study file."""

    strategy: str = "auto"
    budget: int | None = None
    seed: int = 0
    learner: str = "stepwise"
    max_terms: int | None = None
    fix: dict[str, Any] = field(default_factory=dict)
    where: list[str] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)
    across: str = "each"
    target: dict[str, Any] = field(default_factory=dict)
    time: float | None = None  # seconds

    def under(self, given: Mapping[str, Any]) -> "Choices":
        """With the choices that win over these. A target takes the place of `across`, and the other way round."""
        cleared: dict[str, Any] = {"across": "each", "target": {}} if given.keys() & {"across", "target"} else {}
        return replace(self, **(cleared | dict(given)))

    def ending_anew(self, *given: Mapping[str, Any]) -> "Choices":
        """A budget or a time that is given takes the place of both of these, as either may be used up."""
        return replace(self, budget=None, time=None) if any({"budget", "time"} & set(one) for one in given) else self

    @property
    def learning(self) -> dict[str, Any]:
        return {"learner": self.learner, "max_terms": self.max_terms}


class Record(NamedTuple):
    """There are no choices for a folder that only `measure` has filled."""

    choices: Choices | None
    forecasts: list[Forecast]
    agreements: list[Agreement]


def write_record(
    folder: Path, choices: Choices, forecasts: Sequence[Forecast], agreements: Sequence[Agreement] = ()
) -> None:
    # Paths are kept as seen from the folder, so that the study can be resumed from anywhere.
    earlier = [os.path.relpath(os.path.realpath(path), folder.resolve()) for path in choices.earlier]
    body = asdict(choices) | {
        "earlier": earlier,
        "budget": choices.budget or None,
        "forecasts": list(map(asdict, forecasts)),
        "agreements": list(map(asdict, agreements)),
    }
    write_versioned(folder / FILE, "tuning", VERSION, body)


def model_files(folder: Path) -> list[Path]:
    return [*folder.glob(MODEL), *sorted(folder.glob("model.*.json"))]


def study_bounds(choices: Choices | None, metrics: Collection[str], given: Iterable[str]) -> list[str]:
    """The conditions on metrics that a folder was tuned with, unless one of those `given` names the same metric."""
    free = set(metrics) - {name for text in given for name in Expression(text).names}
    return [text for text in choices.where if not free.isdisjoint(Expression(text).names)] if choices else []


def read_record(folder: Path) -> Record:
    if not (folder / FILE).exists():
        return Record(None, [], [])
    stored = read_versioned(folder / FILE, "tuning", VERSION)
    try:
        choices = msgspec.convert({name: (_SINCE_2 | stored)[name] for name in Choices.__dataclass_fields__}, Choices)
        forecasts = msgspec.convert(stored["forecasts"], list[Forecast])
        if choices.seed < 0 or any(count is not None and count < 1 for count in (choices.budget, choices.max_terms)):
            raise ValueError("the seed, the budget or max_terms is too low")
        if choices.time is not None and not 0 < choices.time < 1e9:
            raise ValueError("the time is out of range")
        earlier = [os.path.normpath(folder.resolve() / path) for path in choices.earlier]
        agreements = msgspec.convert(stored.get("agreements", []), list[Agreement])
        return Record(replace(choices, earlier=earlier), forecasts, agreements)
    except (KeyError, ValueError, msgspec.ValidationError) as error:
        raise InfluenceError(f"damaged ({error})", where=folder / FILE, fix="Delete it and run tune again.") from None
