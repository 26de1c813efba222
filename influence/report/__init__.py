"""Results for people: text, Markdown, HTML and plots."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.report.document import Block, Document, Figure, Paragraph, Section, TextTable, code, plain, strong
    from influence.report.drawing.axis import named_axis
    from influence.report.drawing.colours import RULE, SERIES, WHITE
    from influence.report.drawing.lettering import label
    from influence.report.drawing.marks import SMALL, Cells, Chart, Dots, Mark, Text
    from influence.report.export.values import SIGNATURE, c_string, identifiers
    from influence.report.export.winner import WINNER_FORMATS, objectives_text, winner_text
    from influence.report.notebook import study_html
    from influence.report.privacy.levels import Levels, choice_values
    from influence.report.privacy.places import Places, writer_facts
    from influence.report.render.text import render_text
    from influence.report.targets import (
        FORMULA_SUFFIXES,
        HTML_SUFFIXES,
        MARKDOWN_SUFFIXES,
        check_targets,
        figures_folder,
    )
    from influence.report.terminal.brief import brief
    from influence.report.terminal.check import check_facts, check_text
    from influence.report.terminal.compare import comparison_facts, comparison_text
    from influence.report.terminal.evaluate import score_text
    from influence.report.terminal.explain import explanation_facts, explanation_text
    from influence.report.terminal.fit import fit_text, ranking_facts
    from influence.report.terminal.optimize import answers_facts, answers_text
    from influence.report.terminal.space import space_facts, space_text
    from influence.report.terminal.status import status_text
    from influence.report.terminal.tune import outcome_facts, summary
    from influence.report.wording import amount, assignments, better, counted, figure, percent, series, times
    from influence.report.write import write_document, write_reports
else:
    __getattr__ = lazy_exports(__name__)
