"""Writing reports, figures and exported formulas."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from influence.core import Notice, listed, tracked, write_atomic
from influence.report.analysis.subject import Subject
from influence.report.document import Document, Section, code
from influence.report.export import to_latex
from influence.report.export.python import python_source
from influence.report.privacy.outcome import public_outcome
from influence.report.render.html import render_html
from influence.report.render.images import Images, draw_figures
from influence.report.render.markdown import render_markdown
from influence.report.targets import FORMULA_SUFFIXES, MARKDOWN_SUFFIXES, figures_folder
from influence.report.wording import better, counted
from influence.study import Outcome

_LATEX, _PYTHON = FORMULA_SUFFIXES

# A module of influence.report.sections, and its title.
SECTIONS = {
    "answer": "The answer",
    "changes": "What each change is worth",
    "formula": "The formula",
    "scaling": "The model behind it",
    "inputs": "Across the inputs",
    "interactions": "Interactions",
    "numeric": "Numeric options",
    "attribution": "SHAP",
    "trust": "Trust",
    "machine": "The machine",
    "search": "The search",
    "failures": "Failures",
    "earlier": "Earlier runs",
    "selective": "Selective execution",
    "what_if": "What if",
    "provenance": "Provenance",
}


def write_reports(
    outcome: Outcome, paths: Sequence[Path], figures: Path | None = None, anonymous: bool = False
) -> list[Notice]:
    """Each figure is drawn once, however many files show it. `figures` is a folder for them as SVG and PDF."""
    outcome, renamed = public_outcome(outcome, anonymous=anonymous)
    pages, notices = [], []
    for path in paths:
        if path.suffix.lower() == _LATEX:
            write_atomic(path, to_latex(outcome.model))
        elif path.suffix.lower() == _PYTHON:
            write_atomic(path, python_source(outcome.model, renamed))
        else:
            pages.append(path)
    if len(pages) < len(paths) and not outcome.model.exact_:
        message = f"The {outcome.model.learner_name_} model is no formula, so the nearest formula was exported."
        notices.append(Notice("nearest-formula", message, "influence predict gives the model's own values."))
    if pages or figures:
        notices += write_document(build_document(outcome), pages, figures)
    return notices


def build_document(outcome: Outcome) -> Document:
    subject = Subject(outcome)
    sections = [
        Section(name, title, blocks)
        for name, title in SECTIONS.items()
        if (blocks := list(import_module(f"influence.report.sections.{name}").blocks(subject)))
    ]
    count = len(subject.factors)
    drive = f"How {counted(count, 'option')} {'drives' if count == 1 else 'drive'} {code(subject.metric.label)}"
    return Document(outcome.title, f"{drive}, where {better(subject.metric)} is better.", sections)


def write_document(document: Document, paths: Sequence[Path], figures: Path | None = None) -> list[Notice]:
    images = draw_figures(document.figures)
    for path in paths:
        if path.suffix.lower() in MARKDOWN_SUFFIXES:
            folder = figures_folder(path)
            _save_svg(images, folder)
            write_atomic(path, render_markdown(document, images, folder.name))
        else:
            write_atomic(path, render_html(document, images))
    return [] if figures is None else _save_figures(document, images, figures)


def _save_svg(images: Images, folder: Path) -> None:
    for image in images.values():
        write_atomic(folder / f"{image.name}.svg", image.svg)


def _save_figures(document: Document, images: Images, folder: Path) -> list[Notice]:
    from influence.report.render.axes import pdf_of

    _save_svg(images, folder)
    missing: set[str] = set()
    for figure in tracked(document.figures, "drawing the PDF figures"):
        content, lacking = pdf_of(figure.chart)
        write_atomic(folder / f"{images[id(figure)].name}.pdf", content)
        missing |= lacking
    if missing:
        message = f"No installed font has {listed(sorted(missing), 8)}, so the PDF figures show boxes for them."
        return [Notice("missing-font", message, "Use the SVG files, or install a font such as Noto Sans.")]
    return []
