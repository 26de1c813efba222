"""How a table marks its failed runs: in a column of their own, or by a number that no run could give."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import filterfalse

import numpy as np

from influence.core import Metric, is_sentinel, is_time
from influence.formats.tables import names
from influence.formats.tables.cells import canonical, is_absent, is_finite_number, truth
from influence.formats.tables.column import Column
from influence.formats.tables.quantities import is_failure_word, outcome, quantity
from influence.formats.tables.roles.statistics import ColumnStatistics
from influence.formats.tables.table import Table

_OF = r"((is|was|has|did|run|job|task|trial|solver?|test|build|compile|result|verification|validation) )*"
_STATUS = re.compile(_OF + r"(status|outcome|state|result|invalidity|termination|(\w+ )?reason)")
_ANY_STATUS = re.compile(r"(\w+ )+(status|outcome)")
_EXIT_CODE = re.compile(r"(\w+ )?((exit|return|ret|error|err|status) ?(code|status)|exit ?val(ue)?)")
_SHORT_EXIT_CODE = re.compile(r"rc|ret|retval|return( value)?|exit|errno|ierr|signal|code")
_SUCCEEDED = re.compile(
    _OF + r"(ok|success(ful)?|succeeded|pass(ed)?|valid(ated)?|converged|correct(ness)?|verified|completed?|finished"
    r"|feasible|solved)"
)
_FAILED = re.compile(_OF + r"(fail(ed|ure)?|crash(ed)?|timed ?out|oom|killed|aborted|invalid|diverged|errored)")
_MESSAGE = re.compile(_OF + r"(errors?|err|exception|failure|timeout)( (message|msg|type|reason|text))?")
_CLEAN_EXIT = ("0", "0:0")  # the last is Slurm's code and signal
_WHOLE = re.compile(r"-?[0-9]+(:[0-9]+)?")
_NO_MESSAGE = frozenset({"none", "-", "ok", "no", "false", "0", "no error"})


class UnknownCodeError(Exception):
    """The column tells how runs ended, but not which of its values means success."""


def outcomes_in(stats: ColumnStatistics, name: str, columns: Sequence[str]) -> dict[str, str] | None:
    """The status that each cell stands for, if this column tells how the runs ended."""
    spelt = {}
    for cell in filterfalse(is_absent, stats.distinct(name)):
        spelt[cell] = canonical(cell)
        if "." in spelt[cell] and is_finite_number(cell):
            return None
    column, given = stats.cells[name].rewritten(lambda cell: spelt.get(cell, cell)), list(dict.fromkeys(spelt.values()))
    found = _outcomes(stats, name, columns, column, given) if given else None
    return found and {cell: found[one] for cell, one in spelt.items()}


def _outcomes(
    stats: ColumnStatistics, name: str, columns: Sequence[str], column: Column, given: list[str]
) -> dict[str, str] | None:
    flags = {cell: {"1": True, "0": False}.get(cell, truth(cell)) for cell in given}
    is_flag, is_code = None not in flags.values(), all(map(_WHOLE.fullmatch, given))
    named = partial(names.is_named, name)

    def was_set() -> bool:
        return stats.is_crossed(name, [c for c in columns if c != name]) and stats.is_balanced([name])

    if is_code and named(_EXIT_CODE):
        return _exit_codes(given)
    if is_flag and named(_SUCCEEDED, _FAILED, _MESSAGE):
        if named(_MESSAGE) and not named(_FAILED) and _is_random_setting(column):
            return None
        if not re.search("succe|fail|crash", name.lower()) and was_set():
            return None
        return {cell: "ok" if flag == named(_SUCCEEDED) else _kind(name) for cell, flag in flags.items()}
    if is_code and named(_STATUS, _SHORT_EXIT_CODE):
        if "status" in names.words(name):
            return None if was_set() else _status_codes(column, given)
        is_mostly_clean = column.isin(*_CLEAN_EXIT).mean() > 0.5
        return _exit_codes(given) if named(_SHORT_EXIT_CODE) and is_mostly_clean and not was_set() else None
    if is_flag:
        is_status = named(_STATUS) and not was_set() and not set(map(str.lower, given)) & {"on", "off"}
        return {cell: "ok" if flag else "failed" for cell, flag in flags.items()} if is_status else None
    return None if any(map(quantity, given)) else _words(stats, name, given, was_set)


def _words(stats: ColumnStatistics, name: str, given: list[str], was_set: Callable[[], bool]) -> dict[str, str] | None:
    """Words for success and failure need no telling name."""
    if names.is_named(name, _MESSAGE) and (len(given) < stats.levels(name) or _NO_MESSAGE & set(map(str.lower, given))):
        return None if was_set() else {c: "ok" if c.lower() in _NO_MESSAGE else _kind(c) for c in given}
    said = {cell: outcome(cell) for cell in given}
    good, bad = [cell for cell in given if said[cell] == "ok"], list(filter(is_failure_word, given))
    if names.is_named(name, _STATUS, _ANY_STATUS, _SUCCEEDED, _EXIT_CODE) and (good or bad):
        return said if good else {cell: said[cell] if cell in bad else "ok" for cell in given}
    return said if good and bad and len(good) + len(bad) == len(given) and not was_set() else None


def _kind(word: str) -> str:
    return "timeout" if outcome(word) == "timeout" else "failed"


def _is_random_setting(column: Column) -> bool:
    """A switch that was drawn at random is on about half the time, and a failure is rarer."""
    return column.map(lambda cell: cell == "0" or truth(cell) is False, bool).mean() < 0.6


def _exit_codes(given: list[str]) -> dict[str, str]:
    if set(_CLEAN_EXIT).isdisjoint(given):
        if {"10", "20"}.isdisjoint(given):  # a SAT solver's two answers
            raise UnknownCodeError
        return {cell: "ok" if cell in ("10", "20") else "failed" for cell in given}
    # 124 is what `timeout` exits with.
    return {cell: "ok" if cell in _CLEAN_EXIT else "timeout" if cell == "124" else "failed" for cell in given}


def _status_codes(column: Column, given: list[str]) -> dict[str, str]:
    """A number for a status is an exit code or HTTP's, unless it is mostly 1, which may as well mean true."""
    if "200" in given:
        return {cell: "ok" if cell.startswith("2") else "failed" for cell in given}
    if len(given) == 1:
        return {given[0]: "ok"}
    if column.isin("1").mean() >= 0.5:
        raise UnknownCodeError
    return _exit_codes(given)


