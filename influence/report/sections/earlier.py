"""The earlier runs: how far each source agreed with this study."""

from collections.abc import Iterator

from influence.report.analysis.subject import Subject
from influence.report.document import Block, Cell, Paragraph, TextTable, code
from influence.report.wording import ENDINGS, assignments, counted
from influence.study import Agreement, compared_at

_ENDINGS = ENDINGS | {"stopped": "cut short", "pending": "still running", "ok": "could not win"}


def blocks(subject: Subject) -> Iterator[Block]:
    if not (found := subject.outcome.agreements):
        return
    finding = compared_at(subject.outcome.findings)
    where = f" at {assignments(finding.inputs)}" if finding.inputs else ""
    yield Paragraph(
        f"This study was given {counted(len(found), 'source')} of earlier runs. Such runs only help to choose what is "
        "measured: none of their values enters the formula or the result."
    )

    def row(one: Agreement) -> list[str | Cell]:
        size = Cell(f"{one.size:,}", one.size)
        if not one.usable:
            return [code(one.name), size, Cell(""), "its runs show no differences"]
        share = one.concordance
        winner = f"place {one.place:,} of {len(finding.ranked):,}" if one.place else _ENDINGS[one.status]
        return [
            code(one.name),
            size,
            Cell("too few runs") if share is None else Cell(f"{share:.0%}", share, share),
            winner,
        ]

    caption = (
        f"Agreement is the share of the pairs of configurations run here{where} that a model of the source puts in the "
        f"same order of {code(subject.metric.name)}. Chance gives 50%. A search runs many good configurations, whose "
        "order is the hardest to foretell."
    )
    ordered = sorted(found, key=lambda one: -(one.concordance or 0))
    yield TextTable(("source", "configurations", "agreement", "its best, here"), list(map(row, ordered)), caption)
