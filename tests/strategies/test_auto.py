import math
import statistics

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.optimize import approx_fprime

from influence import Space, Study
from influence.core.metric import Metric
from influence.search.acquisition import log_expected_improvement
from influence.search.auto.strategy import AutoStrategy
from influence.space.expr.expression import Expression


@pytest.fixture(scope="module")
def everything(solver_space):
    return solver_space.decode(solver_space.listing(5000))


@pytest.fixture(scope="module")
def goal(everything, solver_time):
    return 1.02 * min(map(solver_time, everything))


def best_of(history):
    return min(seen.values("time")[0] for seen in history if seen.status == "ok")


def test_an_optimum_away_from_every_end_is_found_in_few_runs(solver_space, solver_time, everything, goal, pose, drive):
    assert sum(solver_time(configuration) <= goal for configuration in everything) == 1
    runs = [len(drive("auto", pose(solver_space, seed=seed), solver_time, 80, goal)) for seed in range(3)]
    assert statistics.mean(runs) <= 40  # chance needs 800


def test_continuous_and_conditional_options(pose, drive):
    options = {
        "method": ["direct", "iterative"],
        "relax": {"min": 0.0, "max": 2.0, "when": "method == 'iterative'"},
        "step": {"min": 1e-6, "max": 1.0, "log": True},
        "chunk": {"min": 1, "max": 10**9},
    }
    space = Space.from_dict({"options": options, "constraints": {"stable": "relax + step < 2"}})

    def time(c):
        method = 2 if c["relax"] is None else 1 + 2 * (c["relax"] - 1.3) ** 2
        return method * (1 + 0.1 * (math.log10(c["step"]) + 2) ** 2) * (1 + c["chunk"] / 1e9)

    history = drive("auto", pose(space), time, 45, 1.03)
    assert best_of(history) <= 1.03
    assert all(space.is_valid(seen.configuration) for seen in history)


def test_runs_are_not_wasted_on_a_continuous_options_last_digits(pose, drive):
    space = Space.from_dict({"options": {"x": {"min": 0.0, "max": 1.0}}})
    history = drive("auto", pose(space, budget=20), lambda c: 1 + (c["x"] - 0.37) ** 2, 20)
    assert len({round(300 * seen.configuration["x"]) for seen in history if seen.purpose != "refine"}) == sum(
        seen.purpose != "refine" for seen in history
    )
    assert sum(seen.purpose == "refine" for seen in history) >= 8


def test_a_constrained_space_too_large_to_list(pose, drive):
    names = [f"f{at}" for at in range(60)]
    needs = {f"needs {at}": f"not f{at} or f{at // 3}" for at in range(3, 60)}
    space = Space.from_dict({"options": dict.fromkeys(names, [False, True]), "constraints": needs})  # noqa: RUF024
    effects = {"f55": -30, "f37": -20, "f8": 25, "f14": 15}
    history = drive("auto", pose(space), lambda c: 100 + sum(c[name] * by for name, by in effects.items()), 50, 50)
    assert best_of(history) == 50
    assert all(space.is_valid(seen.configuration) for seen in history)


@pytest.mark.parametrize("status", ["failed", "timeout"])
def test_it_steers_away_from_runs_that_go_wrong(status, solver_space, solver_time, goal, pose, drive):
    def time(c):
        return status if c["tile"] > 32 or c["smoother"] == "jacobi" else solver_time(c)

    history = drive("auto", pose(solver_space), time, 45)
    assert sum(seen.status != "ok" for seen in history[15:]) <= 7  # half of the space goes wrong
    assert best_of(history) <= 1.05 * goal


def test_it_leaves_a_plateau(pose, drive):
    space = Space.from_dict({"options": {name: {"min": 1, "max": 6} for name in "abcd"}})
    history = drive("auto", pose(space), lambda c: 1.0 if c["a"] == 3 and c["b"] in (2, 3) else 2.0, 60, 1.0)
    assert best_of(history) == 1.0


def test_it_turns_to_the_formula_once_search_stops_paying(solver_space, solver_time, everything, pose, drive):
    study = Study(solver_space, budget=90)
    history = drive("auto", pose(solver_space), solver_time, 90)
    for seen in history:
        study.tell(seen.configuration, seen.values("time"))
    purposes = [seen.purpose for seen in history]
    assert "refine" not in purposes[:12]
    assert purposes.count("refine") >= 20
    predicted = study.model().predict_codes(solver_space.encode(everything))
    assert np.mean(np.abs(predicted / [solver_time(configuration) for configuration in everything] - 1)) < 0.1


