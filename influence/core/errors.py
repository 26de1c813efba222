"""The one error that bad input raises, and helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")

_MOST_LISTED = 12
_LONGEST_ITEM = 200


class InfluenceError(ValueError):
    """Input that cannot be used. It says where, why, and what to do. It is a `ValueError`.

    Args:
        cause: What is wrong.
        where: The file, line or option at fault, if there is one. It is kept as text.
        fix: What to do about it. All three are attributes too.

    Example:
        >>> try:
        ...     read_measurements("runs.csv")
        ... except InfluenceError as error:
        ...     print(error)
        ...     print(error.where, "|", error.cause, "|", error.fix)
        runs.csv: no such file. Check the path.
        runs.csv | no such file | Check the path.
    """

    def __init__(self, cause: str, *, where: object = None, fix: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.where = None if where is None else str(where)
        self.fix = fix

    def __str__(self) -> str:
        text = f"{self.where}: {self.cause}" if self.where else self.cause
        if not self.fix:
            return text
        return f"{text}\n{self.fix}" if "\n" in text else f"{text.rstrip('.')}. {self.fix}"


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put `where` in front of the place that an error raised inside names."""
    try:
        yield
    except InfluenceError as error:
        if not (error.where or "").startswith(str(where)):
            error.where = f"{where}, {error.where}" if error.where else str(where)
        raise


@contextmanager
def within_memory(where: object) -> Iterator[None]:
    """A file within the limits can still be too large for a small machine or a batch job."""
    try:
        yield
    except MemoryError:
        raise InfluenceError(
            "there is not enough memory to read this", where=where, fix="Allow more, or split it."
        ) from None


def listed(items: Iterable[object], most: int = _MOST_LISTED) -> str:
    """Join items with commas, cutting a long list short."""
    texts = [_cut(str(item), _LONGEST_ITEM) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def brief(value: object, most: int = 80) -> str:
    """Quote a user's value, cut to fit a message."""
    return _cut(repr(value), most)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """A sentence that names the nearest choice, or lists the choices when none is near."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    near = difflib.get_close_matches(str(word).lower()[:200], by_lower, n=1)
    if near:
        return f"Did you mean {by_lower[near[0]]!r}?"
    return f"Use one of: {listed(by_lower.values())}." if by_lower else ""


def pick(table: Mapping[str, T], name: str, what: str) -> T:
    """Look up a name that the user typed."""
    if not isinstance(name, str) or name not in table:
        raise InfluenceError(f"unknown {what} {brief(name)}", fix=did_you_mean(name, table))
    return table[name]


def require(module: str, extra: str) -> ModuleType:
    """Import a package that only an optional extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InfluenceError(
            f"this needs the package {module.partition('.')[0]}, which could not be imported ({error})",
            fix=f'Install the extra: pip install ".[{extra}]" in a clone of Influence.',
        ) from error
