"""The machine's part in each run. The loads are planted, so the true factors are known."""

from dataclasses import replace

import numpy as np
import pytest

from influence import Space
from influence.drift import DriftTracker, hidden_effects
from influence.drift.timeline import OVERLAP, POSITION, Timeline
from influence.trials import Trial, group_runs

SPACE = Space.from_dict({"options": {"a": {"min": 1, "max": 40}, "b": [False, True], "c": ["x", "y", "z"]}})


def cost(configuration):
    return (20 + configuration["a"]) * (2 if configuration["b"] else 1)


def wander(count, seed=0, size=0.25):
    """A load whose logarithm correlates at 0.9 from one run to the next."""
    rng, level, logs = np.random.default_rng(seed), 0.0, []
    for _ in range(count):
        logs.append(level := 0.9 * level + rng.normal(0, size * 0.19**0.5))
    return np.exp(np.array(logs) + rng.normal(0, 0.02, count))


def plan(count, seed=0):
    """Random configurations, with the first again at every third run."""
    some = SPACE.decode(SPACE.random(240, np.random.default_rng(seed)))
    return [some[0 if at % 3 == 2 else at % len(some)] for at in range(count)]


def trials(configurations, **metrics):
    return [
        Trial(one, "ok", {name: float(values[at]) for name, values in metrics.items()}, id=at + 1)
        for at, one in enumerate(configurations)
    ]


def timed(configurations, load):
    return trials(configurations, time=np.array(list(map(cost, configurations))) * load)


def errors(runs):
    return np.log([run.adjusted["time"] / cost(run.configuration) for run in DriftTracker().adjust(SPACE, runs)[0]])


@pytest.mark.parametrize("count", [90, 600])
def test_most_of_a_wandering_load_is_removed(count):
    load = wander(count)
    assert errors(timed(plan(count), load)).std() < 0.55 * np.log(load).std()


def test_the_stated_errors_are_about_right():
    load, runs = wander(120, 1), timed(plan(120), wander(120, 1))
    factors, stated = np.array([run.drift["time"] for run in DriftTracker().adjust(SPACE, runs)[0]]).T
    misses = np.log(factors / load)
    assert 0.6 < ((misses - misses.mean()) / stated).std() < 1.5


def test_a_rate_is_freed_too_and_a_size_is_left_alone():
    configurations, load = plan(90), wander(90)
    costs = np.array(list(map(cost, configurations)))
    runs = trials(configurations, time=costs * load, rate=1 / (costs * load), size=costs, gain=np.log(load))
    adjusted = DriftTracker().adjust(SPACE, runs)[0]
    assert [run.metrics for run in adjusted] == [run.metrics for run in runs]
    assert {tuple(run.drift) for run in adjusted} == {("time", "rate")}
    assert [run.adjusted["time"] * run.adjusted["rate"] for run in adjusted] == pytest.approx([1] * 90)


@pytest.mark.parametrize("noise", [0, 0.01, 0.2])
def test_the_progress_of_a_search_is_no_drift(noise):
    """Nothing in the options foretells these values: each configuration is simply faster than the one before."""
    configurations, rng = plan(90), np.random.default_rng(0)
    values = np.where(np.arange(90) % 3 == 2, 100, np.geomspace(100, 5, 90)) * np.exp(rng.normal(0, noise, 90))
    assert DriftTracker().adjust(SPACE, trials(configurations, time=values)) is None


def test_repeats_in_a_row_show_no_drift():
    configurations = [one for one in plan(60)[::3] for _ in range(4)]
    assert DriftTracker().adjust(SPACE, timed(configurations, wander(80))) is None


def test_one_disturbed_reference_does_not_move_its_neighbours():
    load = wander(90)
    calm = errors(timed(plan(90), load))
    load[44] *= 20
    assert np.abs(np.delete(errors(timed(plan(90), load)) - calm, 44))[40:48].max() < 0.25


def test_a_slow_node_is_an_effect():
    rng = np.random.default_rng(0)
    slow = rng.random(90) < 0.5
    runs = timed(plan(90), np.where(slow, 1.5, 1) * np.exp(rng.normal(0, 0.02, 90)))
    assert errors([replace(run, extra={"node": f"n{on}"}) for run, on in zip(runs, slow, strict=True)]).std() < 0.04


def test_other_jobs_beside_a_run_are_an_effect():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 4, 60)
    beside, batch = np.repeat(sizes - 1, sizes), np.repeat(np.arange(60), sizes)
    runs = timed(plan(len(batch)), 1.3**beside * np.exp(rng.normal(0, 0.02, len(batch))))
    runs = [replace(run, started=2.0 * at + run.id / 1e4, seconds=1.0) for run, at in zip(runs, batch, strict=True)]
    assert Timeline(runs).points[:, OVERLAP].tolist() == beside.tolist()
    assert errors(runs).std() < 0.04


def test_a_pause_between_sessions_breaks_the_drift():
    runs = [replace(run, started=run.id + 3600.0 * (run.id > 45), seconds=0.9) for run in timed(plan(90), np.ones(90))]
    assert np.flatnonzero(np.diff(Timeline(runs).points[:, POSITION]) > 1).tolist() == [44]


def test_a_run_that_was_cut_short_is_adjusted_like_its_neighbours():
    runs = timed(plan(90), np.repeat([1.0, 2.0], 45) * wander(90, size=0))
    runs[70] = replace(runs[70], status="stopped")
    assert DriftTracker().adjust(SPACE, runs)[0][70].drift["time"].factor == pytest.approx(2**0.5, rel=0.1)


@pytest.mark.parametrize("count", [70, 330])
def test_the_factors_depend_on_the_runs_alone(count):
    runs, tracker = timed(plan(count), wander(count)), DriftTracker()
    for known in range(count - 6, count):
        tracker.adjust(SPACE, runs[:known])
    assert tracker.adjust(SPACE, runs) == DriftTracker().adjust(SPACE, runs)


def test_a_load_alone_is_no_effect_and_the_bound_on_one_is_honest():
    configurations, load = plan(90), wander(90)
    high = np.array([one["b"] for one in configurations])

    def hidden(effect):
        return hidden_effects(SPACE, group_runs(trials(configurations, time=load * (1 + effect * high))), "time", 0.25)

    assert hidden(0).keys() == {"a", "b", "c"}
    assert 0.02 < hidden(0)["b"] < hidden(0.03)["b"] + 0.03 < 0.2
    assert hidden(0.03)["b"] > 0.03
    assert hidden(0.3) is None


def test_one_special_configuration_matters():
    configurations = plan(90)
    configurations[70::4] = [configurations[1]] * 5
    values = wander(90) * [0.5 if one == configurations[1] else 1 for one in configurations]
    assert hidden_effects(SPACE, group_runs(trials(configurations, time=values)), "time", 0.25) is None


def test_a_faint_effect_in_a_long_study_matters():
    rng = np.random.default_rng(0)
    configurations = [one for _ in range(8) for one in rng.permutation(SPACE.decode(SPACE.listing(240)))]
    values = np.exp(rng.normal(0, 0.1, 1920)) * [1.025 if one["b"] else 1 for one in configurations]
    assert hidden_effects(SPACE, group_runs(trials(configurations, time=values)), "time", 0.1) is None
