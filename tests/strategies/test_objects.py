"""Strategies as objects, and the history as they read it."""

import pytest

from influence import InfluenceError, Space, Study
from influence.search.auto.strategy import AutoStrategy
from influence.search.bliss.strategy import BlissStrategy, GPStrategy
from influence.search.sampling import SamplingStrategy
from influence.search.strategies import make_strategy


@pytest.mark.parametrize("strategy", [AutoStrategy(), BlissStrategy(), GPStrategy(), SamplingStrategy("random")])
def test_an_object_proposes_what_its_name_does(strategy, solver_space, solver_time, pose, drive):
    problem = pose(solver_space, budget=6)
    assert drive(strategy, problem, solver_time, 6) == drive(strategy.name, problem, solver_time, 6)


def test_parameters_take_effect(solver_space, solver_time, pose, drive):
    history = drive(AutoStrategy(n_initial=5), pose(solver_space), solver_time, 6)
    assert [seen.purpose for seen in history] == ["start"] * 5 + ["search"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"n_inital": 5}, "Did you mean 'n_initial'"),
        ({"n_initial": 0}, "whole number from 1"),
        ({"n_initial": 2.5}, "whole number from 1"),
        ({"std_factor": "2"}, "std_factor cannot be"),
        ({"std_factor": float("nan")}, "finite number"),
    ],
)
def test_a_bad_parameter_is_refused(given, message):
    with pytest.raises(InfluenceError, match=message):
        AutoStrategy(**given)


def test_an_object_for_one_objective_refuses_several(solver_space):
    with pytest.raises(InfluenceError, match="bliss tunes one metric"):
        Study(solver_space, BlissStrategy(), metrics={"time": "min", "energy": "min"})


def test_one_object_serves_several_problems_in_turn(pose):
    class Counting:
        def prepare(self, problem):
            self.left = iter(problem.space["x"].values)

        def propose(self, history):
            return {"x": next(self.left)}

    strategy, spaces = Counting(), [Space.from_dict({"options": {"x": values}}) for values in ([1, 2], [7, 8])]
    first, second = (make_strategy(strategy, pose(space)) for space in spaces)
    assert [one.propose([]).configuration["x"] for one in (first, second, first, second)] == [1, 7, 2, 8]
