"""What was measured beats what is predicted, and a failure is never the answer."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, InfluenceRegressor, InfluenceWarning, Space, Study, load_model

SPACE = "[options]\nthreads = { min = 1, max = 64 }\ntile = [16, 32, 64]\nfuse = [false, true]\nlog = [false, true]\n"


def runs(threads=(1, 2, 3, 4, 5, 6), log=(0,)):
    """More threads, a smaller tile and fuse are better. `log` does nothing."""
    frame = pd.DataFrame(
        itertools.product(threads, [16, 32, 64], [0, 1], log), columns=["threads", "tile", "fuse", "log"]
    )
    noise = np.random.default_rng(0).normal(1, 0.003, len(frame))
    return frame.assign(time=(2 + 30 / frame.threads) * (1 + frame.tile / 100) * 0.7**frame.fuse * noise)


def the_fastest(frame):
    return (frame.threads == 6) & (frame.tile == 16) & (frame.fuse == 1)


@pytest.fixture
def fit(cli, tmp_path):
    def fitted(frame, *flags, space=SPACE):
        frame.to_csv(tmp_path / "runs.csv", index=False, na_rep="crash")
        (tmp_path / "space.toml").write_text(space or "")
        given_space = ["--space", tmp_path / "space.toml"] * bool(space)
        call = cli("fit", tmp_path / "runs.csv", *given_space, *flags, "-o", tmp_path / "m.json")
        assert call.code == 0, call.err
        return tmp_path / "m.json"

    return fitted


def picked(answer):
    return tuple(answer["configuration"][name] for name in ("threads", "tile", "fuse"))


def passed_over(result):
    return {one["why"]: one for one in result["passed_over"]}


@pytest.mark.parametrize("space", [None, SPACE])
@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_a_row_that_measured_slow_is_not_recommended(cli, fit, space, learner):
    frame = runs()
    frame.loc[the_fastest(frame), "time"] = 21.8
    model = fit(frame, "--learner", learner, space=space)
    result = cli("optimize", model, "--json").json
    assert picked(result["best"]) == (6, 32, 1) and result["best"]["measured"] == pytest.approx(frame.time.min())
    assert passed_over(result)["disturbed"]["measured"] == 21.8 and not result["proven"]
    text = cli("optimize", model).out
    assert "measured 21.8. Measure it again" in text and "proven" not in text.lower()


def test_an_unmeasured_twin_of_a_slow_row_is_no_better(cli, fit):
    frame = pd.concat([runs(), runs((1, 2), log=(1,))], ignore_index=True)
    frame.loc[the_fastest(frame), "time"] = 21.8
    model = fit(frame)
    assert picked(cli("optimize", model, "--json").json["best"]) == (6, 32, 1)
    assert picked(cli("optimize", model, "--fix", "log=true", "--json").json["best"]) == (6, 32, 1)


def test_every_value_counts_however_many_there_are(cli, fit):
    frame = pd.DataFrame(itertools.product(range(1, 61), range(1, 51)), columns=["a", "b"])
    frame["time"] = 10.0 + frame.a + 2 * frame.b
    frame.loc[:19, "time"] += 500
    model = fit(frame, "--max-terms", "2", space=None)
    top = cli("optimize", model, "--top", 3000, "--json").json["top"]
    assert [one["measured"] for one in top] == sorted(frame.time)


def test_the_answer_stays_within_the_measured_range(cli, fit):
    model = fit(runs())
    result = cli("optimize", model, "--json").json
    assert picked(result["best"]) == (6, 16, 1) and not result["proven"] and result["goal"] == "min"
    beyond = passed_over(result)["outside"]
    assert beyond["configuration"]["threads"] > 6 and beyond["outside"] == ["threads"]
    assert "threads (measured: 1 to 6). Measure it" in cli("optimize", model).out
    assert picked(cli("optimize", model, "--extrapolate", "--json").json["best"]) == picked(beyond)


@pytest.mark.parametrize("flags", [("--fix", "threads=16"), ("--where", "16 <= threads <= 16")])
def test_what_the_user_asks_for_may_lie_outside_and_the_rest_does_not(cli, fit, flags):
    frame = runs()
    model = fit(frame[frame.tile > 16])
    best = cli("optimize", model, *flags, "--json").json["best"]
    assert picked(best) == (16, 32, 1) and best["outside"] == ["threads"]
    assert "may be far off" in cli("optimize", model, *flags).out


def test_a_bound_that_only_extrapolation_meets_names_the_run_to_make(cli, fit):
    call = cli("optimize", fit(runs()), "--where", "time < 4")
    assert call.code == 2 and "--extrapolate" in call.err and "threads=" in call.err


def test_a_continuous_option_stays_in_range_and_clear_of_a_crash(cli, tmp_path):
    space = Space.from_dict({"options": {"x": {"min": 0.0, "max": 100.0}, "on": [False, True]}})
    X = pd.DataFrame(itertools.product(np.arange(10.0, 61, 5), [False, True]), columns=["x", "on"])
    model = InfluenceRegressor(space=space).fit(X, 200 - X.x - 5 * X.on, failed=(X.x == 60) & X.on)
    model.save(tmp_path / "m.json")
    best = cli("optimize", tmp_path / "m.json", "--json").json["best"]["configuration"]
    assert best["on"] and 55 <= best["x"] <= 57.5


def test_a_known_failure_is_never_recommended(cli, fit):
    frame = runs()
    frame.loc[the_fastest(frame), "time"] = np.nan
    model = fit(frame, space=None)
    result = cli("optimize", model, "--top", 100, "--json").json
    assert len(result["top"]) == len(frame) - 1 and (6, 16, 1) not in map(picked, result["top"])
    assert picked(passed_over(result)["failed"]) == (6, 16, 1) and result["proven"]
    call = cli("optimize", model, "--fix", "threads=6", "--fix", "tile=16", "--fix", "fuse=1")
    assert call.code == 2 and "failed" in call.err


@pytest.mark.parametrize(("good", "wins"), [(1, False), (8, False), (9, True)])
def test_a_configuration_fails_if_over_one_run_in_ten_does(cli, fit, good, wins):
    frame = runs()
    fastest = frame[the_fastest(frame)]
    frame = pd.concat([frame, *[fastest] * (good - 1), fastest.assign(time=np.nan)])
    assert (picked(cli("optimize", fit(frame, space=None), "--json").json["best"]) == (6, 16, 1)) == wins


@pytest.fixture
def crashing(fit):
    """A small tile crashes with fuse. That was not tried with 6 threads."""
    frame = runs()
    frame = frame[~the_fastest(frame)].copy()
    frame.loc[(frame.tile == 16) & (frame.fuse == 1), "time"] = np.nan
    return fit(frame)


def test_a_likely_failure_is_said_to_be_so(cli, crashing):
    result = cli("optimize", crashing, "--json").json
    assert picked(result["best"]) == (6, 32, 1) and picked(passed_over(result)["likely-failure"]) == (6, 16, 1)
    assert "likely to fail: 5 of the 5 configurations with" in cli("optimize", crashing).out
    insisted = ("optimize", crashing, "--fix", "tile=16", "--fix", "fuse=1")
    assert cli(*insisted, "--json").json["best"]["likely_to_fail"] and "likely to fail" in cli(*insisted).out


def test_predict_marks_failures_and_keeps_the_users_columns(cli, crashing, tmp_path):
    (tmp_path / "ask.csv").write_text(
        "threads,tile,fuse,log,measured\n5,16,1,0,a\n6,16,1,0,b\n1,32,0,0,c\n1,32,0,1,d\n"
    )
    for _ in range(2):
        call = cli("predict", crashing, tmp_path / "ask.csv", "-o", tmp_path / "out.csv")
        assert call.code == 0 and "lower is better" in call.err
    out = pd.read_csv(tmp_path / "out.csv")
    assert out.outcome.fillna("").tolist() == ["failed", "likely to fail", "ok", ""]
    assert out.measured.tolist() == list("abcd")
    assert out.model_measured.fillna(0).tolist() == pytest.approx([0, 0, runs().time[2], 0])


def test_a_level_that_only_failed_is_marked_and_not_recommended(cli, fit, tmp_path):
    frame = runs().assign(log=lambda rows: np.where(rows.tile == 16, "lu", "cg"))
    frame.loc[frame.log == "lu", "time"] = np.nan
    model = fit(frame, space=None)
    assert cli("optimize", model, "--unseen", "--json").json["best"]["configuration"]["log"] == "cg"
    (tmp_path / "ask.csv").write_text("threads,tile,fuse,log\n1,16,0,lu\n1,32,0,lu\n")
    result = cli("predict", model, tmp_path / "ask.csv", "--json").json
    assert (result["outcome"], result["predicted"]) == (["failed", "likely to fail"], [None, None])


def test_explain_and_the_report_tell_of_runs_first(cli, crashing, tmp_path):
    text = cli("explain", crashing, "--fix", "tile=16", "--fix", "fuse=1").out
    assert text.startswith("This configuration failed when it was run.")
    assert cli("report", crashing, "-o", tmp_path / "r.md").code == 0
    report = (tmp_path / "r.md").read_text()
    assert f"**{runs().query('tile == 32').time.min():.3g}**, as measured" in report
    assert "5 of 35 configurations failed" in report and "likely to fail" in report


def test_every_answer_says_which_way_is_better(cli, fit, tmp_path):
    model = fit(runs().rename(columns={"time": "y"}), "--maximize")
    commands = [
        ("explain", model),
        ("explain", model, "--fix", "fuse=1"),
        ("optimize", model),
        ("compare", model, model),
    ]
    for command in [*commands, ("predict", model, tmp_path / "runs.csv")]:
        call = cli(*command)
        assert "higher is better" in call.out + call.err and cli(*command, "--json").json["goal"] == "max"
    result = cli("optimize", model, "--minimize", "--json").json
    assert (result["goal"], picked(result["best"])) == ("min", (6, 16, 1))
    assert cli("optimize", model, "--minimize", "--maximize").code == 2


def test_failures_reach_the_model_from_python(tmp_path):
    space = Space.from_dict({"options": {"n": [1, 2, 3, 4, 5]}})
    study = Study(space, "random")
    for n in range(1, 6):
        study.tell({"n": n}, None if n == 3 else 10.0 * n)
    X, y = pd.DataFrame({"n": range(1, 6)}), pd.Series([10, 20, np.nan, 40, 50])
    for model in (study.model(), InfluenceRegressor().fit(X, y, failed=y.isna())):
        model.save(tmp_path / "m.json")
        with pytest.warns(InfluenceWarning, match="failed when they were run; the first is row 3"):
            assert load_model(tmp_path / "m.json").predict(X) == pytest.approx(10 * X.n)
    with pytest.raises(InfluenceError, match="true or false for each of the 5 rows"):
        InfluenceRegressor().fit(X, y, failed=[2])
    with pytest.raises(InfluenceError, match="every configuration failed in more than 10%"):
        InfluenceRegressor().fit(pd.concat([X, X]), range(10), failed=[False] * 5 + [True] * 5)


def test_a_study_hands_on_its_failures_even_through_a_model_of_version_1(cli, tmp_path):
    (tmp_path / "p.sh").write_text('[ "$1$2" = 83 ] && exit 1\necho "time: $((200 - 10 * $1 - 3 * $2))"\n')
    study = '[options]\na = [1, 2, 4, 8]\nb = [1, 2, 3]\n[run]\ncommand = "sh p.sh {a} {b}"\n'
    (tmp_path / "s.toml").write_text(study + "[metrics]\ntime = { pattern = 'time: (\\S+)' }\n")
    assert cli("tune", tmp_path / "s.toml", "--budget", 12, "--strategy", "random").code == 0
    path, copy = tmp_path / "s.influence" / "model.json", tmp_path / "copy.json"
    copy.write_text(path.read_text())
    old = {key: value for key, value in json.loads(path.read_text()).items() if key != "measured"}
    path.write_text(json.dumps(old | {"version": 1}))
    for source in (copy, path, path.parent):
        assert cli("optimize", source, "--json").json["best"]["configuration"] == {"a": 8, "b": 2}


def test_a_run_that_was_stopped_is_at_least_as_slow_as_its_bound(cli, fit):
    frame = runs().assign(status="ok")
    frame.loc[the_fastest(frame), ["time", "status"]] = 12.0, "stopped"
    assert picked(cli("optimize", fit(frame), "--json").json["best"]) == (6, 32, 1)


@pytest.mark.parametrize(("seed", "sign", "top"), [(seed, (-1) ** seed, 1 + seed % 3 * 3) for seed in range(6)])
def test_the_solver_agrees_with_the_listing(seed, sign, top):
    from influence.optimize import optimum
    from influence.optimize.goal import Goal
    from influence.optimize.recommendation import recommend

    options = {"a": [False, True], "idle": [False, True], "s": ["x", "y", "z"], "m": {"min": 1, "max": 8}}
    space = Space.from_dict({"options": options | {"n": {"values": [1, 4, 16], "when": "s != 'x'"}}})
    rng = np.random.default_rng(seed)
    X = space.frame(space.random(40, rng)).query("m not in (4, 6, 8)")
    y = (50 + 9 * X.a - 4 * X.m + 5 * (X.s == "y")) * rng.choice([1, 3, 0.5], len(X), p=[0.9, 0.05, 0.05])
    failed = ((X.m > 5) & (X.s == "z")) | (rng.random(len(X)) < 0.05)
    model = InfluenceRegressor(space=space, max_terms=4).fit(X, y, failed=failed)
    goal = Goal(space, {"y": model}, {"y": sign}, experienced=True)
    listed = recommend(goal, top).optimum
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(optimum, "_LISTED_CELLS", 0)
        solved = recommend(Goal(Space.from_dict(space.to_dict()), goal.models, goal.signs), top).optimum
    assert (listed.method, solved.method) == ("listing", "cp-sat")
    assert goal.costs(solved.rows) == pytest.approx(goal.costs(listed.rows))
    assert goal.costs(solved.rows)[0, 0] <= (sign * y[~failed]).min()
    assert not any(model.neighbours_.failures(solved.rows)) and (solved.rows[:, 3] < 8).all()
