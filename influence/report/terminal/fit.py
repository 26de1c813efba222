"""What `fit` prints."""

from typing import Any

from influence.model import Model, model_text
from influence.report.document import Paragraph
from influence.report.ranking import ranking_text
from influence.report.render.text import render_text


def fit_text(model: Model, *, all_terms: bool) -> str:
    """The terms and the ranking that the runs support."""
    formula = model_text(model, all_terms=all_terms, how="--all-terms lists every term.")
    return f"{formula}\n\n{render_text([Paragraph(ranking_text(model))])}".rstrip()


def ranking_facts(model: Model) -> dict[str, Any]:
    ranking = model.ranking_
    return {
        "influence": [
            {"options": list(one.options), "share": one.share, "spread": one.spread, "leading": one in ranking.leading}
            for one in ranking.credits
        ]
    }
