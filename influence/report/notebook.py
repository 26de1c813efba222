"""A study as a notebook shows it."""

from html import escape

import pandas as pd

from influence.core import BETTER
from influence.measure import Journal
from influence.model import number_text
from influence.report.wording import counted
from influence.space import show_value
from influence.study import Standings
from influence.trials import FAILED

_VERDICTS = {
    "significant": "The lead is larger than the noise.",
    "tie": "The runs cannot tell the first from the next.",
    "unrepeated": "Nothing was repeated, so the noise is unknown.",
    "none": "No run has succeeded within the bounds yet.",
}
_ENDINGS = {"negligible": " The gap is too small to matter.", "spent": " The budget for repeats is spent."}


def study_html(table: Standings, journal: Journal, most: int) -> str:
    """The leaders with their measured medians; with a winner for each input, those winners."""
    results = [(each, each.winner) for each in table.by_input if each.winner and not table.combination]
    results = results or [(table, result) for result in table.front or table.ranking[:most]]
    rows = [
        {name: "" if value is None else show_value(value) for name, value in each.chosen(result).items()}
        | {name: number_text(value) for name, value in each.values(result).items()}
        | {"runs": len(each.reported(result).counted)}
        for each, result in results
    ]
    failed = sum(result.status in FAILED for result in journal.results)
    done = f"{counted(len(journal.results), 'configuration')} in {counted(len(journal.measurements), 'run')}"
    goals = "; ".join(f"{metric.name}: {BETTER[metric.goal]}" for metric in journal.objectives)
    verdict = "" if table.by_input or table.front else _VERDICTS[table.verdict] + _ENDINGS.get(table.ending or "", "")
    caption = f"{done}{f', {failed:,} failed' * bool(failed)} ({goals}). {verdict}".strip()
    caption = " ".join([caption, *(notice.message for notice in journal.drift_notices)])
    return f"<p>{escape(caption)}</p>" + pd.DataFrame(rows).to_html(index=False, na_rep="") * bool(rows)
