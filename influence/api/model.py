"""The public estimator. Its `space` may be a path, and the readers of formats lie above `influence.model`."""

import os
from functools import wraps

from influence.api.space import Space, as_subclass
from influence.core import PathLike
from influence.model import InfluenceRegressor as PlainRegressor
from influence.model import load_model as load_plain_model


class InfluenceRegressor(PlainRegressor):
    __doc__ = PlainRegressor.__doc__

    def _given_space(self) -> object:
        return Space.load(self.space) if isinstance(self.space, str | os.PathLike) else self.space


@wraps(load_plain_model)
def load_model(path: PathLike) -> InfluenceRegressor:
    return as_subclass(InfluenceRegressor, load_plain_model(path))
