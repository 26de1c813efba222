"""Algorithm selection: which algorithm to use for which input. Its learning, its exports and its report."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.select.export.openmpi import Layout
    from influence.select.reading import Roles
    from influence.select.report.page import selector_document
    from influence.select.report.text import selection_facts, selection_text
    from influence.select.selection import export_selector, learn_selector, predict_choices
else:
    __getattr__ = lazy_exports(__name__)
