"""The ways to fit a formula to a metric: what is summed, and how errors count."""

from dataclasses import dataclass

import numpy as np

_WIDE_RANGE = 1000


@dataclass(frozen=True)
class Form:
    multiplicative: bool
    relative: bool

    def target(self, y: np.ndarray) -> np.ndarray:
        return np.log(y) if self.multiplicative else y

    def scale(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What each residual is multiplied by, (rows,). Squared errors of all forms can then be compared."""
        if self.multiplicative:
            return np.sqrt(weights)
        if self.relative:
            return np.sqrt(weights) / y
        return np.sqrt(weights) / (np.exp(np.log(y).mean()) if (y > 0).all() else np.abs(y).max() or 1.0)

    def optimism(self, y: np.ndarray, residual: np.ndarray, rows: int) -> float:
        """The nats by which relative errors understate a misfit, since predicting 0 has an error of only 100%."""
        if self.multiplicative or not self.relative or y.max() < _WIDE_RANGE * y.min() or not residual.any():
            return 0.0
        logarithms = np.log1p(-np.minimum(residual, 0.999))
        return max(rows / 2 * float(np.log((logarithms @ logarithms) / (residual @ residual))), 0.0)


ADDITIVE = Form(multiplicative=False, relative=True)
MULTIPLICATIVE = Form(multiplicative=True, relative=True)
ABSOLUTE = Form(multiplicative=False, relative=False)


def forms_for(y: np.ndarray, multiplicative: bool | None = None) -> tuple[Form, ...]:
    """The forms that these values allow, the plainest first. `multiplicative` settles the choice, if there is one."""
    if not (y > 0).all():
        return (ABSOLUTE,)
    return tuple(form for form in (ADDITIVE, MULTIPLICATIVE) if multiplicative in (None, form.multiplicative))


def form_of(multiplicative: bool, y: np.ndarray) -> Form:
    return MULTIPLICATIVE if multiplicative else forms_for(y)[0]
