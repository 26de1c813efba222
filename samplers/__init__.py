"""Which configurations to measure: heuristics, covering arrays and numeric designs.

A `Recipe` names one of `registry.SAMPLERS` with its settings, and `plan.Plan` runs it on a `views.FactorView`.
"""

from samplers.recipe import Recipe

__all__ = ["Recipe"]
