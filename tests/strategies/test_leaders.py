import numpy as np
import pytest

from influence import Space, Study
from influence.core.metric import Metric
from influence.space.expr.expression import Expression
from influence.study.findings.leaders import standings
from influence.study.findings.race import next_repeat
from influence.trials import Result, Trial

SPACE = Space.from_dict({"options": {"x": {"min": 0, "max": 9}}})


def seen(x, *times, status="ok", estimated=False, **more):
    runs = (Trial({"x": x}, status, {"time": time} | more, estimated=estimated) for time in times)
    return Result({"x": x}, tuple(runs))


def settle(truth, noise, seed=0):
    """Measure every configuration, and then whatever is asked for again. Returns the study and the runs of each."""
    space = Space.from_dict({"options": {"x": list(range(len(truth)))}})
    study, rng, runs = Study(space, "all", repeatable=True), np.random.default_rng(seed), [0] * len(truth)
    for configuration in iter(study.ask, None):
        runs[configuration["x"]] += 1
        study.tell(configuration, truth[configuration["x"]] * np.exp(noise * rng.normal()))
    return study, runs


def test_a_clear_winner_costs_few_repeats():
    study, runs = settle([9, 5, 1, 7], 0.02)
    assert study.best == {"x": 2}
    assert runs == [3, 1, 3, 1]  # the default is repeated too, for the speed-up


def test_equal_values_without_noise_are_not_repeated_for_ever():
    assert settle([9, 1, 1, 1], 0)[1] == [3, 3, 1, 1]


def test_repeats_find_the_true_winner_more_often_than_one_run_does():
    truth = [2, 1.06, 1, 1.06, 1.06, 1.06]
    assert sum(settle(truth, 0.05, seed)[0].best == {"x": 2} for seed in range(20)) >= 14


def test_repeats_that_were_told_can_show_a_tie(pose):
    problem = pose(SPACE, repeatable=True)
    history = [seen(0, *[1.0, 1.2] * 5), seen(1, *[1.01, 1.21] * 5), seen(2, 5.0)]
    table = standings(problem, history)
    assert (table.verdict, [entry.configuration for entry in table.ties]) == ("tie", [{"x": 1}])


def test_a_leader_that_fails_when_it_is_repeated_is_not_asked_for_again(pose):
    problem = pose(SPACE, repeatable=True)
    assert next_repeat(problem, [seen(0, 1.0)]).purpose == "final"
    assert next_repeat(problem, [Result({"x": 0}, (*seen(0, 1.0).runs, Trial({"x": 0}, "failed")))]) is None


def test_the_interval_of_the_speed_up_covers_the_truth(pose):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        history = [seen(x, *(time * np.exp(0.1 * rng.normal(size=4)))) for x, time in ((0, 3), (1, 1))]
        gain = standings(pose(SPACE), history).speed_up({"x": 0})
        covered += gain.low <= 3 <= gain.high
    assert 186 <= covered < 200


def test_a_speed_up_is_above_one_when_maximising_too(pose):
    table = standings(pose(SPACE, metrics=(Metric("time", "max"),)), [seen(0, 2.0), seen(1, 8.0)])
    assert (table.verdict, table.speed_up({"x": 0}).ratio, table.speed_up({"x": 0}).low) == ("unrepeated", 4, None)


def test_only_full_runs_within_the_bounds_can_win(pose):
    problem = pose(SPACE, bounds=(Expression("memory < 10"),), repeatable=True)
    history = [
        seen(0, 1.0, memory=50),
        seen(1, 0.5, memory=1, status="stopped"),
        seen(2, 2.0, memory=1, estimated=True),
        seen(3, 3.0, memory=1),
        seen(4, 0.1),
    ]
    assert standings(problem, history).winner.configuration == {"x": 3}
    assert next_repeat(problem, history).configuration == {"x": 2}
    assert standings(problem, history[:2]).verdict == "none"


def test_the_front_is_measured_again(pose):
    problem = pose(SPACE, metrics=(Metric("time"), Metric("energy")), repeatable=True)
    history = [seen(0, 1.0, 1.0, 1.0, energy=9), seen(1, 3.0, energy=8), seen(2, 2.0, energy=4)]
    assert [entry.configuration["x"] for entry in standings(problem, history).front] == [0, 2]
    assert next_repeat(problem, history).configuration == {"x": 2}


def test_each_input_has_its_own_standings(pose, timed):
    space = Space.from_dict({"options": {"n": {"values": [1, 2], "default": 2, "role": "input"}, "x": [0, 1]}})
    times = {(2, 0): 30.0, (2, 1): 20.0, (1, 0): 1.0, (1, 1): 2.0}
    table = standings(pose(space), [timed({"n": n, "x": x}, t) for (n, x), t in times.items()])
    assert table.winner.value("time") == pytest.approx(20)
    assert [each.winner.configuration for each in table.by_input] == [{"n": 1, "x": 0}, {"n": 2, "x": 1}]
