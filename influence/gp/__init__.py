"""Gaussian processes and their kernels, for the learners and the search."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.gp.coordinates import Coordinates
    from influence.gp.hints import HintedCoordinates
    from influence.gp.kernel import Covariance, Kernel, Priors, likelihood
    from influence.gp.process import GaussianProcess
else:
    __getattr__ = lazy_exports(__name__)
