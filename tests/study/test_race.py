"""The race that chooses the winner and the final that measures it, on simulated runs."""

import math
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from influence import Space, Study
from influence.core import Metric
from influence.report.terminal.tune import outcome_facts, summary
from influence.search import Problem
from influence.space import Expression
from influence.study import read_status
from influence.study.findings.leaders import standings
from influence.study.findings.race import next_repeat
from influence.study.findings.rounds import rounds_of
from influence.trials import Purpose, Trial, group_runs

SIX = [106, 110, 100, 104, 108, 112]


def space_of(size):
    return Space.from_dict({"options": {"x": list(range(size))}})


class Simulation:
    """Every configuration is run once. `measure(x, k)` gives the time of the k-th run, or None if it fails."""

    def __init__(self, size, measure, **problem):
        self.problem = Problem(space_of(size), (Metric("time"),), repeatable=True, **problem)
        self.measure, self.runs = measure, []
        for x in range(size):
            self.run(Trial({"x": x}, purpose=Purpose.SEARCH))

    def run(self, trial):
        value = self.measure(trial.configuration["x"], len(self.runs))
        metrics = {} if value is None else value if isinstance(value, dict) else {"time": float(value)}
        self.runs.append(replace(trial, id=len(self.runs) + 1, status="ok" if metrics else "failed", metrics=metrics))

    def settle(self, **changes):
        self.problem = replace(self.problem, **changes)
        while trial := next_repeat(self.problem, group_runs(self.runs)):
            self.run(trial)
            assert len(self.runs) < 300
        return standings(self.problem, group_runs(self.runs))


def noisy(truth, noise, seed=0):
    draws = np.exp(noise * np.random.default_rng(seed).normal(size=300))
    return lambda x, k: truth[x] * draws[k]


def best(table):
    return table.winner.configuration["x"]


def test_spare_budget_settles_a_tie_and_the_ending_says_how():
    simulation = Simulation(6, noisy(SIX, 0.05))
    table = simulation.settle(budget=30)
    assert (table.verdict, table.ending) == ("tie", "spent") and len(simulation.runs) <= 30
    table = simulation.settle(budget=200)
    assert (best(table), table.verdict, table.ending) == (2, "significant", "clear") and len(simulation.runs) <= 200
    assert table.reported(table.winner).value("time") == pytest.approx(100, rel=0.04)


def test_a_gap_that_is_too_small_to_matter_ends_the_race():
    simulation = Simulation(3, noisy([2, 1, 1], 0.005))
    table = simulation.settle(budget=200)
    assert (table.verdict, table.ending) == ("tie", "negligible") and table.shortfall <= 0.01
    assert len(simulation.runs) < 30


def test_rounds_are_shuffled_and_narrow_to_the_final():
    simulation = Simulation(60, noisy(np.linspace(1.5, 1, 60), 0.1))
    table = simulation.settle(budget=60)
    assert len(simulation.runs) == 90
    race = [[run.configuration["x"] for run in one] for one in rounds_of(simulation.runs) if one[0].purpose == "race"]
    assert len(race[0]) > len(race[-1]) >= 2 and any(one not in (sorted(one), sorted(one)[::-1]) for one in race)
    final = [[run.configuration["x"] for run in one] for one in table.contest.final]
    assert len(final) == 4 and all(sorted(one) == [0, best(table)] for one in final)


def test_where_nothing_matters_luck_makes_no_speed_up():
    """The best of twenty runs seems 20% faster than it is."""
    gains = [Simulation(20, noisy([1] * 20, 0.1, seed)).settle(seed=seed).speed_up({"x": 0}) for seed in range(40)]
    assert abs(np.mean([math.log(gain.ratio) for gain in gains])) < 0.035
    assert sum(gain.low > 1 for gain in gains) <= 2 and sum(gain.low <= 1 <= gain.high for gain in gains) >= 36


def test_looking_after_every_round_seldom_finds_a_false_lead():
    tables = [Simulation(2, noisy([1, 1], 0.05, seed)).settle(budget=30, seed=seed) for seed in range(20)]
    assert sum(table.verdict == "significant" for table in tables) <= 2


def test_drift_cancels_within_the_rounds():
    """The machine slows down by half, slowly, which is far more than the configurations differ by."""
    steady = noisy([1.3, 1.06, 1, 1.06], 0.005)
    table = Simulation(4, lambda x, k: steady(x, k) * 1.007**k).settle(budget=60)
    gain = table.speed_up({"x": 0})
    assert (best(table), table.ending) == (2, "clear") and 1.24 < gain.low < 1.3 < gain.high < 1.36


def test_one_disturbed_run_does_not_decide_the_race():
    steady, runs = noisy([1.5, 1.04, 1], 0.02), count()
    table = Simulation(3, lambda x, k: steady(x, k) * (3 if x == 2 and next(runs) == 3 else 1)).settle(budget=40)
    assert best(table) == 2


