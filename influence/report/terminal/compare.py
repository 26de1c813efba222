"""What `compare` found, in words and as data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from influence.core import Metric
from influence.model import (
    BestPair,
    Change,
    Comparison,
    Differences,
    Pair,
    amount_text,
    columns_text,
    direction_text,
    effect_text,
    number_text,
)
from influence.optimize import assignments_text
from influence.report.wording import ENDINGS, capital, counted, is_adjusted, measured_text

_MOST_ROWS = 10


def comparison_facts(found: Differences) -> dict[str, Any]:
    runs, metric = found.runs, found.first.metric_

    def pair(one: Pair) -> dict[str, Any]:
        return {name: value for name, value in asdict(one).items() if name != "explained"}

    return {
        "metric": metric.name,
        "goal": metric.goal,
        "changed": found.changed,
        "common_factor": asdict(found.level) | {"changed": found.level.changed},
        "surest_shift": found.shift and asdict(found.shift) | {"changed": found.shift.changed},
        "best": [{"inputs": one.inputs, "first": pair(one.first), "second": pair(one.second)} for one in runs.best],
        "configurations": {
            "shared": runs.shared,
            "relative": runs.relative,
            "threshold": runs.threshold,
            "changed": list(map(pair, runs.moved)),
        },
        "failures": {
            "changed": runs.failures_changed,
            "new": list(map(pair, runs.broke)),
            "gone": list(map(pair, runs.mended)),
            "regions": list(map(asdict, runs.regions)),
        },
        "multiplicative": found.terms.multiplicative,
        "terms": list(map(asdict, found.terms.changes)),
    }


def comparison_text(found: Differences) -> str:
    metric = found.first.metric_
    parts = ["\n".join([*_verdict(found), direction_text(metric)]), *_best(found), *_runs(found)]
    return "\n\n".join([*parts, *_terms(found.terms, metric)])


def _verdict(found: Differences) -> Iterator[str]:
    runs, metric = found.runs, found.first.metric_
    if not found.changed:
        yield "No change was found beyond the noise."
    if winners := [best.first for best in runs.best if best.first.changed]:
        others = f" So did the best for {counted(len(winners) - 1, 'other setting')} of the inputs." * (
            len(winners) > 1
        )
        named = assignments_text(found.first.space_, winners[0].configuration)
        yield f"Changed: the best configuration ({named}) {_course(winners[0], metric)}.{others}"
    if runs.moved:
        worse = sum(_is_worse(pair, metric) for pair in runs.moved)
        shares = f"{worse:,} worse, {len(runs.moved) - worse:,} better"
        yield f"Changed: {len(runs.moved):,} of the {counted(runs.shared, 'configuration')} that both ran ({shares})."
    if runs.failures_changed:
        yield from (f"Changed: {sentence}." for sentence in _failures(found))
    if count := sum(change.changed for change in found.terms.changes):
        yield f"Changed: {count} of {len(found.terms.changes)} terms, beyond their uncertainty."
    if (shift := found.shift) and shift.changed:
        yield f"Changed: the effect of {shift.name}, by a factor of about {shift.factor:.2g}."
    yield from _level(found)
    if not runs.shared:
        yield "No configuration was run on both sides, so a change in a single one cannot be seen."
    elif any(best.first.status_after is None for best in runs.best):
        yield "The second did not run the first's best configuration. Measure it there to know whether it holds."


def _level(found: Differences) -> Iterator[str]:
    level = found.level
    moved = f"the second's values are {level.factor:.3g} times the first's on the whole"
    if level.changed:
        yield f"Changed: {moved}, and the machine explains a factor of at most {level.limit:.3g}."
    elif round(level.factor, 2) != 1:
        yield (
            f"{capital(moved)}. The machine's speed may differ by a factor of up to {level.limit:.3g}, "
            "so that alone shows no change. It is left out of the tests and the terms."
        )


def _course(pair: Pair, metric: Metric) -> str:
    if pair.broke:
        now = "times out" if pair.status_after == "timeout" else "fails"
        return f"gave {amount_text(pair.before, metric)} and now {now}"
    after = measured_text(pair.status_after, amount_text(pair.after, metric))
    return f"went from {amount_text(pair.before, metric)} to {after}: {_shift(pair, metric)}"


def _failures(found: Differences) -> Iterator[str]:
    runs = found.runs
    if runs.broke:
        ends = {pair.status_after for pair in runs.broke}
        how = " or ".join(ENDINGS[end] for end in ("failed", "timeout") if end in ends)
        yield f"{counted(len(runs.broke), 'configuration')} that ran in the first {how} in the second"
    if runs.mended:
        yield f"{counted(len(runs.mended), 'configuration')} that failed in the first ran in the second"
    for one in runs.regions:
        first, second = f"{one.failed_before:,} of {one.tried_before:,}", f"{one.failed_after:,} of {one.tried_after:,}"
        yield f"with {one.condition}, {first} configurations failed in the first and {second} in the second"


def _is_worse(pair: Pair, metric: Metric) -> bool:
    return metric.sign * (pair.after - pair.before) > 0


def _shift(pair: Pair, metric: Metric) -> str:
    if math.isnan(pair.after - pair.before):
        return ""
    size = number_text(pair.after - pair.before, "+")
    if min(pair.before, pair.after) > 0:
        size = f"x{pair.after / pair.before:.3g}"
    return f"{size}, {'worse' if _is_worse(pair, metric) else 'better'}" if pair.changed else size


def _cells(pair: Pair, metric: Metric) -> list[str]:
    sides = ((pair.status_before, pair.before), (pair.status_after, pair.after))
    values = [measured_text(status, number_text(value)) for status, value in sides]
    return [*values, _shift(pair, metric)]


def _best(found: Differences) -> Iterator[str]:
    def rows(best: BestPair) -> Iterator[list[str]]:
        sides = [("the first", best.first), ("the second", best.second)]
        for side, pair in [("both", best.first)] if best.first is best.second else sides:
            space = (found.second if pair.status_before is None else found.first).space_
            yield [f"of {side}: {assignments_text(space, pair.configuration)}", *_cells(pair, found.first.metric_)]

    ranked = sorted(found.runs.best, key=lambda best: not best.first.changed)
    if ranked:
        table = [row for best in ranked[:_MOST_ROWS] for row in rows(best)]
        heading = "best, adjusted" if is_adjusted(found.first) or is_adjusted(found.second) else "best measured"
        yield columns_text([[heading, "first", "second", "change"], *table]) + _rest(ranked)


def _runs(found: Differences) -> Iterator[str]:
    runs, metric, space = found.runs, found.first.metric_, found.first.space_
    for heading, pairs in (("changed", runs.moved), ("now fails", runs.broke), ("no longer fails", runs.mended)):
        if pairs:
            rows = [[assignments_text(space, pair.configuration), *_cells(pair, metric)] for pair in pairs[:_MOST_ROWS]]
            yield columns_text([[heading, "first", "second", "change" * (pairs is runs.moved)], *rows]) + _rest(pairs)
    if (runs.broke or runs.mended) and not runs.failures_changed:
        yield "Failures come and go about equally often, as when runs fail at random."
    if runs.valued and math.isfinite(runs.threshold):
        least = f"a factor of {runs.threshold:.3g}" if runs.relative else amount_text(runs.threshold, metric)
        shared = counted(runs.valued, "configuration")
        yield f"{shared} had a value on both sides. Noise could hide a change in one of up to about {least}."
    elif runs.valued:
        yield "There are too few measurements to tell a change in a value from noise."


def _rest(items: Sequence[object]) -> str:
    return f"\n... and {len(items) - _MOST_ROWS:,} more" * (len(items) > _MOST_ROWS)


def _terms(found: Comparison, metric: Metric) -> Iterator[str]:
    def row(change: Change) -> tuple[str, ...]:
        text = partial(effect_text, multiplicative=found.multiplicative, unit=metric.unit, per=change.per)
        cells = [text(one, base=not change.options) for one in (change.before, change.after)]
        if math.isnan(change.p_value):
            return change.term, *cells, "", "", ""
        shift = text(change.after - change.before)
        ends = " to ".join(effect_text(end * change.per, found.multiplicative) for end in (change.low, change.high))
        return change.term, *cells, shift, ends, "yes" if change.changed else ""

    if not found.changes:
        yield "One side has too few measurements to compare the formulas' terms."
        return
    yield columns_text([("term", "first", "second", "change", "95% interval", "changed"), *map(row, found.changes)])
    closing = (
        "The terms of both formulas were fitted to each model's measurements, but for their outliers.\n"
        "With many terms, some intervals miss by chance; the last column allows for that."
    )
    if any(math.isnan(change.p_value) for change in found.changes):
        closing += "\nA term without a change cannot be compared: the measurements of one side do not determine it."
    yield closing
