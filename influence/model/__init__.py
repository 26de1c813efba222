"""Formulas, the learners that find them, and what can be said of their uncertainty."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.model.comparison.runs import BestPair, Pair
    from influence.model.comparison.terms import Change, Comparison
    from influence.model.comparison.versions import Differences, compare_models, in_unit
    from influence.model.coverage.failure_patterns import MOST_CONDITIONS, Pattern, conditions, find_patterns
    from influence.model.coverage.measured import Measured
    from influence.model.coverage.neighbours import Neighbours, region_reason
    from influence.model.explain.attribution import Step, explanation, steps_between
    from influence.model.explain.difference import Part, parts_of_difference
    from influence.model.explain.population import Population, with_parents
    from influence.model.explain.ranking import LEADING, NEGLIGIBLE, Credit, Ranking, floor_of
    from influence.model.explain.turns import Effect, InputEffects, input_effects
    from influence.model.fitting import MOST_TERMS, fit_model, model_from_formula
    from influence.model.forms import ABSOLUTE, ADDITIVE, Form
    from influence.model.formula import LARGEST_EXPONENT, Block, Formula, Term, product
    from influence.model.hybrid.collectives import COSTS
    from influence.model.hybrid.learner import Hybrid
    from influence.model.hybrid.terms import fit_weights
    from influence.model.hyperparameters import EXTRAPOLATION
    from influence.model.learners import LEARNERS, find_learner
    from influence.model.machine import Machine
    from influence.model.model import Model
    from influence.model.model_file import load_model
    from influence.model.smoother import EVEN
    from influence.model.stepwise.basis import Basis, BasisFunction
    from influence.model.stepwise.direct import best_formula, find_formula
    from influence.model.tensor.completion import complete
    from influence.model.tensor.learner import Tensor
    from influence.model.tensor.tuning import choose_shape
    from influence.model.text import (
        STABLE,
        amount_text,
        columns_text,
        direction_text,
        effect_text,
        model_html,
        model_text,
        number_text,
        term_label,
        terms_text,
        twin_sentences,
    )
    from influence.model.training import Training
    from influence.model.uncertainty.cross_validation import error_pct
    from influence.model.uncertainty.diagnosis import given_fixed
else:
    __getattr__ = lazy_exports(__name__)
