"""SPL Conqueror's learning settings: which exist, and which of them our learner follows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from influence.core import InfluenceError, brief, did_you_mean
from influence.splconqueror.formats.arithmetic import read_number

_FOLLOWED = {
    "lossFunction": "RELATIVE",
    "numberOfRounds": "70",
    "abortError": "1",
    "minImprovementPerRound": "0.1",
    "quadraticFunctionSupport": "True",
    "learn_logFunction": "False",
    "learn_asymFunction": "False",
    "limitFeatureSize": "False",
    "featureSizeTreshold": "4",
    "blacklisted": "",
}
# The others, with their defaults, under the reason why they change nothing.
_UNUSED = {
    "the learner has no such terms": {
        "learn_accumulatedLogFunction": "False",
        "learn_ratioFunction": "False",
        "learn_mirrowedFunction": "False",
        "learn_numeric_disabled": "True",
    },
    "the learner always searches forward and backward, and charges for a term's complexity": {
        "useBackward": "False",
        "backwardErrorDelta": "1",
        "withHierarchy": "False",
        "bruteForceCandidates": "False",
        "ignoreBadFeatures": "False",
        "candidateSizePenalty": "True",
        "scoreMeasure": "RELERROR",
        "epsilon": "0",
        "considerEpsilonTube": "False",
    },
    "a script learns one formula from all its sample; influence fit cross-validates and resamples": {
        "bagging": "False",
        "baggingNumbers": "3",
        "baggingTestDataFraction": "50",
        "crossValidation": "False",
        "crossValidation_k": "5",
    },
    "learning runs to its end in one thread": {
        "learnTimeLimit": "0",
        "stopOnLongRound": "True",
        "parallelization": "True",
    },
    "there is no such output": {"outputRoundsToStdout": "False", "debug": "False", "pythonInfluenceAnalysis": "False"},
}
_REASONS = {key: reason for reason, defaults in _UNUSED.items() for key in defaults}
_DEFAULTS = _FOLLOWED | {key: value for defaults in _UNUSED.values() for key, value in defaults.items()}
_LOSSES = ("RELATIVE", "LEASTSQUARES", "ABSOLUTE")


@dataclass(frozen=True)
class MlSettings:
    """Values are kept as text, as the log repeats them."""

    given: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return " ".join(f"{key}:{value}" for key, value in (_DEFAULTS | self.given).items())

    def text(self, key: str) -> str:
        return self.given.get(key, _DEFAULTS[key])

    def on(self, key: str) -> bool:
        return self.text(key).lower() == "true"

    def number(self, key: str) -> float:
        return read_number(self.text(key))

    @property
    def loss(self) -> str:
        return self.text("lossFunction").lower()

    def changed(self, pairs: Iterable[tuple[str, str]]) -> MlSettings:
        known = {key: value for name, value in pairs if (key := name.replace("-", "_")) in _DEFAULTS}
        for key in known.keys() & _FOLLOWED.keys():
            _check(key, known[key])
        return MlSettings(self.given | known)


def is_followed(name: str) -> bool:
    return name.replace("-", "_") in _FOLLOWED


def ignored_settings(names: Iterable[str]) -> Iterator[str]:
    """What to tell the user about settings that will change nothing."""
    unused: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        key = name.replace("-", "_")
        if key not in _DEFAULTS:
            yield f"unknown setting {brief(name)}. {did_you_mean(key, _DEFAULTS)}"
        elif key in _REASONS:
            unused.setdefault(_REASONS[key], []).append(name)
    for reason, keys in unused.items():
        yield f"no effect here: {', '.join(keys)} ({reason})."


def _check(key: str, value: str) -> None:
    if key == "lossFunction":
        fits, wanted = value.upper() in _LOSSES, f"one of {', '.join(_LOSSES)}"
    elif _FOLLOWED[key] in ("True", "False"):
        fits, wanted = value.lower() in ("true", "false"), "true or false"
    else:
        least = 1 if key in ("numberOfRounds", "featureSizeTreshold") else 0
        fits, wanted = key == "blacklisted" or least <= read_number(value) < 1e9, f"a number from {least} up"
    if not fits:
        raise InfluenceError(f"{key} cannot be {brief(value)}", fix=f"Use {wanted}.")
