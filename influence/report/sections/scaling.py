"""What makes the predictions of a tensor or a hybrid model."""

from collections.abc import Iterator

from influence.model import Hybrid, Tensor
from influence.report.analysis.subject import Subject
from influence.report.charts.factors import MOST_PRODUCTS, factors
from influence.report.document import Block, Cell, Figure, Paragraph, TextTable, code
from influence.report.wording import counted, number_cell, percent

_MOST_FIGURES = 12


def blocks(subject: Subject) -> Iterator[Block]:
    learner = subject.model.learner_
    if isinstance(learner, Tensor):
        yield from _tensor(subject, learner)
    elif isinstance(learner, Hybrid):
        yield Paragraph(f"The prediction is the sum of your cost terms, each times its weight. {learner.verdict}")
        rows = zip(learner.terms, learner.weights, learner.shares, strict=True)
        yield TextTable(
            ["cost term", "weight", "share"],
            [[code(term.label), number_cell(w), Cell(percent(100 * share), share, share)] for term, w, share in rows],
        )


def _tensor(subject: Subject, learner: Tensor) -> Iterator[Block]:
    model = learner.decomposition
    yield Paragraph(
        f"The model is a tensor of log {code(subject.metric.name)}: one main effect for each option, plus "
        f"{counted(model.rank, 'product')} of one factor for each. The heavy line is an option's mean effect. The "
        f"others are its factors in the {MOST_PRODUCTS} products where they vary most; a jump in one marks a value at "
        "which the option starts to act differently on the rest. Beyond the measured range, fitted trends take over."
    )
    nodes = {axis.factor.name: axis.size for axis in model.axes}
    for at, name in enumerate([name for name in subject.influence if name in nodes][:_MOST_FIGURES], 1):
        caption = f"The factors of {code(name)}, fitted at {counted(nodes[name], 'value')}."
        yield Figure(f"factors-{at}", caption, f"A line chart of the factors of {name}.", factors(subject, name))
