"""Learn a readable formula of how options drive performance, and find the best configuration in few runs.

The names in `__all__` are the public interface. Each is imported when first used, so that the command line and
`influence.selective` start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from influence.api.study import Study
    from influence.core.errors import InfluenceError
    from influence.core.notices import InfluenceWarning
    from influence.core.version import __version__ as __version__
    from influence.formats.datasets import read_measurements
    from influence.model.estimator import InfluenceRegressor, load_model
    from influence.model.hybrid.profile import load_profile
    from influence.model.hybrid.schemes import SchemeChooser
    from influence.space.space import Space

__all__ = [
    "InfluenceError",
    "InfluenceRegressor",
    "InfluenceWarning",
    "SchemeChooser",
    "Space",
    "Study",
    "load_model",
    "load_profile",
    "read_measurements",
]

_HOMES = {
    "InfluenceError": "core.errors",
    "InfluenceRegressor": "model.estimator",
    "InfluenceWarning": "core.notices",
    "SchemeChooser": "model.hybrid.schemes",
    "Space": "space.space",
    "Study": "api.study",
    "__version__": "core.version",
    "load_model": "model.estimator",
    "load_profile": "model.hybrid.profile",
    "read_measurements": "formats.datasets",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'influence' has no attribute {name!r}")
    return getattr(import_module(f"influence.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
