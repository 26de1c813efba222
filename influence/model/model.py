"""A fitted learner, and all that is known of it. What is costly is computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from influence.core import Metric, Notice, PathLike
from influence.gp import one_thread
from influence.model.censoring import Censoring
from influence.model.coverage.measured import Measured
from influence.model.coverage.neighbours import Neighbours
from influence.model.coverage.support import Support, floor_notices
from influence.model.explain.attribution import factors_in
from influence.model.explain.population import Population
from influence.model.explain.ranking import Ranking, rank
from influence.model.explain.twins import twins
from influence.model.formula import Formula, floor_of
from influence.model.learners import Learner
from influence.model.machine import Machine
from influence.model.stepwise.learner import nearest_formula
from influence.model.text import model_text
from influence.model.training import FitSettings, Training
from influence.model.uncertainty import cross_validation
from influence.model.uncertainty.diagnosis import diagnose
from influence.model.uncertainty.inference import COLUMNS, term_rows
from influence.model.uncertainty.intervals import Intervals
from influence.model.uncertainty.representation import Representation
from influence.model.uncertainty.resampling import Resamples, resample, stability
from influence.space import Space, joined, row_keys

if TYPE_CHECKING:
    import pandas as pd

_MOST_GROWTH = 1.5


class Model:
    """Its methods take encoded rows (rows, options), as from `Space.encode`. Names follow scikit-learn's custom."""

    def __init__(
        self,
        name: str,
        learner: Learner,
        training: Training,
        settings: FitSettings,
        metric: Metric,
        measured: Measured,
        noise_pct: float | None,
        stopped: int = 0,
        machine: Machine | None = None,
    ) -> None:
        self.learner_name_, self.learner_, self.settings_ = name, learner, settings
        self.training_, self.measured_, self.metric_ = training, measured, metric
        self._floor = floor_of(measured.values[measured.ok])
        if learner.formula:
            self.formula_ = learner.formula.with_floor(self._floor)
        self.rows_ = len(training)  # distinct configurations; a loaded model's `training_` may hold only some
        self.stopped_ = stopped  # further ones, of which it learned a lower bound
        self.noise_pct_ = noise_pct  # the usual standard deviation between repeats, if there were any
        self.machine_ = machine  # only a study knows it
        self.support_ = Support.of(training.space, self._censoring.matrix)
        self.outliers_ = np.isin(np.arange(len(training)), learner.outliers)  # the rows that the learner set aside

    @cached_property
    def _censoring(self) -> Censoring:
        return Censoring(self.training_, self.measured_ if self.stopped_ else None)

    @property
    def _set_aside(self) -> np.ndarray:
        return np.pad(self.outliers_, (0, self._censoring.count))

    @property
    def _learned(self) -> Training:
        """The rows behind the formula, with estimates for the stopped ones."""
        return self._censoring.completed.take(~self._set_aside)

    @cached_property
    def neighbours_(self) -> Neighbours:
        relevant = {name for term in self.formula_.terms for name in term.options}
        return Neighbours(self.training_.space, self.measured_, self.predict_codes, relevant)

    def predict_codes(self, matrix: np.ndarray) -> np.ndarray:
        if self.exact_:
            return self.formula_.predict(matrix)
        predicted = self.learner_.predict(matrix) if len(matrix) else np.empty(0)
        return np.where(predicted > 0, predicted, self._floor) if self._floor else predicted

    def interval_codes(
        self, matrix: np.ndarray, level: float = 0.9, *, later: Model | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A `later` model, of these rows and a few more, lends its held-out predictions of these."""
        beyond = self.learner_.extrapolation_error(matrix)
        if self.exact_:
            beyond = self.support_.extrapolation_error(self.training_.space, self.formula_, matrix)
        intervals = (later and self._borrowed_intervals(later)) or self.intervals_
        return intervals.around(self.predict_codes(matrix), matrix, level, beyond)

    def _borrowed_intervals(self, later: Model) -> Intervals | None:
        """None unless its folds have learned as this model has, from about as many rows."""
        own, theirs = self._censoring.tested, later._censoring.tested
        places = {key: at for at, key in enumerate(row_keys(theirs.matrix))}
        rows = [places.get(key, -1) for key in row_keys(own.matrix)]
        if -1 in rows or later.settings_ != self.settings_ or len(theirs) > _MOST_GROWTH * len(own):
            return None
        return Intervals.calibrate(own, later._held_out[rows], self._representation.imbalance)

    @property
    def exact_(self) -> bool:
        return self.learner_.formula is not None

    @cached_property
    def formula_(self) -> Formula:
        """The formula that makes the predictions or, unless `exact_`, the one nearest to them."""
        with one_thread():
            return nearest_formula(self.learner_, self._censoring.completed, self.settings_).with_floor(self._floor)

    @cached_property
    def held_out_(self) -> np.ndarray:
        """The cross-validated prediction of each row of `training_`."""
        return self._held_out[: len(self.training_)]

    @cached_property
    def _held_out(self) -> np.ndarray:
        rows = self._censoring
        with one_thread():
            return cross_validation.held_out(self.learner_, rows.tested, self.settings_, rows.part)

    @cached_property
    def _representation(self) -> Representation:
        with one_thread():
            return Representation.of(self._censoring.tested, self.measured_, self.settings_.seed)

    @cached_property
    def space_factor_(self) -> float | None:
        """What the held-out errors are multiplied by to hold for the whole space: 1 for a random sample of it.

        None where the runs could not be compared with a space, so that the error is that on rows like them.
        """
        return self._representation.factor

    @cached_property
    def _cv_error_pct(self) -> float:
        return cross_validation.error_pct(self._held_out, self._censoring.tested.y) * (self.space_factor_ or 1.0)

    @cached_property
    def intervals_(self) -> Intervals:
        return Intervals.calibrate(self._censoring.tested, self._held_out, self._representation.imbalance)

    @cached_property
    def population_(self) -> Population:
        space = self.training_.space
        return Population(space, self._censoring.matrix, factors_in(self.formula_, space))

    @cached_property
    def twins_(self) -> list[set[int]]:
        """The sets of factors that the runs cannot tell apart."""
        return twins(self.formula_, self._learned, self.population_)

    @property
    def inseparable_(self) -> list[set[int]]:
        """The sets of factors that get their credit together: twins, and those that only change together."""
        return joined([*self.twins_, *self.population_.inseparable])

    @cached_property
    def resamples_(self) -> Resamples:
        with one_thread():
            return resample(self.formula_, self._learned, self.settings_, self.noise_pct_)

    @cached_property
    def ranking_(self) -> Ranking:
        return rank(self)

    @cached_property
    def term_rows_(self) -> list[dict[str, Any]]:
        training = self._learned
        with one_thread():
            stable = stability(self.formula_, self.resamples_, training, self.population_)
            return term_rows(self.formula_, training, stable, self.metric_.unit)

    @cached_property
    def notices_(self) -> list[Notice]:
        return [*self.learner_.notices, *diagnose(self.formula_, self._censoring.completed, self._set_aside)]

    @cached_property
    def learning_curve_(self) -> list[tuple[int, float]]:
        """Pairs of rows and error."""
        censoring, count = self._censoring, self.rows_ + self.stopped_
        if count < cross_validation.FEWEST_ROWS:
            return []
        with one_thread():
            points = cross_validation.learning_curve(self.learner_, censoring.tested, self.settings_, censoring.part)
        curve = {rows: error * (self.space_factor_ or 1.0) for rows, error in points}
        return list((curve | {cross_validation.fold_rows(count): self._cv_error_pct}).items())

    def check_codes(
        self, matrix: np.ndarray, where: Callable[[int], str] = lambda row: f"row {row + 1}"
    ) -> list[Notice]:
        """The checks of `predict`. `where` names a row in an error."""
        self.support_.require_levels(self.space_, matrix, where)
        return self.notices_for(matrix, where)

    def notices_for(self, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
        failures = self.neighbours_.check(matrix, where) if self.measured_.failed.any() else ()
        given_out = floor_notices(self.formula_, matrix, where) if self.exact_ else ()
        return [*failures, *self.support_.notices(self.space_, matrix, where), *given_out]

    def with_measured(self, measured: Measured) -> Self:
        """The same predictor, with a later or fuller account of what was run."""
        model = copy(self)
        model.measured_ = measured
        return model

    def learning_curve(self) -> pd.DataFrame:
        """Whether more runs would help: the `error_pct` on unseen configurations, by the `rows` learned from.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> model = InfluenceRegressor().fit(X, 5 + 2 * X.n)
            >>> model.learning_curve()["rows"].tolist()
            [3, 6, 11]
        """
        import pandas as pd

        return pd.DataFrame(self.learning_curve_, columns=["rows", "error_pct"])

    def summary(self) -> dict[str, Any]:
        """What `influence fit --json` prints."""
        details = self.learner_.details()
        if "terms" not in details:
            terms = [{column: row[column] for column in COLUMNS} for row in self.term_rows_]
            details |= {"multiplicative": self.formula_.multiplicative, "terms": terms}
        facts = {"metric": self.metric_.name, "goal": self.metric_.goal, "learner": self.learner_name_}
        counts = {"rows": self.rows_, "stopped": self.stopped_, "failed": int(self.measured_.failed.sum())}
        errors = {"cv_error_pct": self.cv_error_pct_, "noise_pct": self.noise_pct_}
        return facts | counts | errors | details

    def save(self, path: PathLike) -> None:
        """Write the model as versioned JSON, for `load_model` and the command line.

        Args:
            path: The file to write.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> model = InfluenceRegressor().fit(X, 5 + 2 * X.n)
            >>> model.save("model.json")
        """
        from influence.model.model_file import write_model

        write_model(path, self)

    @property
    def terms_(self) -> pd.DataFrame:
        """A row for the base, then for each term by falling share.

        The columns are `term`, `coefficient`, `effect` (as text), `options`, `std_error`, `low` and `high` (a 95%
        interval), `stability` (how often resamples find it), `share` (of the explained variance), `levels` (the
        entries of a table of levels) and `per` (the amount of the term that `effect` is for). A multiplicative
        formula's coefficients are natural logarithms, for each unit of the term.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> InfluenceRegressor().fit(X, 5 + 2 * X.n).terms_["effect"].tolist()
            ['5', '+2']
        """
        import pandas as pd

        return pd.DataFrame({column: [row[column] for row in self.term_rows_] for column in COLUMNS})

    @property
    def cv_error_pct_(self) -> float:
        """The cross-validated mean relative error, in %. Each fold selects its terms anew.

        With a `space`, it holds for all valid configurations in the measured ranges, also where the rows are no random
        sample of them, as after a search. Without one, it holds for configurations like the rows.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> round(InfluenceRegressor().fit(X, 5 + 2 * X.n).cv_error_pct_, 3)
            0.0
        """
        return self._cv_error_pct

    @property
    def space_(self) -> Space:
        """The model's options and constraints.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> InfluenceRegressor().fit(X, 5 + 2 * X.n).space_.count()
            12
        """
        return self.training_.space

    def __getstate__(self) -> dict[str, Any]:
        """A copy finds its neighbours anew: it may be given other runs, or other names for private values."""
        anew = ("neighbours_", "population_", "_censoring")
        return {name: value for name, value in vars(self).items() if name not in anew}

    def __str__(self) -> str:
        return model_text(self)