def read_status(table: Table, outcomes: dict[str, dict[str, str]]) -> np.ndarray:
    """A run is good if no column speaks against it. A time-out tells more than a plain failure."""
    status = np.full(len(table.lines), "ok", object)
    for name, meanings in outcomes.items():
        said = table.cells[name].map(defaultdict(lambda: "ok", meanings).__getitem__)
        status = np.where((said != "ok") & np.isin(status, ("ok", "failed")), said, status)
    return status


def sentinels(values: np.ndarray, metric: Metric) -> np.ndarray:
    """Where a program wrote a number in place of a result: the largest of its type, a penalty, -1, or a time of 0."""
    marked = np.isin(values, list(filter(is_sentinel, np.unique(values).tolist())))
    levels = np.unique(values[~marked & ~np.isnan(values)])
    penalties = [level for level in levels[np.abs(levels) >= 999][-50:] if _is_penalty(abs(level))]
    penalties += [level for level in levels[:3] if _is_penalty(-level)]
    real = levels[~np.isin(levels, penalties)]
    if len(real) > 1 and not all(_is_round(abs(level)) for level in real):
        far = [level for level in penalties if abs(level) > 100 * np.abs(real).max()]
        marked |= np.isin(values, far)
        levels = levels[~np.isin(levels, far)]
    negative, positive = levels[levels < 0], levels[levels > 0]
    if not len(positive) or names.sounds_signed(metric.name):
        return marked
    if is_time(metric.name, metric.unit) and len(negative) <= 3:
        marked |= values < 0
    elif len(negative) == 1 and re.fullmatch(r"-(1|9{2,})\.0", str(negative[0])) and 0 not in levels:
        # In a series such as -1, 1, 3, the first is a value like the others.
        is_apart = len(positive) < 2 or positive[0] + 1 > np.diff(positive).min()
        marked |= (values < 0) & is_apart
    # A clock that counts in hundredths gives 0 for a fast run, and 0.01 for the next.
    if names.is_named(metric.name, names.WHOLE_RUN) and len(positive) > 2 and positive[0] > 5 * _resolution(positive):
        marked |= values == 0
    return marked


def _is_round(size: float) -> bool:
    return re.fullmatch(r"1\.0+e.*", f"{size:.9e}") is not None


def _is_penalty(size: float) -> bool:
    is_nines = 999 <= size < 1e16 and set(f"{size:.6f}".rstrip("0")) <= set("9.")
    return size >= 999 and (is_nines or (size >= 1e6 and _is_round(size)))


def _resolution(values: np.ndarray) -> float:
    """The last decimal place that the values use."""
    return next((10.0**-places for places in range(12) if (np.round(values, places) == values).all()), 0.0)
