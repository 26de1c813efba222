"""The report's plots, one function each.

Each takes a fitted model, or the path of a study folder or a model file. It draws on `ax`, or on a new figure, and
returns the axes. The plots of a search need a study folder.
"""

from influence.report.plots.attribution import options, shap_summary, waterfall
from influence.report.plots.factors import factors
from influence.report.plots.formula import terms
from influence.report.plots.graph import interactions
from influence.report.plots.machine import machine
from influence.report.plots.responses import heat_map, response
from influence.report.plots.search import failures, front, leaders, progress
from influence.report.plots.trust import held_out, learning_curve, noise, residuals

__all__ = [
    "factors",
    "failures",
    "front",
    "heat_map",
    "held_out",
    "interactions",
    "leaders",
    "learning_curve",
    "machine",
    "noise",
    "options",
    "progress",
    "residuals",
    "response",
    "shap_summary",
    "terms",
    "waterfall",
]
