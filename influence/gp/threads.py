"""Learning is thousands of small matrix products, which threads only slow down, and whose rounding they change."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's own linear algebra library, so that it is found)
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    return _libraries().limit(limits=1)
