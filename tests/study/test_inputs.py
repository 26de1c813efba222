"""One winner across inputs, and a target, against brute force."""

import json
import math
import random
import statistics
from itertools import islice, product

import numpy as np
import pytest

from influence import InfluenceError, Space, Stopped, Study
from influence.core import Metric
from influence.report import summary
from influence.search import HistoryReader, InputModel, Problem
from influence.search.inputs.aggregate import Aggregate
from influence.study import Choices, read_record, write_record
from influence.trials import Trial, group_runs

# By the geometric mean a wins, by the total b, and by the worst c.
TIMES = {"d": (30, 30, 30), "a": (1, 1, 40), "b": (2, 3, 20), "c": (15, 15, 15)}
GRID = {"x": range(8), "y": range(8)}


def space_of(options, inputs, **more):
    return Space.from_dict({"options": options | {"n": {"values": list(inputs), "role": "input"}}} | more)


MODES = space_of({"mode": list(TIMES)}, range(3))


def drive(study, function):
    asked = []
    for configuration in iter(study.ask, None):
        study.tell(configuration, function(configuration))
        asked.append(configuration)
    return asked


def bowl(c, x=5, y=2):
    return 1 + 0.2 * (c["x"] - x) ** 2 + 0.1 * (c["y"] - y) ** 2


@pytest.mark.parametrize(
    ("across", "goal", "winner"),
    [
        ("geomean", "min", "a"),
        ("total", "min", "b"),
        ("worst", "min", "c"),
        ("geomean", "max", "a"),
        ("total", "max", "a"),
        ("worst", "max", "c"),
    ],
)
def test_each_way_to_combine_has_its_own_winner(across, goal, winner):
    study = Study(MODES, "all", metrics={"value": goal}, across=across)
    drive(study, lambda c: TIMES[c["mode"]][c["n"]] ** (1 if goal == "min" else -1))
    assert study.best == {"mode": winner}
    assert study.best_for({"n": 2}) == {"mode": "c", "n": 2}


def test_the_command_gives_the_winner_and_its_losses(cli, tmp_path, no_pictures):
    rows = "".join(f"{mode},w{n},{time}\n" for mode, times in TIMES.items() for n, time in enumerate(times))
    (tmp_path / "t.csv").write_text("mode,workload,time\n" + rows)
    options = f'mode = {json.dumps(list(TIMES))}\nworkload = {{ values = ["w0", "w1", "w2"], role = "input" }}'
    (study := tmp_path / "s.toml").write_text(f'[options]\n{options}\n[run]\ntable = "t.csv"\n[tune]\nacross = "total"')
    facts = cli("tune", study, "--json").json
    assert (facts["best"]["configuration"], facts["best"]["measured"]) == ({"mode": "b"}, 25)
    assert facts["speedup"] == pytest.approx(90 / 25) and len(facts["by_input"]) == 3
    assert [loss["ratio"] for loss in facts["losses"]] == pytest.approx([2, 3, 20 / 15])
    # A flag wins over the file, and the runs serve the new aim.
    facts = cli("tune", study, "--target", "workload=w2", "--json").json
    assert facts["best"]["configuration"] == {"mode": "c", "workload": "w2"}
    assert (facts["across"], facts["target"], facts["runs"]) == ("each", {"workload": "w2"}, 12)


@pytest.mark.parametrize("aim", [("--across", "geomean"), ("--target", "n=100")])
def test_a_time_limit_leaves_room_for_the_dear_input(cli, tmp_path, no_pictures, aim):
    rows = [f"{x},{y},{n},{n * bowl({'x': x, 'y': y})}" for x, y, n in product(*GRID.values(), [1, 2, 100])]
    (tmp_path / "t.csv").write_text("\n".join(["x,y,n,time", *rows]))
    options = 'x = { min = 0, max = 7 }\ny = { min = 0, max = 7 }\nn = { values = [1, 2, 100], role = "input" }'
    text = f'[options]\n{options}\n[run]\ntable = "t.csv"\n[metrics]\ntime = {{ unit = "s", goal = "min" }}'
    (study := tmp_path / "s.toml").write_text(text)
    facts = cli("tune", study, *aim, "--time", "1500s", "--budget", 18, "--json").json
    assert facts["speedup"] > 4


