"""Columns that are neither options nor metrics: labels, counters, seeds and clocks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from influence.formats.tables import names
from influence.formats.tables.cells import is_date, is_number
from influence.formats.tables.evidence import Evidence, correlation
from influence.formats.tables.quantities import holds_quantities

_UNIX_TIME = (1e9, 2.5e9)  # the years 2001 to 2049
_YEAR = 3.2e7
_FEWEST_ROWS = 8


def is_label(evidence: Evidence, name: str) -> bool:
    """A remark, a date, a seed or a name for the run, as the column alone shows."""
    column, distinct = evidence.cells[name], evidence.distinct(name)
    if not any(distinct) or (names.sounds_like_remark(name) and not set(distinct) <= {"0", "1"}):
        return True
    if all(is_date(cell) or not cell for cell in distinct) and not names.sounds_like_input(name):
        return True
    if len(evidence.cells.columns) <= 2:
        return False
    if names.sounds_like_seed(name) and all(is_number(cell) or not cell for cell in distinct):
        return True
    if len(distinct) < len(column):
        return False
    if names.sounds_like_repeat(name) or names.sounds_like_counter(name):
        return True
    is_text = not holds_quantities(column)
    is_telling = names.sounds_like_label(name) or (is_text and names.sounds_like_moment(name))
    return (is_telling and bool(evidence.settings(evidence.cells.columns))) or (
        is_text and len(column) > 20 and _has_repeats(evidence)
    )


def _has_repeats(evidence: Evidence) -> bool:
    return any(2 * evidence.levels(name) <= evidence.rows for name in evidence.cells.columns)


def could_count(evidence: Evidence, name: str) -> bool:
    """A quick test that every counter and every clock passes."""
    is_named = names.sounds_like_repeat(name) or names.sounds_like_counter(name) or names.sounds_like_loop(name)
    if is_named or names.sounds_like_moment(name):
        return True
    return evidence.is_many_valued(name) and _rises(evidence.numbers(name))


def is_counter(evidence: Evidence, name: str, others: Sequence[str]) -> bool:
    """Whole numbers from 0 or 1 up, which count the rows or the repeats of each configuration."""
    distinct = evidence.distinct(name)
    if len(distinct) < 2 or len(others) < 2:
        return False
    if names.sounds_like_repeat(name) and evidence.is_crossed(name, others):
        return True
    if not all(cell.removesuffix(".0").isdigit() and is_number(cell) for cell in distinct):
        return False
    levels = sorted(map(float, distinct))
    if levels[0] > 1 or levels[-1] - levels[0] != len(levels) - 1:
        return False
    if names.sounds_like_repeat(name):
        return True
    if len(distinct) == evidence.rows:
        is_planned = bool(evidence.full_grid(others)) and evidence.rows >= _FEWEST_ROWS
        has_name = names.sounds_like_loop(name) and bool(evidence.settings(others))
        return (is_planned or has_name) and _rises(evidence.numbers(name))
    if not names.sounds_like_counter(name) and not (names.sounds_like_loop(name) and _counts(evidence, name, others)):
        return False
    return levels != [0, 1] and not _has_effect(evidence, name, others)


def _counts(evidence: Evidence, name: str, others: Sequence[str]) -> bool:
    """Whether the column tells apart runs that are otherwise repeats."""
    settings = evidence.settings(others)
    configurations = evidence.count(settings)
    return bool(settings) and 2 * configurations <= evidence.count([*settings, name])


def _has_effect(evidence: Evidence, name: str, others: Sequence[str]) -> bool:
    """Whether a measured column differs with this one, among runs that are otherwise repeats, beyond chance."""
    from scipy.stats import f_oneway

    settings = evidence.settings(others)
    groups = evidence.groups(settings)
    for other in others:
        values = pd.Series(evidence.numbers(other))
        if other in settings or values.nunique() < 3 or _rises(values.to_numpy()):
            continue
        relative = (values / values.abs().groupby(groups).transform("mean")).dropna()
        samples = [sample for _, sample in relative.groupby(evidence.codes(name)[relative.index])]
        means = [sample.mean() for sample in samples]
        # Warming up makes the first repeat a little slower.
        if len(relative) > len(samples) > 1 and np.ptp(means[len(means) > 2 :]) > 0.05:
            is_exact = all(sample.nunique() == 1 for sample in samples)
            if is_exact or f_oneway(*samples).pvalue < 0.001:
                return True
    return False


def is_clock(evidence: Evidence, name: str, others: Sequence[str]) -> bool | None:
    """Whether a column is a clock that kept running from row to row. None if it could as well be a metric."""
    values = evidence.numbers(name)
    if len(others) < 2 or np.isnan(values).mean() > 0.5 or not evidence.is_many_valued(name):
        return False
    rises = _rises(values)
    if _is_unix_time(values) and (names.sounds_like_moment(name) or (rises and len(values) >= _FEWEST_ROWS)):
        return True
    if not rises:
        return False
    settings = evidence.settings(others)
    measured = {
        other: evidence.numbers(other)
        for other in others
        if evidence.is_many_valued(other) and (names.sounds_measured(other) or not evidence.is_whole(other))
    }
    if measured and (names.sounds_like_moment(name) or any(_adds_up(values, runs) for runs in measured.values())):
        return True
    rivals = [other for other, runs in measured.items() if not _is_sorted(runs)]
    if len(values) < _FEWEST_ROWS or not rivals:
        return False
    steps = np.diff(values)
    if len(settings) > 1 and _in_loop_order(evidence, settings):
        is_steady = np.nanstd(steps) < 0.75 * np.nanmean(steps)
        if names.sounds_measured(name) and not (is_steady and names.sounds_like_elapsed(name)):
            return None
        return bool(is_steady)
    if not settings or evidence.explained(name, settings) > 0.5:
        return False  # The table is sorted by it.
    if any(evidence.explained(rival, settings) > 0.75 for rival in rivals) and names.sounds_like_elapsed(name):
        return True
    return None if names.sounds_like_elapsed(name) and any(map(names.sounds_measured, rivals)) else False


def _adds_up(clock: np.ndarray, runs: np.ndarray) -> bool:
    """Whether the clock goes on by each run's time and some overhead. It may be read before or after the run."""
    steps = np.diff(clock)
    if len(steps) < 4:
        return False
    # The steps of a sweep over sizes grow as well, and so go with every other column.
    is_loose = len(steps) >= 2 * _FEWEST_ROWS and correlation(steps, clock[1:]) < 0.5
    for times in (runs[1:], runs[:-1]):
        known = ~np.isnan(steps + times)
        if known.sum() >= 4 and np.std((steps - times)[known]) < 0.02 * np.std(times[known]):
            return True
        if is_loose and correlation(steps, times) > 0.9:
            return True
    return False


def _rises(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return len(steps) > 1 and bool((steps >= 0).all()) and bool(steps.any())


def _is_sorted(values: np.ndarray) -> bool:
    return _rises(values) or _rises(-values)


def _is_unix_time(values: np.ndarray) -> bool:
    """In seconds, or in their thousandths, millionths or billionths."""
    low, high = np.nanmin(values), np.nanmax(values)
    scales = (1e3**power for power in range(4))
    return any(_UNIX_TIME[0] < low / scale < _UNIX_TIME[1] and (high - low) / scale < _YEAR for scale in scales)


def _in_loop_order(evidence: Evidence, settings: Sequence[str]) -> bool:
    """Whether the rows came from nested loops, so that nobody sorted them by a result."""
    codes = sorted((evidence.codes(name) for name in settings), key=lambda c: np.count_nonzero(np.diff(c)))
    return bool((np.diff(np.lexsort(codes[::-1])) > 0).all())
