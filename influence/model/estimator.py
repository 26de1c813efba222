"""The model as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from influence.core import InfluenceError, Metric, Notice, PathLike, brief, named_metric
from influence.gp import one_thread
from influence.model import arguments
from influence.model.censoring import Censoring
from influence.model.coverage.measured import Measured, Repeats
from influence.model.coverage.repeats import gather
from influence.model.coverage.support import floor_notices
from influence.model.fitted import Fitted
from influence.model.formula import Formula
from influence.model.learners import find_learner
from influence.model.machine import Machine
from influence.model.model_file import read_model, write_model
from influence.model.stepwise.learner import Stepwise
from influence.model.text import model_html, model_text
from influence.model.training import USUAL_TERMS, FitSettings, Training
from influence.model.uncertainty.inference import COLUMNS
from influence.space import Space

if TYPE_CHECKING:
    import shap

MOST_TERMS = 500


class InfluenceRegressor(Fitted, RegressorMixin, BaseEstimator):
    """A scikit-learn regressor that learns how options and their interactions drive a metric.

    A fitted model prints as its table of terms, and shows as that table in a notebook.

    Args:
        learner: `stepwise` for a readable formula, `blend` for the most accurate predictions, or `tensor` for many
            measurements over numeric options.
        max_terms: The most terms in the formula, 40 by default. A table of levels counts as one.
        terms: Analytical cost terms to build on, such as `"m*n*k, log2(p)*bytes"`.
        space: A `Space` or the path of one. By default it is read off the columns of X.
        random_state: The seed. The same seed gives the same model, whatever the order of the rows.

    Example:
        >>> X = pd.DataFrame([[bool(row >> bit & 1) for bit in range(4)] for row in range(16)], columns=list("abcd"))
        >>> model = InfluenceRegressor().fit(X, 800 - 300 * X.a - 400 * X.b + 250 * (X.a & X.b))
        >>> dict(zip(model.terms_.term, model.terms_.coefficient))
        {'base': 800.0, 'b': -400.0, 'a': -300.0, 'a * b': 250.0}
    """

    def __init__(
        self,
        learner: str = "stepwise",
        *,
        max_terms: int | None = None,
        terms: str | Sequence[str] | None = None,
        space: Space | PathLike | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.learner = learner
        self.max_terms = max_terms
        self.terms = terms
        self.space = space
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, failed: Any = None) -> Self:
        """Learn from configurations and their values, and return the model. Equal rows are repeats.

        Args:
            X: A DataFrame or array (rows, options) of numbers, booleans and text. An empty cell is an inactive option.
            y: The metric, (rows,). A Series gives it its name.
            failed: True for each row whose run failed, (rows,). Its value is ignored, and `predict` warns of known
                and likely failures.

        Example:
            >>> y = pd.Series([7, 9, 11, 13, None], name="time")
            >>> InfluenceRegressor().fit(pd.DataFrame({"n": range(1, 6)}), y, failed=y.isna()).rows_
            4
        """
        frame, values, metric = arguments.read_training(self, X, y)
        space = arguments.read_space(self._given_space(), frame)
        matrix = arguments.encode(frame, space, named=hasattr(self, "feature_names_in_"))
        return self._learn(space, matrix, values[:, None], metric, arguments.read_status(failed, len(values)))

    def _given_space(self) -> object:
        """The public subclass reads a path here."""
        return self.space

    def _learn(
        self,
        space: Space,
        matrix: np.ndarray,
        repeats: Any,
        metric: Metric,
        status: Any = None,
        machine: Machine | None = None,
    ) -> Self:
        name, settings = self._settings()
        if machine and machine.hidden is not None:
            name, settings = "stepwise", FitSettings(0, seed=settings.seed)
        learner = find_learner(name)
        measured, training, noise = gather(space, np.asarray(matrix, float), repeats, status)
        censoring = Censoring(training, measured if metric.goal == "min" else None)
        with one_thread():
            learned, stopped = censoring.fit(learner, settings)
        self._set_fit(name, learned, training, settings, metric, measured, noise, stopped)
        self.machine_ = machine
        return self

    def _settings(self) -> tuple[str, FitSettings]:
        most = USUAL_TERMS if self.max_terms is None else self.max_terms
        if not isinstance(most, Integral) or not 1 <= most <= MOST_TERMS:
            raise InfluenceError(f"max_terms cannot be {brief(most)}", fix=f"Use a whole number, 1 to {MOST_TERMS}.")
        terms = arguments.split_terms(self.terms)
        if terms and self.learner not in ("stepwise", "hybrid"):
            find_learner(self.learner)
            raise InfluenceError(
                f"the learner {self.learner!r} takes no analytical terms", fix="Leave out one of them."
            )
        return "hybrid" if terms else self.learner, FitSettings(int(most), terms, arguments.seed_of(self.random_state))

    def _name_columns(self, space: Space) -> Self:
        """For a model that was not fitted to a table: its columns are the options of this space."""
        self.space, self.n_features_in_ = space, len(space.names)
        self.feature_names_in_ = np.array(space.names, dtype=object)
        return self

    def _encode(self, X: Any) -> np.ndarray:
        matrix = arguments.read_configurations(self, X, self.space_)
        for notice in self.check_codes(matrix):
            notice.warn()
        return matrix

    def predict(self, X: Any) -> np.ndarray:
        """The metric, (rows,). Warns of failures and extrapolation, and refuses a level that was never measured.

        Args:
            X: A DataFrame, whose columns are found by name; an array (rows, options); or a dict or a list of dicts.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> model = InfluenceRegressor().fit(X, 5 + 2 * X.n)
            >>> model.predict({"n": 10}).tolist()
            [25.0]
        """
        return self.predict_codes(self._encode(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """`low` and `high`, each (rows,), between which a new measurement is expected to fall.

        Args:
            X: Configurations, as for `predict`.
            level: The probability of that, between 0 and 1. The width comes from the cross-validated errors.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> low, high = InfluenceRegressor().fit(X, 5 + 2 * X.n + X.n % 2).predict_interval({"n": 6})
            >>> bool(low[0] < 17 < high[0])
            True
        """
        return self.interval_codes(self._encode(X), level)

    def shap_values(self, X: Any, background: Any = None) -> shap.Explanation:
        """Each option's part in each prediction, as a `shap.Explanation` (rows, options). Needs the `shap` extra.

        Args:
            X: Configurations, as for `predict`.
            background: The configurations to compare with. By default the measured ones.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> model = InfluenceRegressor().fit(X, 5 + 2 * X.n)
            >>> model.shap_values({"n": 10}, background={"n": 4}).values.tolist()
            [[12.0]]
        """
        from influence.model.explain.attribution import explanation

        return explanation(self, self._encode(X), None if background is None else self._encode(background))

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
        check_is_fitted(self)
        return pd.DataFrame(self._learning_curve, columns=["rows", "error_pct"])

    def summary(self) -> dict[str, Any]:
        """What `influence fit --json` prints."""
        check_is_fitted(self)
        details = self.learner_.details()
        if "terms" not in details:
            details |= {"multiplicative": self.formula_.multiplicative, "terms": self.terms_.to_dict("records")}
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
        check_is_fitted(self)
        write_model(path, self)

    @property
    def terms_(self) -> pd.DataFrame:
        """A row for the base, then for each term by falling share.

        The columns are `term`, `coefficient`, `effect` (as text), `options`, `std_error`, `low` and `high` (a 95%
        interval), `stability` (how often resamples find it), `share` (of the explained variance) and `levels` (the
        entries of a table of levels). A multiplicative formula's coefficients are natural logarithms.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> InfluenceRegressor().fit(X, 5 + 2 * X.n).terms_["effect"].tolist()
            ['5', '+2']
        """
        check_is_fitted(self)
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
        check_is_fitted(self)
        return self._cv_error_pct

    @property
    def space_(self) -> Space:
        """The model's options and constraints.

        Example:
            >>> X = pd.DataFrame({"n": range(1, 13)})
            >>> InfluenceRegressor().fit(X, 5 + 2 * X.n).space_.count()
            12
        """
        check_is_fitted(self)
        return self.training_.space

    def __getstate__(self) -> dict[str, Any]:
        """A copy finds its neighbours anew: it may be given other runs, or other names for private values."""
        state = super().__getstate__()
        return {
            name: value for name, value in state.items() if name not in ("neighbours_", "population_", "_censoring")
        }

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __str__(self) -> str:
        return model_text(self) if self.__sklearn_is_fitted__() else repr(self)

    def _repr_html_(self) -> str:
        return model_html(self) if self.__sklearn_is_fitted__() else estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": self._repr_html_()}


def load_model(path: PathLike) -> InfluenceRegressor:
    """Read a model that `InfluenceRegressor.save`, `influence fit` or `influence tune` wrote.

    Args:
        path: The model's JSON file. Reading it runs no code.

    Example:
        >>> X = pd.DataFrame({"n": range(1, 13)})
        >>> InfluenceRegressor().fit(X, 5 + 2 * X.n).save("model.json")
        >>> load_model("model.json").predict({"n": 10}).tolist()
        [25.0]
    """
    model = InfluenceRegressor()
    read_model(path, model)
    settings = model.settings_
    model.set_params(learner=model.learner_name_, max_terms=settings.max_terms or None, terms=settings.terms or None)
    return model.set_params(random_state=settings.seed)._name_columns(model.space_)


def fit_model(
    space: Space,
    matrix: np.ndarray,
    repeats: Repeats,
    metric: Metric | str,
    *,
    status: Sequence[str] | np.ndarray | None = None,
    learner: str = "stepwise",
    max_terms: int | None = None,
    terms: str | Sequence[str] | None = None,
    seed: int = 0,
    machine: Machine | None = None,
) -> InfluenceRegressor:
    """`repeats[i]` holds every measured value of row i. Noisy rows count for less.

    `status[i]` says how those runs ended, `ok` by default. A `stopped` one's value is a lower bound.
    A study says what it knows of the `machine`. If that explains all runs, the formula is a constant.
    """
    model = InfluenceRegressor(learner, max_terms=max_terms, terms=terms, random_state=seed)._name_columns(space)
    return model._learn(space, matrix, repeats, _metric(metric), status, machine)


def model_from_formula(space: Space, formula: Formula, metric: Metric | str) -> InfluenceRegressor:
    """A model without measurements, so without an error or intervals."""
    nothing = Training(space, np.empty((0, len(space.names))), np.empty(0), np.empty(0))
    model, measured = InfluenceRegressor()._name_columns(space), Measured.of_training(nothing)
    model._set_fit("stepwise", Stepwise(formula), nothing, FitSettings(), _metric(metric), measured, None)
    return model


def _metric(metric: Metric | str) -> Metric:
    return named_metric(metric) if isinstance(metric, str) else metric
