"""Cut-offs, costs and the clock. Most times are replayed or made up, so that a busy machine changes nothing."""

import math
import random
import re
import time
from contextlib import nullcontext
from datetime import timedelta
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, truncnorm

from influence import InfluenceError, Space, Stopped, Study, load_model
from influence.core import Metric, duration_text, read_duration
from influence.formats import read_study
from influence.gp import RBF, CensoredProcess, Covariance, Hyperprior, Variance
from influence.measure import JournalWriter, describe_study, read_settings
from influence.model import fit_model
from influence.report.sections import spending
from influence.search import Problem
from influence.study import Choices, Clock, Loop, Setup, choose, pose, search_for, tune
from influence.trials import Purpose, Trial

LINE = Space.from_dict({"options": {"n": {"min": 0, "max": 99}}})
GRID = Space.from_dict({"options": {name: [0, 1, 2, 3] for name in "abc"}})
REPLAY = "[run]\ntable = 'runs.csv'\n[metrics]\ntime = { unit = 's' }"
PRINTED = {"time": {"pattern": "(.*)"}}


def seconds_of(c):
    """From 1 to about 150, and 7 for the default."""
    return math.exp(abs(c["a"] - 1) + 0.5 * abs(c["b"] - 2) + 0.2 * c["c"] ** 2)


class Bench:
    """A loop whose runs the test makes up."""

    def __init__(self, metrics=None, *, tuning=True, space=LINE, **run):
        settings, writer = read_settings({"command": "true", **run}, metrics or {}, space, "."), JournalWriter(None)
        writer.describe(describe_study(space, settings, None))
        problem = Problem(space, settings.objectives, budget=60, repeatable=True)
        self.loop, self.count = Loop(writer, settings, problem=problem if tuning else None), 0

    def start(self, purpose=Purpose.SEARCH, **configuration):
        self.count += 1
        return self.loop.start(Trial({"n": self.count} | configuration, purpose=purpose))

    def run(self, value, seconds=None, purpose=Purpose.SEARCH, **configuration):
        trial, seconds = self.start(purpose, **configuration), seconds or value
        names = [metric.name for metric in self.loop.settings.objectives]
        if 0 < trial.seconds < seconds:
            self.loop.tell(trial.cut_short(names[0]))
            return "stopped"
        metrics = dict.fromkeys(names, value)
        self.loop.tell(Trial(trial.configuration, "ok", metrics, purpose, id=trial.id, seconds=seconds))
        return "ok"


@pytest.mark.parametrize(
    ("how", "cut"),
    [
        ({}, True),
        ({"metrics": PRINTED}, True),
        ({"cutoff": False}, False),
        ({"tuning": False}, False),
        ({"tuning": False, "cutoff": 3}, True),
        ({"metrics": {"time": {"goal": "max"}}}, False),
        ({"metrics": {"time": {"goal": "min"}, "peak_memory": {"goal": "min"}}}, False),
        ({"metrics": {"cpu_time": {}}}, False),
        ({"metrics": {"size": {"pattern": "(.*)"}}}, False),
    ],
)
def test_only_a_search_for_the_least_time_cuts_by_default(how, cut):
    bench = Bench(**how)
    for value in (10, 9, 8, 11):
        bench.run(value)
    assert (bench.run(500) == "stopped") == cut
    assert bench.run(500, purpose=Purpose.CHECK) == "ok"


@pytest.mark.parametrize(
    "duration",
    [lambda t: 3 + t, lambda t: 0.1 + 200 * t, lambda t: 0.1 + t / 16],
    ids=["a part", "one step", "a sum over threads"],
)
def test_a_printed_time_is_held_against_the_durations_and_its_bound_is_true(duration):
    bench, rng, values = Bench(PRINTED), random.Random(0), {}
    for n in range(1, 40):
        values[n] = 10 * math.exp(rng.uniform(0, 4))
        bench.run(values[n], duration(values[n]) + rng.uniform(0, 0.05))
    stopped = [run for run in bench.loop.journal.measurements if run.status == "stopped"]
    assert len(stopped) > 15
    assert all(min(values.values()) < run.metrics["time"] <= values[run.configuration["n"]] for run in stopped)


def test_a_printed_time_that_does_not_explain_the_durations_cuts_nothing():
    bench = Bench(PRINTED)
    for solve, setup in ((5, 1), (4, 9), (6, 3), (3, 20), (7, 2)):
        bench.run(solve, setup + solve)
    assert bench.run(1, 200) == "ok"


