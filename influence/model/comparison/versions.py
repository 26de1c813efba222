"""What changed between the models of two versions of a program: in their terms, and in their runs."""

from __future__ import annotations

from dataclasses import dataclass, replace

from influence.core import SECONDS_IN, InfluenceError, Notice
from influence.model.comparison.level import Level, level_of
from influence.model.comparison.pooled import Shift, surest_shift
from influence.model.comparison.runs import RunComparison, compare_runs, shared_rows
from influence.model.comparison.terms import FEWEST_ROWS, Comparison, compare
from influence.model.fitting import fit_model
from influence.model.model import Model


@dataclass(frozen=True)
class Differences:
    """`terms` is empty if a side has too few measurements for their uncertainty."""

    first: Model
    second: Model
    terms: Comparison
    runs: RunComparison
    notices: list[Notice]
    level: Level
    shift: Shift | None

    @property
    def changed(self) -> list[str]:
        """The terms that changed, and then what changed in the runs beyond those. Empty only if nothing did."""
        terms, runs = [change.term for change in self.terms.changes if change.changed], self.runs
        terms = list(dict.fromkeys([self.shift.name, *terms])) if self.shift and self.shift.changed else terms
        news = [pair for pair in (*runs.moved, *runs.broke) if not (terms and pair.explained)]
        winners = [best.first for best in runs.best]
        found = {
            "best configuration": any(pair is winner for pair in news for winner in winners),
            "configurations": any(not pair.broke and pair not in winners for pair in news),
            "failures": runs.failures_changed,
        }
        found["all values"] = self.level.changed and not (terms or any(found.values()))
        return [*terms, *(name for name, changed in found.items() if changed)]


def compare_models(before: Model, after: Model) -> Differences:
    """Both metrics must be in the same unit."""
    if not set(before.space_.names) & set(after.space_.names):
        raise InfluenceError("the models have no option in common", fix="Compare two models of the same program.")
    notices = []
    if before.metric_.label != after.metric_.label:
        message = f"The models predict {before.metric_.label} and {after.metric_.label}."
        notices.append(Notice("metrics", message, "Check that they are alike."))
    if before.metric_.goal != after.metric_.goal:
        notices.append(Notice("goals", "The models disagree on which way is better. The first one's goal is used."))
    level = level_of(before, after, shared := shared_rows(before, after))
    runs = compare_runs(before, after, shared, level.excused)
    few = min((~model.outliers_).sum() for model in (before, after)) < FEWEST_ROWS
    terms = Comparison(False, []) if few and runs.shared else compare(before, after, level.excused)
    shift = surest_shift(before, after, level.factor)
    if shift and not shift.changed and not level.changed:
        terms = replace(terms, changes=[replace(change, changed=False) for change in terms.changes])
    return Differences(before, after, terms, runs, notices, level, shift)


def in_unit(model: Model, unit: str) -> Model:
    """The model, or if its times are in another unit, a formula of the same measurements in this one."""
    own, measured = model.metric_.unit, model.measured_
    if own == unit or not own or not unit:
        return model
    if own not in SECONDS_IN or unit not in SECONDS_IN:
        raise InfluenceError(f"its metric is in {own}, and the first's in {unit}", fix="Fit both in one unit.")
    values = measured.values[:, None] * (SECONDS_IN[own] / SECONDS_IN[unit])
    return fit_model(model.space_, measured.matrix, values, replace(model.metric_, unit=unit), status=measured.status)
