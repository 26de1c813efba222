"""Gaussian processes and their kernels, for the learners and the search."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.gp.censored import CensoredProcess, TruncatedNormal
    from influence.gp.coordinates import Coordinates
    from influence.gp.hints import HintedCoordinates
    from influence.gp.hyperparameters import Hyperparameter, Hyperprior
    from influence.gp.kernels import RBF, Backward, Constant, Kernel, Linear, Matern, RationalQuadratic, Variance
    from influence.gp.process import Covariance, GaussianProcess
    from influence.gp.threads import one_thread
else:
    __getattr__ = lazy_exports(__name__)
