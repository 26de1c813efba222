"""Lengths of time, as people write and read them."""

import re
from datetime import timedelta
from numbers import Real

from influence.core.errors import InfluenceError, brief

_LONGEST = 366 * 86400.0
_UNITS = {"d|days?": 86400.0, "h|hrs?|hours?": 3600.0, "m|mins?|minutes?": 60.0, "s|secs?|seconds?": 1.0, "ms": 1e-3}
_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_PART = re.compile(rf"\s*{_NUMBER}\s*({'|'.join(_UNITS)})(?![a-z])")
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")


def read_duration(given: object, name: str = "time") -> float:
    """Seconds, from a number of them, a timedelta, or text such as `90m`, `1h 30min` and Slurm's `1-12:00:00`."""
    seconds = given.total_seconds() if isinstance(given, timedelta) else given
    if isinstance(given, str) and len(given) < 100:
        seconds = _of_text(given.strip().lower())
    if isinstance(seconds, bool) or not isinstance(seconds, Real) or not 0 < seconds <= _LONGEST:  # type: ignore[operator]
        fix = "Give a length above 0 and up to a year, such as 45s, 90m, 1h30m or 02:00:00."
        raise InfluenceError(f"{name} cannot be {brief(given)}", fix=fix)
    return float(seconds)


def _of_text(text: str) -> float | None:
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if clock := _CLOCK.fullmatch(text):
        return sum(int(part or 0) * unit for part, unit in zip(clock.groups(), _UNITS.values(), strict=False))
    parts = [(float(n), next(u for u in _UNITS if re.fullmatch(u, word))) for n, word in _PART.findall(text)]
    whole = not _PART.sub("", text) and len({unit for _, unit in parts}) == len(parts)
    return sum(number * _UNITS[unit] for number, unit in parts) if whole else None


def duration_text(seconds: float) -> str:
    """`42 ms`, `4.2 s`, `4 min 12 s` or `26 h 5 min`."""
    if 0 < seconds < 0.9995:
        return f"{1000 * seconds:.3g} ms"
    if seconds < 59.5:
        return f"{max(seconds, 0):.2g} s"
    (large, small), units = divmod(round(seconds), 60), ("min", "s")
    if large >= 60:
        (large, small), units = divmod(round(seconds / 60), 60), ("h", "min")
    return f"{large:,} {units[0]}" + f" {small} {units[1]}" * bool(small)