def test_each_input_has_its_own_yardstick():
    space = Space.from_dict({"options": {"n": {"min": 0, "max": 99}, "size": {"values": [1, 2], "role": "input"}}})
    bench = Bench(space=space)
    assert [bench.run(value, size=size) for value, size in ((1, 1), (900, 2), (950, 2), (900, 1))] == [
        *["ok"] * 3,
        "stopped",
    ]


def test_noise_widens_the_limit_and_brings_back_a_run_that_may_have_been_unlucky():
    quiet, noisy = Bench(), Bench()
    for bench, repeats in ((quiet, (10.1, 9.9, 10.0)), (noisy, (30.0, 6.0, 22.0))):
        bench.run(10)
        assert bench.run(25) == "stopped"
        for value in repeats:
            bench.run(value, purpose=Purpose.REFERENCE, n=1)
    assert quiet.loop.ask(None) is None and quiet.start().seconds < 20
    again = noisy.loop.ask(None)
    assert again.configuration == {"n": 2} and again.seconds > 60


def test_most_runs_for_the_formula_finish_however_slow_the_space():
    bench, rng = Bench(), random.Random(0)
    for _ in range(24):
        bench.run(1)
    ended = [bench.run(rng.uniform(30, 100), purpose=Purpose.REFINE) for _ in range(18)]
    assert ended.count("ok") >= 14 and bench.run(1e5, purpose=Purpose.REFINE) == "stopped"
    assert bench.run(30) == "stopped"


def run_file(folder, text, jobs=1, **flags):
    """The runs of `influence tune`, without its models."""
    (folder / "study.toml").write_text(text)
    study = read_study(folder / "study.toml")
    setup, choices = Setup.of_file(study, folder / "out", jobs=jobs, notify=print), choose(study, folder / "out", flags)
    problem = pose(setup, choices)
    with setup.execute(problem, clock=Clock(choices.time)) as execution:
        execution.loop.clock.start()

        def search():
            return search_for(execution.loop, problem, choices.strategy, choices)

        tune(execution, search, lambda *_, **__: nullcontext(lambda *_: None), trusted=True)
    return execution.loop.journal.measurements


def write_table(folder, header="time", scale=1.0):
    rows = [dict(zip("abc", row, strict=True)) for row in product(range(4), repeat=3)]
    lines = [",".join(map(str, (*row.values(), scale * seconds_of(row)))) for row in rows]
    (folder / "runs.csv").write_text("\n".join([f"a,b,c,{header}", *lines]))


@pytest.mark.parametrize(
    ("header", "metrics", "cut"),
    [("time", "[metrics]\ntime = { unit = 'ms' }", True), ("time (ms)", "", True), ("time", "", False)],
)
def test_a_table_with_a_unit_of_time_is_cut_off_like_a_program(tmp_path, header, metrics, cut):
    write_table(tmp_path, header)
    runs = run_file(tmp_path, f"[run]\ntable = 'runs.csv'\n{metrics}", budget=2 + 3 * cut)
    stopped = [run for run in runs if run.status == "stopped"]
    assert bool(stopped) == cut and runs[0].status == "ok"
    assert all(run.metrics[header] == run.bound < seconds_of(run.configuration) for run in stopped)
    assert [run.seconds for run in runs] == pytest.approx([run.metrics[header] / 1000 * cut for run in runs])


def test_a_run_beside_the_default_is_cut_once_that_has_finished(tmp_path):
    runs = run_file(tmp_path, "[options]\nwait = [0, 600]\n[run]\ncommand = 'sleep {wait}'", jobs=2)
    (slow,) = (run for run in runs if run.configuration["wait"])
    assert slow.status == "stopped" and 0.25 <= slow.metrics["time"] <= slow.seconds < 60


def replayed(study, limits):
    paid = 0.0
    for configuration in iter(study.ask, None):
        limit, value = study.limit(configuration) if limits else None, seconds_of(configuration)
        cut = limit is not None and value > limit
        paid += limit if cut else value
        study.tell(configuration, Stopped() if cut else value, seconds=limit if cut else value)
    return paid


def test_in_python_the_same_winner_is_found_in_less_time():
    cut, whole = Study(GRID, budget=14), Study(GRID, budget=14)
    assert replayed(cut, True) < replayed(whole, False)
    assert cut.best == whole.best == {"a": 1, "b": 2, "c": 0}
    assert set(cut.measurements.status) == {"ok", "stopped"}


