"""The model as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from influence.core import InfluenceError, Metric, Notice, PathLike, brief
from influence.model import arguments
from influence.model.coverage.measured import Measured
from influence.model.coverage.neighbours import Neighbours
from influence.model.coverage.support import Support
from influence.model.fitted import Fitted
from influence.model.formula import Formula
from influence.model.learners import Learner, find_learner
from influence.model.model_file import read_model, write_model
from influence.model.repeats import gather, successes
from influence.model.text import model_html, model_text
from influence.model.threads import one_thread
from influence.model.training import USUAL_TERMS, Settings, Training
from influence.model.uncertainty.inference import COLUMNS
from influence.model.uncertainty.intervals import Intervals
from influence.space import Space

if TYPE_CHECKING:
    import shap

MOST_TERMS = 500


class InfluenceRegressor(RegressorMixin, BaseEstimator):
    """Learns how options and their interactions drive a metric.

    Parameters
    ----------
    learner : "stepwise" for a readable formula, "blend" for the most accurate predictions, or "tensor".
    max_terms : the most terms in the formula, 40 by default. A table of levels counts as one.
    terms : analytical cost terms to build on, such as "m*n*k, log2(p)*bytes".
    space : a Space or the path of one. By default it is read off the columns of X.
    random_state : the seed. The same seed gives the same model, whatever the order of the rows.

    Examples
    --------
    >>> import itertools, pandas as pd
    >>> X = pd.DataFrame(itertools.product([False, True], repeat=4), columns=list("abcd"))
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
        """Learn from a DataFrame or array of configurations and their values. Equal rows count as repeats.

        `failed` is true for each row whose run failed. Its value is ignored, and the model keeps the failure.
        """
        frame, values, metric = arguments.read_training(self, X, y)
        space = arguments.read_space(self._given_space(), frame)
        matrix = arguments.encode(frame, space, named=hasattr(self, "feature_names_in_"))
        return self._learn(space, matrix, values[:, None], metric, arguments.read_status(failed, len(values)))

    def _given_space(self) -> object:
        """The public subclass reads a path here."""
        return self.space

    def _learn(self, space: Space, matrix: np.ndarray, repeats: Any, metric: Metric, status: Any = None) -> Self:
        name, settings = self._settings()
        learner = find_learner(name)
        measured = Measured.of(matrix, repeats, status)
        training, noise = gather(space, *successes(measured, matrix, repeats, status))
        with one_thread():
            learned = learner.fit(training, settings)
        self._model = Fitted(name, learned, training, settings, metric, len(training), measured, noise)
        return self

    def _settings(self) -> tuple[str, Settings]:
        most = USUAL_TERMS if self.max_terms is None else self.max_terms
        if not isinstance(most, Integral) or not 1 <= most <= MOST_TERMS:
            raise InfluenceError(f"max_terms cannot be {brief(most)}", fix=f"Use a whole number, 1 to {MOST_TERMS}.")
        terms = arguments.split_terms(self.terms)
        if terms and self.learner not in ("stepwise", "hybrid"):
            find_learner(self.learner)
            raise InfluenceError(
                f"the learner {self.learner!r} takes no analytical terms", fix="Leave out one of them."
            )
        return "hybrid" if terms else self.learner, Settings(int(most), terms, arguments.seed_of(self.random_state))

    @classmethod
    def _around(cls, fitted: Fitted) -> Self:
        settings, space = fitted.settings, fitted.training.space
        model = cls(fitted.name, max_terms=settings.max_terms, terms=settings.terms or None, space=space)
        model.random_state, model._model = settings.seed, fitted
        model.n_features_in_, model.feature_names_in_ = len(space.names), np.array(space.names, dtype=object)
        return model

    @property
    def _fitted(self) -> Fitted:
        check_is_fitted(self)
        return self._model

    def _encode(self, X: Any) -> np.ndarray:
        matrix = arguments.read_configurations(self, X, self.space_)
        for notice in self.check_codes(matrix):
            notice.warn()
        return matrix

    def predict(self, X: Any) -> np.ndarray:
        """The metric for each row. Warns of failures and extrapolation, and refuses a level never measured."""
        return self.predict_codes(self._encode(X))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """`low` and `high`, between which a measurement of each row falls with probability `level`."""
        return self.interval_codes(self._encode(X), level)

    def shap_values(self, X: Any, background: Any = None) -> shap.Explanation:
        """Each option's part in each prediction, against `background` (by default the measured configurations)."""
        from influence.model.explain.attribution import explanation

        return explanation(self, self._encode(X), None if background is None else self._encode(background))

    def predict_codes(self, matrix: np.ndarray) -> np.ndarray:
        """Like `predict`, for rows that `space_.encode` made, and without its checks."""
        return self._fitted.predict(matrix)

    def interval_codes(self, matrix: np.ndarray, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        return self.intervals_.around(self.predict_codes(matrix), matrix, level, self.learner_.doubt(matrix))

    def check_codes(
        self, matrix: np.ndarray, where: Callable[[int], str] = lambda row: f"row {row + 1}"
    ) -> list[Notice]:
        """The checks of `predict`. `where` names a row in an error."""
        self.support_.require_levels(self.space_, matrix, where)
        return self.notices_for(matrix, where)

    def notices_for(self, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
        failures = self.neighbours_.check(matrix, where) if self.measured_.failed.any() else ()
        return [*failures, *self.support_.notices(self.space_, matrix, where)]

    def with_measured(self, measured: Measured) -> Self:
        """The same predictor, with a later or fuller account of what was run."""
        fitted = copy(self._fitted)
        fitted.measured = measured
        return self._around(fitted)

    def learning_curve(self) -> pd.DataFrame:
        """The error on unseen configurations against the number learned from: would more runs help?"""
        return pd.DataFrame(self._fitted.learning_curve, columns=["rows", "error_pct"])

    def summary(self) -> dict[str, Any]:
        """What `influence fit --json` prints."""
        details = self.learner_.details()
        if "terms" not in details:
            details |= {"multiplicative": self.formula_.multiplicative, "terms": self.terms_.to_dict("records")}
        facts = {"metric": self.metric_.name, "goal": self.metric_.goal, "learner": self._fitted.name}
        counts = {"rows": self.rows_, "failed": int(self.measured_.failed.sum())}
        errors = {"cv_error_pct": self.cv_error_pct_, "noise_pct": self.noise_pct_}
        return facts | counts | errors | details

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `load_model` and the command line."""
        write_model(path, self._fitted)

    @property
    def terms_(self) -> pd.DataFrame:
        """The base, then the terms by falling share. A multiplicative formula's coefficients are natural logarithms."""
        rows = self._fitted.terms
        return pd.DataFrame({column: [row[column] for row in rows] for column in COLUMNS})

    @property
    def formula_(self) -> Formula:
        """The formula that makes the predictions or, unless `exact_`, the one nearest to them."""
        return self._fitted.formula

    @property
    def exact_(self) -> bool:
        return self._fitted.learner.formula is not None

    @property
    def cv_error_pct_(self) -> float:
        """The mean relative error on rows left out of the learning."""
        return self._fitted.cv_error_pct

    @property
    def noise_pct_(self) -> float | None:
        """The usual standard deviation between repeats, if there were any."""
        return self._fitted.noise_pct

    @property
    def notices_(self) -> list[Notice]:
        return self._fitted.notices

    @property
    def space_(self) -> Space:
        return self._fitted.training.space

    @property
    def metric_(self) -> Metric:
        return self._fitted.metric

    @property
    def rows_(self) -> int:
        """How many distinct configurations the model was learned from."""
        return self._fitted.rows

    @property
    def learner_(self) -> Learner:
        return self._fitted.learner

    @property
    def training_(self) -> Training:
        return self._fitted.training

    @property
    def measured_(self) -> Measured:
        return self._fitted.measured

    @property
    def neighbours_(self) -> Neighbours:
        return self._fitted.neighbours

    @property
    def support_(self) -> Support:
        return self._fitted.support

    @property
    def outliers_(self) -> np.ndarray:
        """Which rows of `training_` were set aside as wild."""
        return self._fitted.outliers

    @property
    def held_out_(self) -> np.ndarray:
        return self._fitted.held_out

    @property
    def intervals_(self) -> Intervals:
        return self._fitted.intervals

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __str__(self) -> str:
        return model_text(self) if self.__sklearn_is_fitted__() else repr(self)

    def _repr_html_(self) -> str:
        return model_html(self) if self.__sklearn_is_fitted__() else super()._repr_html_()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": self._repr_html_()}


def load_model(path: PathLike) -> InfluenceRegressor:
    """Read a model that `InfluenceRegressor.save`, `influence fit` or `influence tune` wrote."""
    return InfluenceRegressor._around(read_model(path))
