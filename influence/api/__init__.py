"""The public classes that join all the layers below."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.api.arguments import check_count
    from influence.api.model import InfluenceRegressor, load_model
    from influence.api.space import Space
    from influence.api.study import Study
else:
    __getattr__ = lazy_exports(__name__)
