"""The simplest winner, on planted times. The search is random, so that its leader is full of idle changes."""

import math
from dataclasses import replace

import numpy as np
import pytest

from influence import Space, Study
from influence.core import Metric
from influence.report.terminal.brief import brief
from influence.report.terminal.tune import outcome_facts
from influence.search import Problem
from influence.study import Search, standings
from influence.trials import Purpose, Trial, group_runs

FLAGS = {f"f{at}": [False, True] for at in range(24)}


@pytest.fixture
def no_check(monkeypatch):
    """The formula's favourite would often be the answer already."""
    monkeypatch.setattr(Search, "_untried", lambda *_: None)


def tuned(space, time, noise, *, budget=50, resumed=False, repeatable=True, **goal):
    problem = Problem(space, (Metric("time"),), budget=budget, repeatable=repeatable, **goal)
    search, runs, rng = Search(problem, "random"), [], np.random.default_rng(1)
    while trial := (Search(problem, "random") if resumed else search).propose(group_runs(runs)):
        assert space.is_valid(trial.configuration)
        value = time(trial.configuration) * math.exp(noise * rng.normal())
        runs.append(replace(trial, id=len(runs) + 1, status="ok", metrics={"time": value}))
    assert len(group_runs(runs)) <= budget
    return winner_of(problem, runs), runs


def winner_of(problem, runs):
    winner, usual = standings(problem, group_runs(runs)).winner.configuration, problem.space.default
    return {name: value for name, value in winner.items() if value is not None and value != usual[name]}


def three_help(c):
    return 0.8 ** c["f3"] * 0.9 ** (c["f7"] and c["f11"])


@pytest.mark.parametrize(("noise", "repeatable"), [(0.0, False), (0.01, True)])
def test_changes_that_help_stay_even_if_only_together_and_the_others_go(no_check, noise, repeatable):
    changes, runs = tuned(Space.from_dict({"options": FLAGS}), three_help, noise, repeatable=repeatable)
    assert changes == {"f3": True, "f7": True, "f11": True}
    assert sum(run.purpose == Purpose.SIMPLIFY for run in runs) <= 10


def test_a_resumed_ablation_goes_on_as_one_that_was_not_stopped(no_check):
    space = Space.from_dict({"options": dict(list(FLAGS.items())[:12])})
    whole, resumed = (tuned(space, three_help, 0.01, budget=25, resumed=one)[1] for one in (False, True))
    assert whole == resumed
    assert Purpose.SIMPLIFY in {run.purpose for run in whole}


def test_without_noise_the_smallest_gain_is_kept(no_check):
    changes, _ = tuned(Space.from_dict({"options": FLAGS}), lambda c: 0.8 ** c["f3"] * 0.9999 ** c["f5"], 0.0)
    assert changes == {"f3": True, "f5": True}


def test_every_kind_goes_back_unless_a_constraint_or_a_child_needs_it(no_check):
    options = dict(list(FLAGS.items())[:8]) | {
        "solver": ["lu", "cg"],
        "level": {"values": [1, 2], "when": "solver == 'cg'"},
        "idle": {"values": [1, 2, 3], "when": "solver == 'cg'"},
        "omega": {"min": 0.5, "max": 1.5},
        "order": {"permutation": list("abcdefgh")},
    }
    space = Space.from_dict({"options": options, "constraints": {"needs": "f3 implies f4"}})
    changes, _ = tuned(space, lambda c: 0.8 ** c["f3"] * 0.7 ** (c["level"] == 2), 0.0)
    assert changes == {"f3": True, "f4": True, "solver": "cg", "level": 2, "idle": 1}


def test_one_winner_across_inputs_is_simplified_too(no_check):
    space = Space.from_dict({"options": FLAGS | {"n": {"values": [1, 3], "role": "input"}}})
    changes, _ = tuned(space, lambda c: c["n"] * 0.8 ** c["f3"], 0.0, budget=40, across="geomean")
    assert changes == {"f3": True}


@pytest.mark.parametrize(("simple", "changes"), [(1.004, {"f0"}), (1.05, {"f0", "f1"})])
def test_a_simpler_configuration_wins_only_if_it_keeps_up(simple, changes):
    space = Space.from_dict({"options": dict(list(FLAGS.items())[:2])})
    times = [(False, False, 2.0), (True, True, 1.0), (True, False, simple)]
    runs = [
        Trial({"f0": a, "f1": b}, "ok", {"time": time * noise}) for noise in (0.95, 1, 1.05) for a, b, time in times
    ]
    assert set(winner_of(Problem(space, (Metric("time"),)), runs)) == changes


def test_the_summary_and_its_data_say_what_each_change_is_worth():
    options = dict(list(FLAGS.items())[:12])
    study = Study(Space.from_dict({"options": options, "constraints": {"both": "f7 == f11"}}), budget=30)
    study.optimize(three_help, progress=False)
    facts = {one["option"]: one for one in outcome_facts(study.outcome())["changes"]}
    assert {name: one["speedup"] for name, one in facts.items()} == pytest.approx(
        {"f3": 1 / 0.8, "f7": 1 / 0.9, "f11": 1 / 0.9}
    )
    assert {one["basis"] for one in facts.values()} == {"measured"}
    assert facts["f7"]["along"] == ("f11",)
    assert "f3=true (1.25x), f7=true (1.11x) and f11=true (1.11x)" in " ".join(brief(study.outcome()).split())