def test_a_bound_on_another_metric_is_met(solver_space, solver_time, everything, pose, drive):
    def measure(c):
        return {"time": solver_time(c), "memory": c["tile"] * (3 if c["simd"] else 1) * (1 + c["post"])}

    history = drive("auto", pose(solver_space, bounds=(Expression("memory < 60"),)), measure, 45)
    optimum = min(told["time"] for told in map(measure, everything) if told["memory"] < 60)
    assert best_of([seen for seen in history if seen.values("memory")[0] < 60]) <= 1.05 * optimum


def test_the_front_of_time_against_energy_is_found(pose, drive):
    options = {
        "cores": [1, 2, 4, 8, 16, 32],
        "method": ["a", "b", "c"],
        "pad": {"min": 0, "max": 9},
        "log": [False, True],
    }
    metrics = (Metric("time"), Metric("energy"))

    def measure(c):
        waste = {"a": 1.5, "b": 1, "c": 2}[c["method"]] * (1 + c["pad"] / 10) * (1 + c["log"])
        return {"time": waste * (1 + 30 / c["cores"]), "energy": waste * (30 + 4 * c["cores"])}

    history = drive("auto", pose(Space.from_dict({"options": options}), metrics=metrics), measure, 24)
    found = [seen.configuration for seen in history]
    assert all({"cores": cores, "method": "b", "pad": 0, "log": False} in found for cores in options["cores"])


def test_each_input_gets_its_own_best(pose, drive):
    options = {
        "size": {"values": [10, 1000], "role": "input"},
        "threads": [1, 2, 4, 8, 16],
        "pad": {"min": 0, "max": 9},
    }

    def time(c):
        return (c["size"] / c["threads"] + 3 * c["threads"]) * (1 + c["pad"] / 20)

    found = [seen.configuration for seen in drive("auto", pose(Space.from_dict({"options": options})), time, 24)]
    assert 6 <= sum(configuration["size"] == 10 for configuration in found) <= 18
    assert {"size": 10, "threads": 2, "pad": 0} in found
    assert {"size": 1000, "threads": 16, "pad": 0} in found


def test_earlier_runs_help_and_do_no_lasting_harm(solver_space, solver_time, everything, goal, pose, drive, timed):
    def runs(elsewhere):
        earlier = ([timed(c, elsewhere(c)) for c in everything[::13]],)
        return len(drive("auto", pose(solver_space, earlier=earlier), solver_time, 80, goal))

    assert runs(lambda c: 40 * solver_time(c) * (1 + 0.01 * c["post"])) <= 8
    assert runs(lambda c: 1 / solver_time(c)) <= 40


def test_the_gradient_of_the_likelihood_is_its_slope(solver_space, pose):
    rng, strategy = np.random.default_rng(0), AutoStrategy()
    strategy.prepare(pose(solver_space))
    covariance = strategy.model.covariance
    data = covariance.coordinates(solver_space.random(15, rng)), rng.normal(size=15), rng.integers(1, 4, 15)
    theta = rng.normal(size=covariance.hyperprior.size)
    slope = approx_fprime(theta, lambda at: covariance.log_marginal_likelihood(at, *data)[0], 1e-6)
    assert covariance.log_marginal_likelihood(theta, *data)[1] == pytest.approx(slope, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("mean", [-3.0, 0.0, 1.0, 9.0])
def test_expected_improvement_equals_its_integral(mean):
    expected = integrate.quad(lambda x: -x * stats.norm.pdf(x, mean, 0.7), -20, 0, epsabs=0)[0]
    assert log_expected_improvement(np.array([mean]), np.array([0.7]), 0.0)[0] == pytest.approx(
        math.log(expected), abs=1e-6
    )


def test_the_run_after_the_default_is_the_best_of_earlier_studies(solver_space, solver_time):
    rows = solver_space.decode(solver_space.listing(5000))[::5]
    earlier = pd.DataFrame(rows).assign(value=list(map(solver_time, rows)))
    study = Study(solver_space, earlier=earlier)
    study.tell(default := study.ask(), solver_time(default))
    assert default == solver_space.default and solver_time(study.ask()) < 1.1 * earlier["value"].min()
