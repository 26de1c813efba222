"""What each figure shows, as a `Chart`. `render/svg.py` draws one for a page, and `render/axes.py` for matplotlib."""

from influence.report.charts.attribution import options, shap_summary, waterfall
from influence.report.charts.factors import factors
from influence.report.charts.formula import terms
from influence.report.charts.graph import interactions
from influence.report.charts.machine import machine
from influence.report.charts.responses import heat_map, response
from influence.report.charts.search import failures, front, leaders, progress
from influence.report.charts.trust import held_out, learning_curve, noise, residuals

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
