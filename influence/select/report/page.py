"""The report of a selector: how good it is, its decision maps and its rules."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from influence.report import (
    Block,
    Document,
    Figure,
    Paragraph,
    Section,
    Table,
    assignments,
    code,
    counted,
    plain,
    series,
)
from influence.select.export.rules import rule_rows
from influence.select.report.decisions import count_maps, decision_maps
from influence.select.report.plot import draw_map
from influence.select.report.text import BEYOND_KEY, letters_of, validation_sentences
from influence.select.selector import Selector, load_selector

_MOST_MAPS = 12
_MAP_SIDE = 24
_OPEN_RULES = 12


def selector_document(source: Path) -> Document:
    selector = load_selector(source)
    rules = [[code(name), condition] for name, condition in rule_rows(selector)]
    sections = [
        Section("answer", "How good it is", [Paragraph(" ".join(validation_sentences(selector)))]),
        Section("map", "Decision map", list(_maps(selector))),
        Section("rules", "Rules", [Table(["algorithm", "is chosen"], rules, shown=_OPEN_RULES)]),
    ]
    subtitle = f"Which of {len(selector.algorithms)} algorithms to use, by {series(map(code, selector.space.names))}."
    return Document(source.stem, subtitle, sections)


def _maps(selector: Selector) -> Iterator[Block]:
    letters, count = letters_of(selector), count_maps(selector)
    for at, decisions in enumerate(islice(decision_maps(selector, _MAP_SIDE, _MAP_SIDE), _MOST_MAPS), 1):
        caption = f"The choice{' where ' + assignments(decisions.fixed) if decisions.fixed else ' at each input'}."
        caption += f" {BEYOND_KEY}" * decisions.goes_beyond
        alt = f"A grid of coloured cells. {plain(caption)} The rules below say the same."
        yield Figure(f"map-{at}", caption, alt, partial(draw_map, decisions, letters), 4.0 if decisions.down else 2.0)
    if count > _MOST_MAPS:
        yield Paragraph(f"{counted(count - _MOST_MAPS, 'more map')} would not fit here.")
