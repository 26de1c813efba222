"""What `space` prints, in words and as data."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from rich.cells import cell_len, set_cell_size

from influence.core import listed
from influence.space import Option, Space, fixed_options, show_value

_MOST_LINES = 40
_FIXED = {"constant": "Constant", "dead": "Never on", "always_on": "Always on"}


def space_facts(space: Space) -> dict[str, Any]:
    dead, always_on = fixed_options(space)
    return {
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


def _details(option: Option) -> dict[str, Any]:
    return {"name": option.name, "kind": option.kind, "values": option.domain, "unit": option.unit, "when": option.when}


def space_text(space: Mapping[str, Any]) -> str:
    options = []
    for option in space["details"][:_MOST_LINES]:
        name, default = option["name"], space["default"][option["name"]]
        remarks = [f"{option['values']} {option['unit']}".strip()]
        remarks += [f"default {show_value(default)}"] * (default is not None and name not in space["constant"])
        remarks += [f"when {option['when']}"] * bool(option["when"]) + ["an input"] * (name in space["inputs"])
        options.append((name, f"{option['kind']:8} {'; '.join(remarks)}"))
    rules = [(name, "" if name == text else text) for name, text in space["constraints"].items()]
    groups = [(name, listed(members)) for name, members in space["groups"].items()]
    parts = [
        _section("Options", options, space["options"]),
        _section("Constraints", rules[:_MOST_LINES], len(rules)),
        _section("Groups treated as one choice", groups[:_MOST_LINES], len(groups)),
        *(f"{title} ({len(space[key]):,}): {listed(space[key], 30)}" for key, title in _FIXED.items() if space[key]),
        f"Valid configurations: {_count(space)}",
    ]
    return "\n\n".join(filter(None, parts))


def _section(title: str, lines: list[tuple[str, str]], total: int) -> str:
    width = min(30, max((cell_len(name) for name, _ in lines), default=0))
    shown = [f"  {set_cell_size(name, max(width, cell_len(name)))}  {text}".rstrip() for name, text in lines]
    shown += [f"  ... and {total - len(lines):,} more; --json lists them all"] * (total > len(lines))
    return "\n".join([f"{title} ({total:,})", *shown]) if lines else ""


def _count(space: Mapping[str, Any]) -> str:
    count = space["configurations"]
    if count is None and space["continuous"]:
        return f"infinitely many (continuous: {listed(space['continuous'])})"
    if count is None:
        return "not counted: the constraints relate too many values, or are too tangled to count in five minutes"
    return f"{count:,}" if count < 10**21 else f"{Decimal(count):.4e} (--json gives every digit)"