def test_only_leaders_are_run_on_every_input_and_a_resumed_study_goes_on_alike():
    def time(c):
        return 10.0 ** c["n"] * bowl(c, x=4 + c["n"] % 3)

    space = space_of(GRID, range(5))
    asked = drive(study := Study(space, budget=36, across="geomean"), time)
    assert len(asked) == 36 and len({(c["x"], c["y"]) for c in asked}) > 2 * 36 / 5
    assert all(study.best | {"n": n} in asked for n in range(5))

    def overall(c):
        return statistics.geometric_mean(time(c | {"n": n}) for n in range(5))

    assert overall(study.best) <= 1.1 * min(overall({"x": x, "y": y}) for x, y in product(*GRID.values()))
    for stop in (12, 30):
        resumed = Study(space, budget=36, across="geomean")
        for configuration in asked[:stop]:
            resumed.tell(configuration, time(configuration))
        assert resumed.ask() == asked[stop]


def test_the_winner_is_valid_succeeds_and_keeps_the_bounds_everywhere():
    space = space_of({"x": range(8)}, [1, 2, 3], constraints={"fits": "n == 2 implies x < 7"})
    study = Study(space, budget=22, across="total", bounds="memory < 15")
    drive(study, lambda c: None if (c["x"], c["n"]) == (4, 1) else {"value": 9 - c["x"], "memory": c["x"] * c["n"]})
    assert study.best == {"x": 3}


def test_an_option_that_only_some_inputs_have_is_part_of_the_winner():
    space = space_of({"x": [0, 1], "block": {"values": [1, 2], "when": "n > 1"}}, [1, 2])
    study = Study(space, budget=6, across="total", repeatable=True)
    drive(study, lambda c: 9 - c["x"] - (c["block"] or 0))
    assert study.best == {"x": 1, "block": 2}


def test_an_input_on_which_all_runs_fail_is_left_out_in_plain_words():
    study = Study(MODES, across="total", budget=12)
    drive(study, lambda c: None if c["n"] == 2 else TIMES[c["mode"]][c["n"]])
    text = " ".join(summary(study.outcome()).split())
    assert study.best == {"mode": "a"} and "across 2 inputs measured 2 in total (one run on each)" in text
    assert "No run succeeded with n=2" in text and "On each input it is also the best known." in text


def test_a_leader_that_was_cut_short_on_one_input_is_run_there_in_full():
    study = Study(MODES, across="total", budget=12)
    for mode, n in product(TIMES, range(3)):
        if (mode, n) != ("b", 1):
            study.tell({"mode": mode, "n": n}, TIMES[mode][n])
    study._loop.tell(Trial({"mode": "b", "n": 1}, "stopped", {"value": 2.0}, bound=2.0))
    assert study.best == {"mode": "a"}
    assert drive(study, lambda c: 3) == [{"mode": "b", "n": 1}] and study.best == {"mode": "b"}


def test_with_noise_the_value_comes_from_whole_passes_after_the_choice():
    rng = random.Random(0)
    study = Study(MODES, across="total", budget=12, repeatable=True)
    drive(study, lambda c: TIMES[c["mode"]][c["n"]] * math.exp(rng.gauss(0, 0.02)))
    outcome = study.outcome()
    final = [run for run in outcome.measurements if run.purpose == "final" and run.configuration["mode"] == "b"]
    totals = np.reshape([run.adjusted["value"] for run in final], (-1, 3)).sum(axis=1)
    finding = outcome.finding
    assert finding.best.measured["value"] == pytest.approx(np.median(totals)) and finding.best.runs == len(totals) > 1
    assert finding.paired and finding.speed_up.low < 90 / 25 < finding.speed_up.high
    text = " ".join(summary(outcome).split())
    assert f"It loses most with n = 1, where it is {finding.losses[1].ratio:.2f}x worse than the best known" in text
    assert finding.losses[1].ratio == pytest.approx(3, rel=0.1)


