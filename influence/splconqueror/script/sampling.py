"""A script's sampling lines, as recipes for our samplers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean
from influence.search import draw
from influence.space import Space, distinct_rows
from samplers import Recipe
from samplers.task import MAX_ROWS


@dataclass(frozen=True)
class _Sampler:
    """Our sampler, and for each argument of SPL Conqueror's the setting that it gives and its default."""

    name: str
    arguments: dict[str, tuple[str, str | None]] = field(default_factory=dict)


_SEED = {"seed": ("seed", None)}
_SIZED = {"numConfigs": ("n", "asTW2"), **_SEED}
SAMPLERS = {
    "binary": {
        "allbinary": _Sampler("all"),
        "featurewise": _Sampler("feature-wise"),
        "optionwise": _Sampler("feature-wise"),
        "negfw": _Sampler("negative-feature-wise"),
        "pairwise": _Sampler("pair-wise"),
        "twise": _Sampler("t-wise", {"t": ("t", "3")}),
        "random": _Sampler("uniform", _SIZED),
        "satoutput": _Sampler("random", _SIZED),
        "distance-based": _Sampler("distance-based", _SIZED),
    },
    "numeric": {
        "fullfactorial": _Sampler("full-factorial"),
        "factorial": _Sampler("factorial", {"n": ("levels", "2")}),
        "centralcomposite": _Sampler("central-composite"),
        "boxbehnken": _Sampler("box-behnken"),
        "plackettburman": _Sampler("plackett-burman", {"measurements": ("n", "9"), "level": ("levels", "3")}),
        "hypersampling": _Sampler("grid", {"precision": ("share", "50")}),
        "onefactoratatime": _Sampler("one-factor-at-a-time", {"distinctValuesPerOption": ("levels", "3")}),
        "kexchange": _Sampler("d-optimal", {"sampleSize": ("n", "100")}),
        "random": _Sampler("uniform", {"sampleSize": ("n", "asTW2"), **_SEED}),
    },
    "hybrid": {
        "distribution-aware": _Sampler("distribution-aware", {**_SIZED, "distribution": ("distribution", "uniform")}),
        "distribution-preserving": _Sampler("uniform", _SIZED),
    },
}


@dataclass(frozen=True)
class SamplingLine:
    """One sampling line. With `like`, it draws as many rows as t-wise sampling does for that t."""

    kind: str
    recipe: Recipe
    validation: bool
    like: int | None
    side: str
    """Which options it varies: `binary`, `numeric` or `hybrid` for both."""


def read_line(kind: str, text: str, seed: int, report: Callable[[str], None]) -> SamplingLine | None:
    only = re.search(r"\[([^\]]*)\]", text)
    name, *words = (text.replace(only[0], " ") if only else text).split() or [""]
    if (sampler := SAMPLERS[kind].get(name.lower())) is None:
        report(f"unknown {kind} sampler {brief(name)}; the line is skipped. {did_you_mean(name, SAMPLERS[kind])}")
        return None
    given = {key: value for key, _, value in (word.partition(":") for word in words)}
    validation = given.pop("validation", None) is not None
    sides = [side for side in ("binary", "numeric") if given.pop(f"only{side.title()}", "").lower() == "true"]
    texts = {setting: given.pop(key, default) for key, (setting, default) in sampler.arguments.items()}
    if given:
        report(f"no effect here: {', '.join(given)} ({name} takes {', '.join(sampler.arguments) or 'no arguments'}).")
    like = re.fullmatch(r"asTW([1-9])|as(OW)", texts.get("n") or "", re.IGNORECASE)
    settings = {key: _value(key, text) for key, text in texts.items() if text is not None and not (like and key == "n")}
    names = tuple(filter(None, re.split(r"[,\s]+", only[1]))) if only else ()
    recipe = replace(Recipe(sampler.name, seed=seed, only=names), **settings)
    return SamplingLine(kind, recipe, validation, int(like[1] or 1) if like else None, sides[0] if sides else kind)


def _value(setting: str, text: str) -> Any:
    if setting == "distribution":
        return text.lower()
    if not re.fullmatch(r"[0-9]{1,10}", text) or (setting != "seed" and int(text) > MAX_ROWS):
        fix = f"Use a whole number up to {MAX_ROWS:,}; a size may also be asOW or asTW2."
        raise InfluenceError(f"{brief(text)} is not a usable number", fix=fix)
    return int(text) / 100 if setting == "share" else int(text)


def sample(
    space: Space, lines: Sequence[SamplingLine], without: Sequence[str], report: Callable[[str], None]
) -> np.ndarray:
    """Every binary pick crossed with every numeric pick, then the hybrid picks."""
    varied = [option for option in space.options if not option.constant and option.name not in without]
    names = {
        "binary": tuple(option.name for option in varied if not option.ordered),
        "numeric": tuple(option.name for option in varied if option.ordered),
        "hybrid": tuple(option.name for option in varied),
    }
    recipes = {kind: [_sized(space, line, names) for line in lines if line.kind == kind] for kind in names}
    binary, numeric = ([recipe for recipe in recipes[kind] if names[kind]] for kind in ("binary", "numeric"))
    for kind, other in (("binary", "numeric"), ("numeric", "binary")):
        if recipes[other] and names[kind] and not recipes[kind]:
            report(f"there is no {kind} line, so the {kind} options keep their lowest valid values.")
    crossed = [(first, second) for first in binary for second in numeric]
    alone = recipes["hybrid"] + ([] if crossed else binary + numeric)
    parts = [*(draw(space, first, second) for first, second in crossed), *(draw(space, recipe) for recipe in alone)]
    return distinct_rows(np.vstack([np.empty((0, len(space.names))), *parts]))


def _sized(space: Space, line: SamplingLine, names: dict[str, tuple[str, ...]]) -> Recipe:
    recipe = replace(line.recipe, only=line.recipe.only or names[line.side])
    if line.like is None:
        return recipe
    only = names["binary"] if line.side != "numeric" and names["binary"] else recipe.only
    return replace(recipe, n=max(1, len(draw(space, Recipe("t-wise", t=line.like, only=only)))))
