"""The machine's part in each run: its drift, the node, and other jobs beside it.

timeline    puts the runs in the order in which the machine saw them
repeats     learns how the machine varies, from repeats alone
process     parts the machine from the configurations, and gives each run its factor
estimate    decides whether there is drift, and takes a long study a window at a time
tracker     keeps that up to date, cheaply, as runs come in
effects     asks whether the configurations differ at all
"""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.drift.effects import contrasts, hidden_effects
    from influence.drift.repeats import removable_variance
    from influence.drift.tracker import DriftTracker
else:
    __getattr__ = lazy_exports(__name__)
