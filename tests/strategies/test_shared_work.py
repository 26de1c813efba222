"""What is fitted once, and that keeping it changes no proposal."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from influence import Space, Study
from influence.model import fit_model
from influence.model.uncertainty import cross_validation
from influence.optimize import Goal, exact, find_optimum
from influence.search.auto import transfer
from influence.search.cache import RowCache, frozen
from influence.search.strategies import make_strategy
from influence.study.findings import favourites

SPACE = Space.from_dict({"options": {"a": range(12), "b": range(12), "c": [False, True]}})

pytestmark = pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")


def time_of(c):
    return 100 + 5 * c["a"] + 3 * c["b"] + 20 * c["c"]


@pytest.fixture
def calls(monkeypatch):
    def watch(module, name):
        made, function = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: made.append(a) or function(*a, **k))
        return made

    return watch


def finished(study, function):
    for configuration in iter(study.ask, None):
        study.tell(configuration, function(configuration))
    return study.outcome()


def test_a_formula_that_is_right_is_fitted_once_for_its_verification_and_forecasts(calls):
    fits, validations = calls(favourites, "fit_models"), calls(cross_validation, "held_out")
    outcome = finished(Study(SPACE, "random", budget=20), time_of)
    assert [len(history) for _, history, *_ in fits] == [17]
    assert outcome.model.cv_error_pct_ < 1 and len(validations) == 1
    assert [one.predicted for one in outcome.forecasts] == pytest.approx([103, 105, 106])


def test_a_formula_that_was_wrong_is_fitted_again_but_keeps_its_forecast(calls):
    fits, cliff = calls(favourites, "fit_models"), {"a": 0, "b": 1, "c": False}
    outcome = finished(Study(SPACE, "random", budget=20), lambda c: 150 if c == cliff else time_of(c))
    assert [len(history) for _, history, *_ in fits] == [17, 18, 19]
    first = outcome.forecasts[0]
    assert first.configuration == cliff and first.predicted == pytest.approx(103) and first.high < 150


def test_a_source_is_fitted_once_for_the_search_and_the_report(calls):
    fits, rows = calls(transfer, "fit_source"), SPACE.decode(SPACE.random(30, np.random.default_rng(0)))
    source = pd.DataFrame(rows).assign(time=list(map(time_of, rows)))
    outcome = finished(Study(SPACE, budget=8, earlier=[source]), time_of)
    assert len(fits) == 1 and outcome.agreements[0].usable


@pytest.mark.parametrize("name", ["auto", "active"])
def test_a_new_strategy_proposes_what_one_that_made_the_history_did(name, pose, drive):
    problem = pose(Space.from_dict({"options": {"a": {"min": 0.0, "max": 9.0}, "b": range(12), "c": [False, True]}}))
    history = drive(name, problem, time_of, 24)
    for at in (7, 18, 23):
        assert make_strategy(name, problem).propose(history[:at]).configuration == history[at].configuration


def test_kept_results_follow_the_rows():
    double, rows = RowCache(lambda rows: 2 * rows), np.ones((2, 2))
    kept = frozen(rows.copy())
    first = double(kept)
    assert double(rows) is double(rows.copy())
    rows[0, 0] = 3
    assert double(rows)[0, 0] == 6 and double(kept) is first
    assert deepcopy(double)(frozen(rows))[0, 0] == 6


def test_three_shares_are_optimized_without_the_solver(monkeypatch):
    monkeypatch.setattr(exact, "solve", None)
    share = {"min": 0.0, "max": 1.0}
    space = Space.from_dict({"options": dict.fromkeys("abc", share), "constraints": {"whole": "a + b + c == 1"}})
    rows = space.random(30, np.random.default_rng(0))
    model = fit_model(space, rows, 1 + ((rows - [0.2, 0.5, 0.3]) ** 2).sum(axis=1, keepdims=True), "loss")
    found = find_optimum(Goal(space, {"loss": model}, {"loss": 1}))
    assert found.rows[0] == pytest.approx([0.2, 0.5, 0.3], abs=0.02) and "too many values" in found.caveat
