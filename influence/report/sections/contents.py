"""The sections of a report, in order. A section that has nothing to say is left out."""

from __future__ import annotations

from importlib import import_module

from influence.report.analysis.subject import Subject
from influence.report.document import Document, Section, code
from influence.report.wording import better, counted
from influence.study import Outcome

# A module of influence.report.sections, and its title.
SECTIONS = {
    "answer": "The answer",
    "formula": "The formula",
    "scaling": "The model behind it",
    "interactions": "Interactions",
    "numeric": "Numeric options",
    "attribution": "SHAP",
    "trust": "Trust",
    "search": "The search",
    "selective": "Selective execution",
    "what_if": "What if",
    "provenance": "Provenance",
}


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