def test_many_inputs_on_a_small_budget_still_confirm_a_winner():
    study = Study(space_of(GRID, range(1, 41)), budget=56, across="geomean")
    asked = drive(study, lambda c: c["n"] * bowl(c))
    assert len(asked) == 56 and all(study.best | {"n": n} in asked for n in range(1, 41))
    assert bowl(study.best) < bowl({"x": 0, "y": 0}) / 2


@pytest.mark.parametrize("aim", [{"across": "worst"}, {"target": {"n": 3}}])
def test_runs_may_be_asked_for_four_at_a_time(aim):
    study, asked = Study(space_of(GRID, [1, 2, 3]), budget=20, **aim), []
    assert study.best is None
    while batch := list(islice(iter(study.ask, None), 4)):
        for configuration in batch:
            study.tell(configuration, configuration["n"] ** 3 * bowl(configuration))
        asked += batch
    assert len(asked) == 20 and study.best | {"n": 3} in asked and bowl(study.best) < 2


def test_values_that_have_no_geometric_mean():
    study = Study(MODES, "all", across="geomean")
    drive(study, lambda c: TIMES[c["mode"]][c["n"]] - 5)
    assert study.best == {"mode": "b"} and "no-geomean" in [notice.kind for notice in study.outcome().notices]


@pytest.mark.parametrize("misleading", [False, True])
def test_a_target_takes_few_runs_even_if_the_small_problem_misleads(misleading):
    def time(c):
        return 100 * bowl(c) if c["n"] == 100 else bowl(c, *((1, 6) if misleading else (5, 2)))

    study, asked = Study(space_of(GRID, [1, 100]), budget=40, target={"n": 100}), []
    while {"x": 5, "y": 2, "n": 100} not in asked:
        asked.append(configuration := study.ask())
        study.tell(configuration, time(configuration), seconds=time(configuration))
    assert asked[0] == {"x": 0, "y": 0, "n": 1} and study.best == asked[-1] == study.best_for({})
    alone = drive(Study(Space.from_dict({"options": GRID}), budget=15), bowl).index({"x": 5, "y": 2}) + 1
    assert sum(c["n"] == 100 for c in asked) <= alone * (2 if misleading else 1 / 3)


def test_a_slow_default_is_run_once_at_the_target_and_late():
    rng = random.Random(0)

    def time(c):
        value = c["n"] * bowl(c) * math.exp(rng.gauss(0, 0.02))
        return Stopped() if value > (study.limit(c) or math.inf) else value

    study = Study(space_of(GRID, [1, 100]), budget=16, target={"n": 100}, repeatable=True)
    asked, default = drive(study, time), {"x": 0, "y": 0, "n": 100}
    assert asked.count(default) == 1 and len({tuple(c.values()) for c in asked[: asked.index(default)]}) >= 12
    finding, text = study.outcome().finding, " ".join(summary(study.outcome()).split())
    assert finding.final and "same rounds" not in text and "The way to the target" in text
    assert finding.speed_up.ratio == pytest.approx(finding.default.measured["value"] / finding.best.measured["value"])


def test_other_strategies_and_a_target_that_is_the_smallest_begin_at_the_target():
    space = space_of(GRID, [1, 100])
    assert {c["n"] for c in drive(Study(space, "random", budget=5, target={"n": 100}), bowl)} == {100}
    asked = drive(Study(space, budget=12, target={"n": 1}), lambda c: c["n"] * bowl(c))
    assert sum(c["n"] == 100 for c in asked) == 1


