"""Skip the kernels whose time is already known, and charge their mean instead.

Skipping corrupts numerical output, so a program's control flow must not depend on what its kernels compute. Outside
a tuning run nothing is skipped. This package imports only the standard library; `influence.selective.mpi` adds mpi4py.
"""

import os

from influence.selective import handover
from influence.selective.errors import SelectiveError
from influence.selective.marking import kernel
from influence.selective.run import clock, exact
from influence.selective.scope import Estimate, tuning

__all__ = ["Estimate", "SelectiveError", "clock", "exact", "kernel", "tuning"]

if _request := os.environ.get(handover.VARIABLE):
    handover.start(_request)
