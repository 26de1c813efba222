"""Results for people: text, Markdown, HTML and plots."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.report.advice import advice_facts, advice_text
    from influence.report.changes import comparison_facts, comparison_text
    from influence.report.description import description_text
    from influence.report.differences import explanation_text
    from influence.report.document import Block, Document, Figure, Paragraph, Section, Table, code, plain, strong
    from influence.report.notebook import study_html
    from influence.report.plots.canvas import RULE, SERIES, SMALL, canvas, legend_above
    from influence.report.plots.lettering import label
    from influence.report.progress import progress_bar
    from influence.report.render.text import render_text
    from influence.report.score import score_text
    from influence.report.status import status_text
    from influence.report.terminal import outcome_facts, summary
    from influence.report.wording import assignments, counted, figure, percent, series, times
    from influence.report.write import FORMULA_SUFFIXES, check_targets, write_document, write_reports
else:
    __getattr__ = lazy_exports(__name__)
