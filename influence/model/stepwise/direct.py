"""The direct formula: stepwise regression on the measurements themselves."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.forms import ABSOLUTE, Form, form_of, forms_for
from influence.model.formula import Block, Formula
from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.knots import Knots
from influence.model.stepwise.search import SearchRules, StepwiseSearch, rules_for
from influence.model.stepwise.unmeasured import is_designed
from influence.model.training import Training

_OPPOSITES = {"!=": "==", "<": ">=", "inactive": "active"}
_SHORT = 20  # a longer formula that is not exact is unlikely to be the true one, whichever way it is written
_SPARE_ROWS = 5
_SATURATED_ROWS = 8
_MANY_ROWS, _MANY_FACTORS = 3000, 100
_SKETCH_ROWS, _SKETCH_FACTORS = 1200, 64
_SKETCH_TERMS = 10
_CLEAR = 20.0  # nats


@dataclass(frozen=True)
class ScoredFormula:
    """A formula, with the rows that it sets aside as outliers. A lower score is better."""

    formula: Formula
    form: Form
    score: float
    exact: bool
    outliers: tuple[int, ...]
    weakest: float = 0.0  # the least F statistic of any term
    certain: bool = False  # exact on more rows than luck could explain
    sum_ahead: float = 0.0  # the nats by which the best sum beat the best product, if both were tried
    tabled: bool = False  # see `StepwiseSearch.tabled`


def best_formula(training: Training, basis: Basis, max_terms: int, multiplicative: bool | None = None) -> ScoredFormula:
    """The best of the forms. Of exact ones the shorter, and then the sum."""
    forms = forms_for(training.y, multiplicative)
    if len(training) > _MANY_ROWS or (len(set(basis.factor)) > _MANY_FACTORS and len(training) > _SKETCH_ROWS / 4):
        return _from_sketch(training, basis, forms, max_terms)
    if (basis.levels >= hp.SEARCH.long_table).any() and (clear := _clear_form(training, basis, forms, max_terms)):
        return clear
    found = [find_formula(training, basis, forms[0], max_terms)]
    if not (found[0].exact and len(found[0].formula.terms) <= 1):
        found += [find_formula(training, basis, form, max_terms) for form in forms[1:]]
    designed = is_designed(training)
    certain = [one for one in found if one.exact and (designed or _beyond_luck(one, training.y))]
    if not certain and designed:
        certain = _through_every_row(training, basis, max_terms)
    if certain:
        return replace(min(certain, key=lambda one: (len(one.outliers), len(one.formula.terms))), certain=True)
    best = min(found, key=lambda one: one.score)
    if best.form.relative and not best.form.multiplicative and np.ptp(training.levelled) > hp.SEARCH.wide_range:
        best = min(best, find_formula(training, basis, ABSOLUTE, max_terms), key=lambda one: one.score)
    return replace(best, sum_ahead=found[-1].score - found[0].score)


def _clear_form(training: Training, basis: Basis, forms: Sequence[Form], max_terms: int) -> ScoredFormula | None:
    """The formula of the form that is clearly ahead after a few terms, if there is one and it is `tabled`.

    The wrong form would go on to add table after table, which takes ten times as long as the right one.
    """
    sketches = []
    for form in forms:
        suited, rules = basis.for_form(form.multiplicative), rules_for(len(training), _SKETCH_TERMS, patience=2)
        target, scale = form.target(training.y), form.scale(training.y, training.weights)
        search = StepwiseSearch(suited, FunctionValues.of(suited, training.matrix), target, scale, rules).sketch()
        sketches.append((search.score() + form.optimism(training.y, search.fit.residual, len(training)), search, form))
    scores = [score for score, _, _ in sketches]
    _, best, form = sketches[int(np.argmin(scores))]
    if not best.tabled or (len(forms) > 1 and np.ptp(scores) < max(hp.SEARCH.sketch_loss * len(training), _CLEAR)):
        return None
    found = find_formula(training, basis, form, max_terms, best.formula(form.multiplicative))
    return replace(found, certain=found.exact and _beyond_luck(found, training.y), sum_ahead=scores[-1] - scores[0])


def restarted(first: ScoredFormula, start: Formula, training: Training, basis: Basis, max_terms: int) -> ScoredFormula:
    """Search again from other terms, as a greedy search can miss a short formula whose terms only help together."""
    if start.multiplicative and not training.positive:  # it was learned without an outlier below zero
        return first
    form = first.form
    if start.multiplicative != form.multiplicative:
        form = form_of(start.multiplicative, training.y)
    found = find_formula(training, basis, form, max_terms, start)
    if found.exact and not _beyond_luck(found, training.y):
        return first
    gain = first.score - found.score
    sum_ahead = min(first.sum_ahead, -gain) if form.multiplicative else max(first.sum_ahead, gain)
    return (
        replace(found, certain=found.exact, sum_ahead=sum_ahead)
        if found.exact or gain > hp.SEARCH.restart_gain
        else first
    )


def _from_sketch(training: Training, basis: Basis, forms: Sequence[Form], max_terms: int) -> ScoredFormula:
    """Search among some rows and the likeliest factors, then go on from there with all of them."""
    some = training.take(training.some(_SKETCH_ROWS))
    centred = some.levelled - np.median(some.levelled)
    likely = basis.only(basis.ranked(some.matrix, centred)[:_SKETCH_FACTORS])
    sketches = [find_formula(some, likely, form, max_terms, sweeps=1) for form in forms]
    # A sketch that lacks a factor may misjudge the form, so only a clear loser is dropped.
    limit = min(sketch.score for sketch in sketches) + hp.SEARCH.sketch_loss * len(some)
    found = [
        find_formula(training, basis, one.form, max_terms, one.formula, sweeps=1)
        for one in sketches
        if one.score <= limit or one.exact
    ]
    if exact := [one for one in found if one.exact]:
        return replace(min(exact, key=lambda one: (len(one.outliers), len(one.formula.terms))), certain=True)
    return min(found, key=lambda one: one.score)


def _beyond_luck(found: ScoredFormula, y: np.ndarray) -> bool:
    """Rounded measurements often tie, so a few rows to spare can be met exactly by chance. Ties need more of them."""
    weights = len(found.formula.weights) + len(found.outliers)
    tied = len(np.unique(y)) <= weights + 1 and weights > _SPARE_ROWS
    return len(y) - weights >= (weights if tied else min(weights / 2 + 1, _SPARE_ROWS)) or weights == 1


def _through_every_row(training: Training, basis: Basis, max_terms: int) -> list[ScoredFormula]:
    """A small design of switches has one plain reading, even with no row to spare: each effect is a difference."""
    rows, form = len(training), forms_for(training.y)[0]
    if any(
        len(set(training.matrix[:, function.block.column])) > 2
        for function in basis.functions
        if function.block.kind == "linear"
    ):
        return []
    plain = Basis(training.space, [function for function in basis.functions if function.plain])
    saturated = rows <= min(max(len(plain) + 1, 4), _SATURATED_ROWS)
    rules = SearchRules(
        rows, max_terms, rows - 1 if saturated else rows - 2, floor=1e-20, outliers=False, seeds=hp.SEARCH.seeds
    )
    found = StepwiseSearch(
        plain, FunctionValues.of(plain, training.matrix), training.y, form.scale(training.y, training.weights), rules
    )
    if not found.run().polish(hp.SEARCH.sweeps).exact:
        return []
    return [ScoredFormula(found.formula(False), form, found.score(), True, ())]


def find_formula(
    training: Training,
    basis: Basis,
    form: Form,
    max_terms: int,
    sketch: Formula | None = None,
    sweeps: int | None = None,
) -> ScoredFormula:
    """The best formula of one form, found from nothing or from the terms of a sketch."""
    target, scale = form.target(training.y), form.scale(training.y, training.weights)
    rules = replace(rules_for(len(training), max_terms, patience=4 if sketch else 12), seeds=hp.SEARCH.seeds)
    sweeps = hp.SEARCH.sweeps if sweeps is None else sweeps

    def select(functions: Basis, start: Iterable[Product], rules: SearchRules = rules) -> StepwiseSearch:
        values = FunctionValues.of(functions, training.matrix)
        return StepwiseSearch(functions, values, target, scale, rules).run(start).polish(sweeps)

    basis = basis.for_form(form.multiplicative).including(sketch.blocks if sketch else ())
    best = select(basis, [basis.find(term.blocks) or () for term in sketch.terms] if sketch else ())
    for _ in range(hp.SEARCH.refinements):
        finer = basis.finer(best.products if best.size <= _SHORT else (), training.matrix)
        if len(finer) == len(basis):
            break
        basis = finer
        # An exact fit takes no further step, so it has to start again.
        best = min(best, select(basis, () if best.exact else best.products), key=StepwiseSearch.score)
    plain = _multiplied_out(best.products, basis)
    if set(plain) != set(best.products) and (best.exact or best.size <= _SHORT):
        best = min(best, select(basis, plain), key=StepwiseSearch.score)
    brief = replace(rules, patience=2, seeds=0)
    if form.multiplicative and best.size <= _SHORT and (powers := _as_powers(best.products, basis)):
        best = min(best, select(basis, powers, brief), key=StepwiseSearch.score)
    for _ in range(hp.SEARCH.refinements + 1 if best.size <= _SHORT else 0):
        if not (proposal := Knots(best, training.matrix).proposal()):
            break
        if (bent := select(*proposal, brief)).score() >= best.score():
            break
        best = bent
    formula = best.formula(form.multiplicative)
    score = best.score() + form.optimism(training.y, best.fit.residual, len(training))
    return ScoredFormula(
        formula, form, score, best.exact, tuple(best.outliers), best.least_strength(), tabled=best.tabled
    )


def _multiplied_out(products: list[Product], basis: Basis) -> list[Product]:
    """The terms and their parts, short ones first, with each negation written as 1 minus its opposite.

    Selecting from these can replace several terms by a plainer one, which no single exchange does.
    """
    found: dict[Product, None] = {}
    for product in products:
        choices = [_affirmed(position, basis) for position in product]
        found |= dict.fromkeys(tuple(sorted(set(sum(parts, ())))) for parts in itertools.product(*choices))
    return sorted((product for product in found if product), key=len)


def _as_powers(products: list[Product], basis: Basis) -> list[Product]:
    """The terms, with a logarithm for each other function of the number that has most of those, if that is over two.

    A power for each level takes two terms, its factor and its exponent, and neither helps much without the other.
    """
    functions = basis.functions
    logs = {one.factor: at for at, one in enumerate(functions) if one.block.kind == "log"}
    others = [functions[at].factor for product in products for at in product if functions[at].block.kind != "log"]
    factor = max(logs, key=others.count, default=-1)
    if others.count(factor) <= 2:
        return []
    found: dict[Product, None] = {}
    for product in products:
        rest = tuple(at for at in product if functions[at].factor != factor)
        found |= dict.fromkeys([rest] if rest == product else [rest, tuple(sorted((*rest, logs[factor])))])
    return sorted((product for product in found if product), key=len)


def _affirmed(position: int, basis: Basis) -> list[Product]:
    block = basis.functions[position].block
    if block.kind == "==" and block.code == 0 and basis.space[block.option].boolean:
        opposite = basis.find([Block(block.column, block.option, "==", 1.0)])
    else:
        opposite = basis.find([Block(block.column, block.option, _OPPOSITES.get(block.kind, ""), block.code)])
    return [(), opposite or (position,)]


def tidy(formula: Formula) -> Formula:
    """Drop the last digits of the weights, which only hold the rounding of the fit."""
    weights = [float(f"{weight:.13g}") for weight in formula.weights]
    return formula.reweighted(np.array(weights))