def test_a_lucky_leader_that_its_final_exposes_does_not_win():
    steady = noisy([9, 5, 8, 7], 0.01)
    simulation = Simulation(4, lambda x, k: 1 if k == 2 else steady(x, k))
    for x in [0, 3] * 15:  # the noise is known to be small
        simulation.run(Trial({"x": x}))
    assert best(simulation.settle()) == 1


@pytest.mark.parametrize("trouble", [None, {"time": 1.0, "memory": 99.0}])
def test_a_winner_that_fails_or_breaks_a_bound_is_replaced(trouble):
    steady = noisy([9, 5, 1, 7], 0.01)

    def measure(x, k):
        return trouble if x == 2 and k >= 4 else {"time": steady(x, k), "memory": 1.0}

    table = Simulation(4, measure, bounds=(Expression("memory < 10"),)).settle()
    assert best(table) == 1 and len(table.contest.final) >= 2
    assert table.speed_up({"x": 0}).ratio == pytest.approx(9 / 5, rel=0.03)


def test_a_final_for_another_goal_does_not_stand():
    simulation = Simulation(4, noisy([5, 9, 1, 7], 0.01))
    assert best(simulation.settle()) == 2
    assert best(simulation.settle(metrics=(Metric("time", "max"),))) == 1


def test_values_that_only_ever_get_worse_do_not_keep_it_going():
    simulation = Simulation(8, lambda x, k: 1.5**k)
    simulation.settle()
    assert len(simulation.runs) <= 8 + 12 + 5


@pytest.mark.parametrize("truth", [[0, -3, -5, 2], [4, 0, 6, 5]])
def test_values_of_any_sign_can_race(truth):
    draws = 0.3 * np.random.default_rng(0).normal(size=300)
    table = Simulation(4, lambda x, k: truth[x] + draws[k]).settle(budget=30)
    assert (best(table), table.ending) == (np.argmin(truth), "clear")


def test_repeats_outside_rounds_are_ranked_by_their_medians_and_use_up_the_allowance():
    simulation = Simulation(6, noisy(SIX, 0.05))
    for x in [0, 2, 3] * 4:
        simulation.run(Trial({"x": x}, purpose=Purpose.CONFIRM))
    history = group_runs(simulation.runs)
    table = standings(simulation.problem, history)
    assert list(table.ranking) == sorted(history, key=lambda one: one.value("time")) and not table.contest.final
    assert len(simulation.settle().contest.final) == 2 and len(simulation.runs) == 6 + 12 + 4


def tell_all(study, measure, done, most=None):
    for configuration in iter(study.ask, None):
        study.tell(configuration, measure(configuration["x"], len(done)))
        done.append(configuration["x"])
        if len(done) == most:
            break
    return done


def test_a_race_resumes_from_its_folder_and_everything_names_the_same_winner(tmp_path):
    measure = noisy(SIX, 0.05, seed=1)

    def study(name):
        return Study(space_of(6), "all", 30, metrics={"time": "min"}, repeatable=True, folder=tmp_path / name)

    whole, parts = tell_all(study("whole"), measure, []), []
    for most in (9, 13, 27, None):
        tell_all(study("parts"), measure, parts, most)
    assert parts == whole
    outcome, (shown,) = study("parts").outcome(), read_status(tmp_path / "parts").best
    facts, text = outcome_facts(outcome), " ".join(summary(outcome).split())
    assert facts["best"]["configuration"] == study("parts").best == shown.configuration
    runs = outcome.measurements
    final = runs[max(at for at, run in enumerate(runs) if run.purpose == "race") + 1 :]
    values = [run.metrics["time"] for run in final if run.configuration == shown.configuration]
    assert facts["best"]["measured"] == shown.measured == pytest.approx(np.median(values))
    assert facts["speedup"] == pytest.approx(facts["default"]["measured"] / facts["best"]["measured"])
    assert (facts["verdict"], facts["ending"], facts["final"]) == ("tie", "spent", True)
    assert f"the median of {len(values)} runs made after it was chosen" in text and "repeats is spent" in text
    assert ("so the speed-up is" in text) == (facts["speedup_interval"][0] > 1)


def test_repeats_that_are_told_together_stay_in_one_round():
    measure, study, runs = noisy([3, 2, 1], 0.02), Study(space_of(3), "all", repeatable=True), count()
    for configuration in iter(study.ask, None):
        study.tell(configuration, [measure(configuration["x"], next(runs)) for _ in range(3)])
    finding = study.outcome().finding
    assert (finding.best.runs, finding.default.runs) == (6, 6) and finding.speed_up.low < 3 < finding.speed_up.high


def test_each_input_has_its_own_final():
    space = Space.from_dict({"options": {"n": {"values": [1, 2], "role": "input"}, "x": [0, 1, 2]}})
    study, rng = Study(space, "all", repeatable=True), np.random.default_rng(0)
    for one in iter(study.ask, None):
        study.tell(one, one["n"] * (1 + abs(one["x"] - one["n"])) * math.exp(0.02 * rng.normal()))
    for finding in study.outcome().findings:
        size = finding.inputs["n"]
        assert finding.final and finding.best.configuration["x"] == size
        assert finding.speed_up.ratio == pytest.approx(1 + size, rel=0.08)
