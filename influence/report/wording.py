"""Numbers, names and lists as the report spells them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from influence.core import Metric
from influence.report.document import Cell, code
from influence.space import value_text

if TYPE_CHECKING:
    from influence.model import Model
    from influence.optimize import Candidate

_TIMED = re.compile(
    r"time|sec|latency|duration|elapsed|wall|cycles|speed|perf|flops|throughput|/s\b|\b([mnuµ]?s|t|min|h)\b"
)
ACROSS = {"geomean": "as a geometric mean", "mean": "on average", "total": "in total", "worst": "at worst"}
ENDINGS = {None: "not run", "failed": "failed", "timeout": "timed out"}  # of a configuration without a value


def figure(value: float, sign: str = "") -> str:
    """Three digits, which is as many as a timing has."""
    rounded = float(f"{value:.3g}")
    return f"{value:{sign},.0f}" if 1000 <= abs(rounded) < 1e9 else f"{value + 0.0:{sign}.3g}"


def amount(value: float, metric: Metric, sign: str = "") -> str:
    return f"{figure(value, sign)}\u00a0{metric.unit}" if metric.unit else figure(value, sign)


def number_cell(value: float | None) -> Cell:
    """A fourth digit tells close rivals apart, and trailing zeros keep a column aligned."""
    if value is None or math.isnan(value):
        return Cell("")
    return Cell(f"{value:#.4g}" if 0 < abs(value) < 999.9 and value != round(value) else figure(value), value)


def percent(value: float) -> str:
    if 0 < abs(value) < 0.05:
        return "<0.1%"
    return f"{value:.1f}%" if 0 < abs(value) < 9.95 else f"{value:,.0f}%"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 9.995 else f"{figure(ratio)}×"


def gain_name(metric: Metric) -> str:
    """Only a time or a rate has a speed-up."""
    return "speed-up" if _TIMED.search(f"{metric.name} {metric.unit}".lower().replace("_", " ")) else "gain"


def better(metric: Metric) -> str:
    return "higher" if metric.goal == "max" else "lower"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the names in the text as they are."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def fitting(items: Iterable[str], letters: int) -> int:
    """How many of the items a list has room for: at least one."""
    return max(1, sum(length <= letters for length in accumulate(len(item) + 2 for item in items)))


def series(items: Iterable[str], most: int = 8, last: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    parts = list(items)
    if len(parts) > most + 1:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return f"{', '.join(parts[:-1])} {last} {parts[-1]}" if len(parts) > 1 else "".join(parts)


def assignments(values: Mapping[str, Any], most: int = 8) -> str:
    return series((code(f"{name} = {value_text(value)}") for name, value in values.items()), most)


def is_adjusted(model: Model) -> bool:
    return bool(model.machine_ and model.machine_.drift)


def obtained(model: Model) -> str:
    """The word for the values of its runs. Those that were freed of the machine's drift were never measured."""
    return "adjusted" if is_adjusted(model) else "measured"


def gave(model: Model) -> str:
    """The verb between a configuration and its value."""
    return "gave an adjusted" if is_adjusted(model) else "measured"


def measured_text(status: str | None, value: str) -> str:
    """The value, or how the configuration ended without one. That of a run that was cut short is a lower bound."""
    return ENDINGS.get(status) or "over " * (status == "stopped") + value


def candidate_facts(candidate: Candidate, metric: str) -> dict[str, Any]:
    """What `--json` says of a configuration in every command."""
    values = {"predicted": candidate.predicted[metric], "measured": candidate.measured.get(metric)}
    if metric in candidate.unadjusted:
        values |= {"measured": candidate.unadjusted[metric], "adjusted": candidate.measured[metric]}
    return {"configuration": candidate.configuration, **values, "status": candidate.status}
