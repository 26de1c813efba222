import itertools
from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import chisquare

from influence import InfluenceError
from influence.space.sat.numbering import number_models
from samplers import uniform

FLAG = [False, True]
literals = st.integers(1, 8).flatmap(lambda variable: st.sampled_from([variable, -variable]))


@given(st.lists(st.lists(literals, min_size=1, max_size=4), max_size=14))
def test_each_model_has_exactly_one_number(clauses):
    models = [
        truth
        for truth in itertools.product(FLAG, repeat=8)
        if all(any(truth[abs(literal) - 1] == (literal > 0) for literal in clause) for clause in clauses)
    ]
    assume(models)
    numbered = number_models(clauses, 8)
    assert sorted(map(tuple, numbered.models(range(numbered.total)).tolist())) == models


def test_a_long_chain_does_not_exhaust_the_stack():
    assert number_models([[-variable, variable + 1] for variable in range(1, 1100)], 1100).total == 1101


def test_the_first_row_is_uniform_on_a_small_space(space_of, plan):
    space = space_of("b <= a", "c <= a", "x < 2 or b", a=FLAG, b=FLAG, c=FLAG, x=[1, 2, 3])
    counts = Counter(tuple(plan(space, "uniform", n=1, seed=seed)[0].values()) for seed in range(500))
    assert len(counts) == 9
    assert chisquare(list(counts.values())).pvalue > 0.01


@pytest.mark.parametrize("hits", [0, 10**6], ids=["rejection", "numbering"])
def test_a_space_too_large_to_list_is_uniform(space_of, plan, monkeypatch, hits):
    monkeypatch.setattr(uniform, "_HITS", hits)
    options = {"a": FLAG, "b": FLAG, "c": FLAG, "x": {"values": [1, 2, 3], "when": "b"}}
    rows = plan(space_of("b <= a", "c <= a", **options, **{f"o{i}": FLAG for i in range(30)}), "uniform", n=1800)
    counts = Counter(tuple(row[name] for name in options) for row in rows)
    assert len(counts) == 9
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_a_ladder_of_options_is_uniform_in_its_height(space_of, plan):
    ladder = [f"o{i} >= o{i + 1}" for i in range(19)]
    rows = plan(space_of(*ladder, **{f"o{i}": FLAG for i in range(50)}), "uniform", n=1050)
    heights = np.bincount([sum(row[f"o{i}"] for i in range(20)) for row in rows], minlength=21)
    assert chisquare(heights).pvalue > 0.01


def test_constraints_that_cannot_be_compiled_are_refused(space_of, plan, monkeypatch):
    monkeypatch.setattr(uniform, "number_models", partial(number_models, steps=10))
    with pytest.raises(InfluenceError, match="Use random instead"):
        plan(space_of(*(f"o{i} >= o{i + 1}" for i in range(19)), **{f"o{i}": FLAG for i in range(50)}), "uniform")
