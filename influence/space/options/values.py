"""Plain values, before they belong to an option: checking, reading and printing them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from influence.core import InfluenceError, brief

Value = bool | int | float | str
Configuration = dict[str, Value | None]

TRUTH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
MAX_WHOLE = 2**53  # codes are floats, which hold whole numbers exactly up to here


def kind_of(values: Iterable[object]) -> str:
    """The kind that a list of values has unless another is named."""
    types = {type(value) for value in values}
    return "boolean" if types == {bool} else "numeric" if types <= {int, float} else "choice"


def check_value(value: object) -> None:
    if type(value) not in (bool, int, float, str):
        raise InfluenceError(f"{brief(value)} cannot be a value", fix="Use numbers, text in quotes, true or false.")
    if isinstance(value, float) and not math.isfinite(value):
        raise InfluenceError(f"{value} is not a finite number", fix="Put it in quotes to use it as a label.")
    if isinstance(value, int) and abs(value) > MAX_WHOLE:
        raise InfluenceError(f"{brief(value)} is beyond the limit of 2**53", fix="Put it in quotes, or rescale it.")


def show_value(value: object) -> str:
    """A value as a study file spells it, without quotes."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def value_text(value: object) -> str:
    """A value as a report shows it."""
    if value is None:
        return "inactive"
    return f"{value:.6g}" if isinstance(value, float) else show_value(value) or '""'


def from_numpy(cell: Any) -> Any:
    return cell.item() if isinstance(cell, np.generic) else cell


def whole_if_possible(number: float) -> int | float:
    return int(number) if float(number).is_integer() and abs(number) <= MAX_WHOLE else number


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    # pandas' NA is recognised by name, to spare its import.
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and cell != cell)


def finite_number(cell: Any) -> float | None:
    try:
        number = float(cell)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def truth_or_number(cell: object) -> float | None:
    """Like `finite_number`, with words such as `on` and `no` as 1 and 0."""
    return finite_number(TRUTH_WORDS.get(str(cell).strip().lower(), cell))
