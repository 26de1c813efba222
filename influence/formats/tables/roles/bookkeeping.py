"""Columns that are neither options nor metrics: labels, counters, seeds and clocks."""

from collections.abc import Sequence

import numpy as np

from influence.formats.tables import names
from influence.formats.tables.cells import is_date, is_number
from influence.formats.tables.quantities import holds_quantities
from influence.formats.tables.roles.statistics import ColumnStatistics, correlation, group_means

_UNIX_TIME = (1e9, 2.5e9)  # the years 2001 to 2049
_YEAR = 3.2e7
_FEWEST_ROWS = 8


def is_label(stats: ColumnStatistics, name: str) -> bool:
    """A remark, a date, a seed or a name for the run, as the column alone shows."""
    column, distinct = stats.cells[name], stats.distinct(name)
    if not any(distinct) or (names.is_named(name, names.REMARK) and not set(distinct) <= {"0", "1"}):
        return True
    if all(is_date(cell) or not cell for cell in distinct) and not names.sounds_like_input(name):
        return True
    if len(stats.cells) <= 2:
        return False
    if names.is_named(name, names.SEED) and all(is_number(cell) or not cell for cell in distinct):
        return True
    if len(distinct) < len(column):
        return False
    if names.is_named(name, names.REPEAT) or names.sounds_like_counter(name):
        return True
    is_text = not holds_quantities(column)
    is_telling = names.is_named(name, names.LABEL) or (is_text and names.is_named(name, names.MOMENT))
    return (is_telling and bool(stats.settings(stats.cells))) or (is_text and len(column) > 20 and _has_repeats(stats))


def _has_repeats(stats: ColumnStatistics) -> bool:
    return any(2 * stats.levels(name) <= stats.rows for name in stats.cells)


def could_count(stats: ColumnStatistics, name: str) -> bool:
    """A quick test that every counter and every clock passes."""
    if names.is_named(name, names.REPEAT, names.LOOP, names.MOMENT) or names.sounds_like_counter(name):
        return True
    return stats.is_many_valued(name) and _rises(stats.numbers(name))


def is_counter(stats: ColumnStatistics, name: str, others: Sequence[str]) -> bool:
    """Whole numbers from 0 or 1 up, which count the rows or the repeats of each configuration."""
    distinct = stats.distinct(name)
    if len(distinct) < 2 or len(others) < 2:
        return False
    if names.is_named(name, names.REPEAT) and stats.is_crossed(name, others):
        return True
    if not all(cell.removesuffix(".0").isdigit() and is_number(cell) for cell in distinct):
        return False
    levels = sorted(map(float, distinct))
    if levels[0] > 1 or levels[-1] - levels[0] != len(levels) - 1:
        return False
    if names.is_named(name, names.REPEAT):
        return True
    if len(distinct) == stats.rows:
        is_planned = bool(stats.full_grid(others)) and stats.rows >= _FEWEST_ROWS
        has_name = names.is_named(name, names.LOOP) and bool(stats.settings(others))
        return (is_planned or has_name) and _rises(stats.numbers(name))
    if not names.sounds_like_counter(name) and not (names.is_named(name, names.LOOP) and _counts(stats, name, others)):
        return False
    return levels != [0, 1] and not _has_effect(stats, name, others)


def _counts(stats: ColumnStatistics, name: str, others: Sequence[str]) -> bool:
    """Whether the column tells apart runs that are otherwise repeats."""
    settings = stats.settings(others)
    configurations = stats.count(settings)
    return bool(settings) and 2 * configurations <= stats.count([*settings, name])


def _has_effect(stats: ColumnStatistics, name: str, others: Sequence[str]) -> bool:
    """Whether a measured column differs with this one, among runs that are otherwise repeats, beyond chance."""
    settings = stats.settings(others)
    groups = stats.groups(settings)
    for other in others:
        values = stats.numbers(other)
        known = np.flatnonzero(~np.isnan(values))
        if other in settings or len(np.unique(values[known])) < 3 or _rises(values):
            continue
        sizes = group_means(np.abs(values[known]), groups[known])
        relative, levels = values[known[sizes > 0]] / sizes[sizes > 0], stats.codes(name)[known[sizes > 0]]
        fitted, firsts = group_means(relative, levels), np.unique(levels, return_index=True)[1]
        means, spare = fitted[firsts], len(relative) - len(firsts)
        # Warming up makes the first repeat a little slower.
        if spare and len(means) > 1 and np.ptp(means[len(means) > 2 :]) > 0.05:
            from scipy.special import fdtri

            between, within = ((fitted - relative.mean()) ** 2).sum(), ((relative - fitted) ** 2).sum()
            if between / (len(means) - 1) > fdtri(len(means) - 1, spare, 0.999) * within / spare:  # one-way ANOVA
                return True
    return False


def is_clock(stats: ColumnStatistics, name: str, others: Sequence[str]) -> bool | None:
    """Whether a column is a clock that kept running from row to row. None if it could as well be a metric."""
    values = stats.numbers(name)
    if len(others) < 2 or np.isnan(values).mean() > 0.5 or not stats.is_many_valued(name):
        return False
    rises = _rises(values)
    if _is_unix_time(values) and (names.is_named(name, names.MOMENT) or (rises and len(values) >= _FEWEST_ROWS)):
        return True
    if not rises:
        return False
    settings = stats.settings(others)
    measured = {
        other: stats.numbers(other)
        for other in others
        if stats.is_many_valued(other) and (names.sounds_measured(other) or not stats.is_whole(other))
    }
    if measured and (names.is_named(name, names.MOMENT) or any(_adds_up(values, runs) for runs in measured.values())):
        return True
    rivals = [other for other, runs in measured.items() if not _is_sorted(runs)]
    if len(values) < _FEWEST_ROWS or not rivals:
        return False
    steps = np.diff(values)
    if len(settings) > 1 and _in_loop_order(stats, settings):
        is_steady = np.nanstd(steps) < 0.75 * np.nanmean(steps)
        if names.sounds_measured(name) and not (is_steady and names.is_named(name, names.ELAPSED)):
            return None
        return bool(is_steady)
    if not settings or stats.explained(name, settings) > 0.5:
        return False  # The table is sorted by it.
    if any(stats.explained(rival, settings) > 0.75 for rival in rivals) and names.is_named(name, names.ELAPSED):
        return True
    return None if names.is_named(name, names.ELAPSED) and any(map(names.sounds_measured, rivals)) else False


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


def _in_loop_order(stats: ColumnStatistics, settings: Sequence[str]) -> bool:
    """Whether the rows came from nested loops, so that nobody sorted them by a result."""
    codes = sorted((stats.codes(name) for name in settings), key=lambda c: np.count_nonzero(np.diff(c)))
    return bool((np.diff(np.lexsort(codes[::-1])) > 0).all())
