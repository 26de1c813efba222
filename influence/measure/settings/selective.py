"""The value of `[run] selective`, checked."""

from typing import Any

from influence.core import InfluenceError, Key, check_table
from influence.selective import SelectiveError
from influence.selective.rule import DEFAULT_POLICY, DEFAULT_TOLERANCE, POLICIES, check_rule

SELECTIVE_KEYS = {
    "tolerance": Key(float, "how closely a kernel's time must be known before it is skipped, such as 0.05"),
    "policy": Key(str, "over how many calls a kernel's noise may average out", choices=tuple(POLICIES)),
}


def read_rule(value: Any) -> tuple[float, str]:
    """The tolerance and the policy, from a number or a table of both."""
    table = check_table(value if isinstance(value, dict) else {"tolerance": value}, SELECTIVE_KEYS, "[run] selective")
    rule = table.get("tolerance", DEFAULT_TOLERANCE), table.get("policy", DEFAULT_POLICY)
    try:
        check_rule(*rule)
    except SelectiveError as error:
        raise InfluenceError(str(error), where="[run] selective") from None
    return rule