def test_a_function_may_raise_stopped_but_not_without_a_limit():
    study = Study(Space.from_dict({"options": {"n": [1, 50]}}))

    def run(configuration):
        if (limit := study.limit(configuration)) and configuration["n"] > limit:
            raise Stopped
        return configuration["n"]

    study.optimize(run, repeatable=False, progress=False)
    assert list(study.measurements.status) == ["ok", "stopped"]
    for told, cause in ((Stopped(), "had no limit"), (Stopped(math.nan), "cannot be stopped")):
        with pytest.raises(InfluenceError, match=cause):
            study.tell({"n": 1}, told)


def test_a_censored_target_moves_the_posterior_as_bayes_rule_says():
    prior = Hyperprior()
    kernel, noise = RBF(prior.log_normal(1.0, 1.0), Variance()), Variance(prior.log_normal(0.05, 1.0))
    x, y = np.array([[0.0], [0.5], [1.2], [0.9]]), np.array([0.0, 1.0, 0.5, 1.4])
    censored = CensoredProcess(Covariance(lambda rows: rows, kernel, noise, prior), x, y, np.arange(4) == 3)
    mean, std = (one[3] for one in censored.process.leave_one_out())
    hidden = censored.hidden
    exact = truncnorm((1.4 - hidden.location[0]) / hidden.scale[0], np.inf, hidden.location[0], hidden.scale[0])
    assert hidden.moments[0][0] == pytest.approx(exact.mean())
    assert hidden.quantile(np.array([0.3]))[0] == pytest.approx(exact.ppf(0.3))
    # The stand-in value and its weight give the latent value the posterior mean that the bound does.
    scatter = censored.process.noise_std(x[3:])[0]
    grid, latent = np.linspace(-5, 5, 4001), np.sqrt(std**2 - scatter**2 / censored.process.weights[3])
    density = norm.pdf(grid, mean, latent) * norm.sf(1.4, grid, scatter)
    assert censored.process.predict(x[3:])[0] == pytest.approx(grid @ density / density.sum(), abs=0.02)


def test_the_formula_learns_from_bounds_and_takes_none_for_a_value(tmp_path):
    space = Space.from_dict({"options": {"n": list(range(1, 9)), "method": ["quick", "fair", "slow"]}})
    matrix, rng = space.listing(24), np.random.default_rng(0)
    slow = matrix[:, 1] == 2
    truth = matrix[:, 0] * np.array([1, 1.5, 20])[matrix[:, 1].astype(int)] * np.exp(rng.normal(0, 0.03, 24))
    cut = truth > 25  # of the slow method, only the smallest run finishes
    status = np.where(cut, "stopped", "ok")
    model = fit_model(space, matrix, np.minimum(truth, 25)[:, None], Metric("time"), status=status)
    assert (model.rows_, model.stopped_) == (24 - cut.sum(), cut.sum()) and model.training_.y.max() < 25
    assert np.median(np.abs(model.predict_codes(matrix[slow]) / truth[slow] - 1)) < 0.3
    assert f"the lower bounds of {cut.sum()} more" in str(model)
    model.save(tmp_path / "model.json")
    assert str(load_model(tmp_path / "model.json")) == str(model)


def test_the_search_prefers_a_build_that_exists():
    def builds(seconds):
        bench = Bench(space=GRID)
        problem = Problem(GRID, bench.loop.settings.objectives, build_options=("a", "b"))
        search, made = search_for(bench.loop, problem, "auto", Choices()), set()
        for _ in range(10):
            trial = bench.loop.ask(search.propose)
            key, value = (trial.configuration["a"], trial.configuration["b"]), 1 + seconds_of(trial.configuration) / 99
            built = seconds * (key not in made)
            bench.loop.tell(
                Trial(
                    trial.configuration,
                    "ok",
                    {"time": value},
                    trial.purpose,
                    id=trial.id,
                    seconds=value,
                    build_seconds=built,
                )
            )
            made.add(key)
        return len(made)

    assert builds(3000.0) <= builds(0.0) - 2


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("2h", 7200),
        ("1h30m", 5400),
        ("1.5 H", 5400),
        ("90 min", 5400),
        ("45", 45),
        ("500ms", 0.5),
        (30, 30),
        ("02:00:05", 7205),
        ("1-12:00:00", 129600),
        ("2 days", 172800),
        (timedelta(minutes=2), 120),
    ],
)
def test_a_length_of_time_is_read_as_people_write_it(text, seconds):
    assert read_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-1h", "2:00", "2h30", "1h1h", "2 months", "nan", "9999d", True, math.inf])
def test_any_other_is_refused(text):
    with pytest.raises(InfluenceError, match="time cannot be"):
        read_duration(text)


