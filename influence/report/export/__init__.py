"""A model's formula for use elsewhere. For a model that is no formula, these give the nearest one, and say so."""

from influence.report.export.latex import to_latex
from influence.report.export.python import to_python
from influence.report.export.text import to_text

__all__ = ["to_latex", "to_python", "to_text"]
