"""The facts of a space."""

from pathlib import Path
from typing import Any

from influence.core import Notice, located
from influence.formats import Source, is_study_file, read_space, read_study
from influence.space import Option, Space, fixed_options


def describe(path: Path) -> tuple[dict[str, Any], list[Notice]]:
    if path.is_file() and is_study_file(Source(path)):
        study = read_study(path)  # unlike read_space, this checks how it runs too
        space, notices = study.space, [*study.notices, *_about_defaults(study.space)]
    else:
        space, notices = read_space(path)
        with located(path):
            space.check()
    dead, always_on = fixed_options(space)
    description = {
        "options": len(space.options),
        "configurations": space.count(),
        "details": [_details(option) for option in space.options],
        "constraints": {name: rule.text for name, rule in space.constraints.items()},
        "groups": {factor.name: [o.name for o in factor.options] for factor in space.factors if factor.grouped},
        "inputs": space.inputs,
        "constant": [option.name for option in space.options if option.constant],
        "continuous": [option.name for option in space.options if option.continuous],
        "dead": list(dead),
        "always_on": list(always_on),
        "default": space.default,
    }
    return description, notices


def _about_defaults(space: Space) -> list[Notice]:
    clashing = space.violations(space.decode(space.settle(space.defaults[None]))[0])
    if not clashing or space.rows is not None:
        return []
    message = f"The options' defaults break {clashing[0]!r}, so the nearest valid configuration is the default."
    return [Notice("default-moved", message, "Set `default` on an option to choose it yourself.")]


def _details(option: Option) -> dict[str, Any]:
    return {"name": option.name, "kind": option.kind, "values": option.domain, "unit": option.unit, "when": option.when}
