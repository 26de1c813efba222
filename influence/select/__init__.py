"""Algorithm selection: which algorithm to use for which input. Its learning, its exports and its report."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.select.export.functions import c_function, python_function
    from influence.select.export.openmpi import Layout, openmpi_rules
    from influence.select.export.rules import rules_text
    from influence.select.reading import SelectorColumns
    from influence.select.report.page import selector_document
    from influence.select.report.text import selector_facts, selector_text
    from influence.select.rule.study import export_rule
    from influence.select.selection import learn_selector, predict_choices
    from influence.select.selector import load_selector
else:
    __getattr__ = lazy_exports(__name__)
