"""Learning is thousands of small matrix products, which threads only slow down, and whose rounding they change."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own linear algebra library, so that it is found)
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)

# glibc hands freed memory back to the system, except for twice the largest block that it has freed so far. Without this
# block, which is never touched, a fit spends up to half its time on page faults for its temporary matrices.
np.empty(24 << 20, np.uint8)


def one_thread() -> AbstractContextManager[Any]:
    return _libraries().limit(limits=1)
