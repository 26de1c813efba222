"""The model as a scikit-learn estimator. The commands do without it, as importing scikit-learn takes a second."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from influence.api import frames
from influence.api.space import Space
from influence.core import PathLike
from influence.model import Model, explanation, fit_model, model_html, model_text
from influence.model import load_model as read_model

if TYPE_CHECKING:
    import shap


class InfluenceRegressor(Model, RegressorMixin, BaseEstimator):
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
        frame, values, metric = frames.read_training(self, X, y)
        given = Space.load(self.space) if isinstance(self.space, str | os.PathLike) else self.space
        space = frames.read_space(given, frame)
        matrix = frames.encode(frame, space, named=hasattr(self, "feature_names_in_"))
        status, seed = frames.read_status(failed, len(values)), frames.seed_of(self.random_state)
        learning: dict[str, Any] = {"learner": self.learner, "max_terms": self.max_terms, "terms": self.terms}
        return self._adopt(fit_model(space, matrix, values[:, None], metric, status=status, seed=seed, **learning))

    @classmethod
    def _of(cls, model: Model) -> Self:
        """For a model that was not fitted to a table: its columns are the options of its space."""
        space, settings = model.space_, model.settings_
        most, terms = settings.max_terms or None, settings.terms or None
        regressor = cls(model.learner_name_, max_terms=most, terms=terms, random_state=settings.seed)
        regressor.set_params(space=space)
        regressor.n_features_in_, regressor.feature_names_in_ = len(space.names), np.array(space.names, dtype=object)
        return regressor._adopt(model)

    def _adopt(self, model: Model) -> Self:
        for cached in vars(Model):
            self.__dict__.pop(cached, None)
        self.__dict__.update(vars(model))
        return self

    def _encode(self, X: Any) -> np.ndarray:
        matrix = frames.read_configurations(self, X, self.space_)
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
        return explanation(self, self._encode(X), None if background is None else self._encode(background))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            """Before `fit`, all that needs a fit raises scikit-learn's NotFittedError."""
            if name.endswith("_") and not name.startswith("_"):
                check_is_fitted(self)
            return object.__getattribute__(self, name)

    def __sklearn_is_fitted__(self) -> bool:
        return "learner_" in vars(self)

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
    return InfluenceRegressor._of(read_model(path))