def fitted(function, count=45):
    space = space_of(GRID, ["a", "b", "c"])
    problem, rows = Problem(space, (Metric("value"),)), space.random(count, np.random.default_rng(0))
    runs = [Trial(c, "ok", {"value": function(c)}) for c in space.decode(rows)]
    return space, InputModel(problem).fit(HistoryReader(problem).read(group_runs(runs)), problem.metrics[0])


def test_the_model_learns_which_inputs_agree():
    space, surrogate = fitted(lambda c: {"a": bowl(c), "b": 5000 * bowl(c), "c": 9 * bowl(c, 1, 6)}[c["n"]])
    points = surrogate.points(space.encode({"x": 0, "y": 0, "n": n} for n in "abc"))
    among = surrogate.model.agreement(surrogate.process.theta, points, points)
    correlation = among / np.sqrt(np.outer(among.diagonal(), among.diagonal()))
    assert correlation[0, 1] > 0.8 and correlation[0, 2] < 0.6
    assert np.exp(surrogate.costs(space.encode([{"x": 5, "y": 2, "n": "b"}]))[0]) == pytest.approx(5000, rel=0.2)


def test_the_gap_over_all_inputs_is_that_of_the_joint_posterior():
    space, surrogate = fitted(lambda c: bowl(c, x=ord(c["n"]) - 94), 12)
    rows = space.encode({"x": x, "y": y, "n": n} for x, y in [(7, 7), (2, 3)] for n in "abc")
    process, weights, points = surrogate.process, np.repeat([1, -1], 3) / 3, surrogate.points(rows)
    known = process.whiten(process.covariance.kernel(process.theta, process.points, points))
    joint = (process.covariance.kernel(process.theta, points, points) - known.T @ known) * process.y.var()
    aggregate = Aggregate(surrogate, rows[:3], "geomean")
    mean, std = aggregate.gaps(rows[:1], rows[3])
    assert (mean[0], std[0]) == pytest.approx((weights @ process.predict(rows), np.sqrt(weights @ joint @ weights)))
    told = np.abs(joint @ weights) / np.sqrt(joint.diagonal() + process.noise_std(rows) ** 2)
    assert aggregate.told(rows[0], rows[3], rows) == pytest.approx(told, rel=1e-4)


@pytest.mark.parametrize(
    ("space", "arguments", "message"),
    [
        (MODES, {"across": "mean"}, "unknown across"),
        (MODES, {"across": "total", "target": {"n": 1}}, "different winners"),
        (MODES, {"across": "total", "budget": 3}, "a budget of 3 cannot"),
        (MODES, {"across": "total", "metrics": {"a": "min", "b": "min"}}, "tunes one metric"),
        (MODES, {"target": {"mode": "a"}}, "not an input"),
        (MODES, {"target": {"n": 7}}, "7"),
        (MODES, {"target": "n=1"}, "target cannot be"),
        (Space.from_dict({"options": GRID}), {"across": "total"}, "has no inputs"),
        (space_of({"x": [1, 2]}, [1, 2], constraints={"c": "x == n"}), {"across": "total"}, "valid for every setting"),
    ],
)
def test_an_aim_that_cannot_be_met_is_refused(space, arguments, message):
    with pytest.raises(InfluenceError, match=message):
        Study(space, **arguments)


def test_a_folder_keeps_its_aim_and_an_older_one_has_none(tmp_path):
    drive(Study(MODES, "all", folder=tmp_path / "out", across="worst"), lambda c: TIMES[c["mode"]][c["n"]])
    assert Study(MODES, folder=tmp_path / "out").best == {"mode": "c"}
    write_record(tmp_path, Choices(across="total"), [])
    stored = json.loads((tmp_path / "tune.json").read_text())
    (tmp_path / "tune.json").write_text(json.dumps({k: v for k, v in stored.items() if k not in ("across", "target")}))
    assert read_record(tmp_path)[0] == Choices()