@given(st.floats(1e-3, 3e6))
def test_a_printed_length_reads_back(seconds):
    assert read_duration(duration_text(seconds)) == pytest.approx(seconds, rel=0.05)


@pytest.mark.parametrize("jobs", [1, 3])
def test_the_rows_of_a_table_count_against_the_time_in_all(tmp_path, jobs):
    write_table(tmp_path)
    first = list(run_file(tmp_path, REPLAY, jobs, time=100.0, strategy="random"))
    assert 80 < sum(run.seconds for run in first) <= 100 + 1e-6
    more = run_file(tmp_path, REPLAY, jobs, time=160.0, strategy="random")
    assert more[: len(first)] == first and 130 < sum(run.seconds for run in more) <= 160 + 1e-6


def test_the_command_gives_the_machine_time_and_when_it_is_repaid(cli, tmp_path, no_pictures):
    write_table(tmp_path)
    (study := tmp_path / "study.toml").write_text(REPLAY + "\n[tune]\ntime = '90s'")
    call = cli("tune", study, "--json")
    facts, runs = call.json, pd.read_csv(tmp_path / "study.influence" / "measurements.csv")
    assert facts["machine_seconds"] == pytest.approx(runs.time.sum()) and runs.time.sum() <= 90 + 1e-6
    assert facts["repaid_after"] == math.ceil(
        runs.time.sum() / (runs.time[0] - runs.query("status == 'ok'").time.min())
    )
    assert facts["stopped"] > 0 == facts["failed"] and re.search(r"\d s used, [\d.]+ m?s left", call.err)
    study.write_text("[run]\ntable = 'runs.csv'")
    assert "does not say how long its runs take" in cli("tune", study, "--time", "1h").err


@pytest.mark.parametrize("step", ["command = 'sleep 600'", "command = 'true'\nbuild = 'sleep 600'"])
def test_a_run_or_a_build_that_outlasts_the_time_is_ended_and_is_no_failure(tmp_path, step):
    with pytest.raises(InfluenceError, match="no run finished in a time of 1 s"):
        run_file(tmp_path, f"[options]\nn = [1, 2, 3]\n[run]\n{step}", time=1.0)
    assert set(pd.read_csv(tmp_path / "out" / "measurements.csv").status) <= {"stopped"}


@pytest.fixture
def passing(monkeypatch):
    """Time passes only when the test says so."""
    now = [1e9]
    for name in ("time", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: now[0])
    monkeypatch.setattr("influence.api.study.now", lambda: now[0])

    def wait(seconds):
        now[0] += seconds
        return now[0] - 1e9

    return wait


def test_the_check_and_the_final_are_inside_the_time(passing):
    study, rng = Study(GRID, time="3min", metrics={"time": "min"}), random.Random(0)

    def run(configuration):
        seconds, limit = (
            seconds_of(configuration) * math.exp(rng.gauss(0, 0.02)),
            study.limit(configuration) or math.inf,
        )
        passing(min(seconds, limit))
        return Stopped() if seconds > limit else seconds

    study.optimize(run, progress=False)
    outcome = study.outcome()
    assert 120 < passing(0) <= 180 and outcome.finding.final and outcome.finding.speed_up.low > 1
    assert Purpose.CHECK in {run.purpose for run in outcome.measurements}
    saved = seconds_of(GRID.default) - seconds_of(study.best)
    (paragraph,) = spending.blocks(outcome)
    assert spending.repaid_after(outcome) == pytest.approx(passing(0) / saved, rel=0.1)
    assert duration_text(passing(0)) in paragraph.text


def test_a_resumed_study_has_what_was_left_and_a_pause_costs_nothing(passing, tmp_path):
    def run(study, most):
        for _, configuration in zip(range(most), iter(study.ask, None), strict=False):
            passing(10)
            study.tell(configuration, seconds_of(configuration))
        return len(study.measurements)

    assert run(Study(GRID, "random", time=100, folder=tmp_path), 4) == 4
    passing(1e5)
    assert run(Study(GRID, "random", folder=tmp_path), 99) in (9, 10)
    assert run(Study(GRID, "random", budget=12, folder=tmp_path), 99) == 12


def test_nothing_is_repaid_by_a_metric_that_shortens_no_run(passing):
    study = Study(GRID, "random", 6, metrics={"time": "min"})
    study.optimize(lambda c: (passing(5), 1 / seconds_of(c))[1], progress=False)
    assert study.outcome().finding.speed_up.ratio > 2 and spending.repaid_after(study.outcome()) is None
