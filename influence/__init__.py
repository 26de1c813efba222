"""Learn a readable formula of how options drive performance, and find the best configuration in few runs.

The names in `__all__` are the public interface. Each is imported when first used, so that the command line and
`influence.selective` start quickly.
"""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.api import InfluenceRegressor, Space, Study, load_model
    from influence.calibrate import SchemeChooser, load_profile
    from influence.core import InfluenceError, InfluenceWarning, __version__
    from influence.formats import read_measurements
    from influence.measure import Stopped
    from influence.search import AutoStrategy, BlissStrategy, GPStrategy, SamplingStrategy

__all__ = [
    "AutoStrategy",
    "BlissStrategy",
    "GPStrategy",
    "InfluenceError",
    "InfluenceRegressor",
    "InfluenceWarning",
    "SamplingStrategy",
    "SchemeChooser",
    "Space",
    "Stopped",
    "Study",
    "load_model",
    "load_profile",
    "read_measurements",
]

__getattr__ = lazy_exports(__name__)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
