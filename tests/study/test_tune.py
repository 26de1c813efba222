"""The main job, from a study file to a measured best configuration."""

import csv
import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from influence import InfluenceWarning, load_model
from influence.formats.study_file import read_study
from influence.report import write
from influence.study import search as checking
from influence.study.folder.record import Choices, write_record
from influence.study.setup import choose

OPTIONS = """
[options]
a = [false, true]
b = [false, true]
c = [false, true]
n = { min = 1, max = 6, default = 2 }
"""
PROGRAM = """
echo "$*" >> calls
[ $4 = 5 ] && exit 1
t=$((800 + 10 * $4)); m=100
[ $1 = true ] && t=$((t - 300)) m=$((m + 50))
[ $2 = true ] && t=$((t - 400)) m=$((m + 200))
[ $1$2 = truetrue ] && t=$((t + 250))
echo "time: $t memory: $m"
"""
RUN = """
[run]
command = "sh program.sh {a} {b} {c} {n}"
[metrics]
time = { pattern = 'time: (\\S+)', unit = "s", goal = "min" }
memory = { pattern = 'memory: (\\S+)' }
"""


def planted(a, b, n):
    return 800 + 10 * n - 300 * a - 400 * b + 250 * a * b


@pytest.fixture
def study(tmp_path):
    (tmp_path / "program.sh").write_text(PROGRAM)
    (tmp_path / "study.toml").write_text(OPTIONS + RUN)
    return tmp_path / "study.toml"


def calls(study):
    log = study.with_name("calls")
    return log.read_text().splitlines() if log.exists() else []


def test_tune_finds_the_best_learns_the_formula_and_resumes_to_nothing(cli, study, monkeypatch):
    result = cli("tune", study, "--budget", 24, "--json").json
    best, out = result["best"], study.with_suffix(".influence")
    assert best["configuration"] | {"c": False} == {"a": True, "b": True, "c": False, "n": 1}
    assert best["measured"] == 360 and best["predicted"] == pytest.approx(360)
    assert result["speedup"] == pytest.approx(820 / 360)
    assert result["measurements"] == len(set(calls(study))) <= 24
    assert set(load_model(out / "model.json").terms_["term"]) == {"base", "a", "b", "a * b", "n"}
    assert (out / "report.html").stat().st_size and (out / "report.md").stat().st_size
    rows = list(csv.DictReader((out / "measurements.csv").read_text().splitlines()))
    assert all((row["status"] == "failed") == (row["n"] == "5") for row in rows)

    monkeypatch.setattr(write, "write_reports", lambda *_: None)
    before = calls(study)
    assert cli("tune", study, "--json").json["best"] == best
    assert calls(study) == before
    assert cli("tune", study, "--budget", 28, "--json").json["measurements"] == 28


@pytest.mark.parametrize("strategy", ["feature-wise", "pair-wise", "higher-order", "hot-spot", "function-learning"])
def test_a_heuristic_ends_with_a_check_of_the_formulas_favourite(cli, study, no_pictures, strategy):
    result = cli("tune", study, "--strategy", strategy, "--budget", 40, "--json").json
    assert result["best"]["measured"] == 360


@pytest.mark.parametrize("budget", [1, 2, 5])
def test_a_tiny_budget_is_kept_and_starts_with_the_default(cli, study, no_pictures, budget):
    assert cli("tune", study, "--budget", budget, "--json").json["measurements"] == budget
    assert calls(study)[0] == "false false false 2" and len(set(calls(study))) == budget


def test_an_option_that_never_varied_is_named_unless_it_was_fixed(cli, study, no_pictures):
    result = cli("tune", study, "--budget", 8, "--fix", "c=true", "--where", "n == 2", "--json").json
    [message] = [notice["message"] for notice in result["notices"] if notice["kind"] == "unvaried"]
    assert "the influence of n:" in message


def test_a_bound_and_a_partial_selection_are_honoured(cli, study, no_pictures):
    result = cli("tune", study, "--budget", 99, "--fix", "c=true", "--where", "memory < 200", "--json").json
    assert result["best"]["configuration"] == {"a": True, "b": False, "c": True, "n": 1}
    assert result["measurements"] == 24
    assert "unvaried" not in [notice["kind"] for notice in result["notices"]]
    model = study.with_suffix(".influence") / "model.json"
    assert cli("optimize", model, "--where", "memory < 320", "--json").json["best"]["predicted"] == pytest.approx(410)


def test_two_goals_give_the_measured_front(cli, study, no_pictures):
    study.write_text(OPTIONS + RUN.replace("(\\S+)' }", "(\\S+)', goal = 'min' }"))
    front = cli("tune", study, "--budget", 30, "--json").json["front"]
    assert {tuple(point["metrics"].values()) for point in front} == {(360, 350), (410, 300), (510, 150), (810, 100)}


def test_each_input_gets_its_own_best(cli, study, no_pictures):
    study.write_text(OPTIONS.replace("min = 1, max = 6, default = 2", "values = [1, 6], role = 'input'") + RUN)
    answers = cli("tune", study, "--budget", 14, "--json").json["by_input"]
    assert [(answer["inputs"], answer["best"]["measured"]) for answer in answers] == [({"n": 1}, 360), ({"n": 6}, 410)]


def test_it_says_when_the_formula_was_wrong(cli, study, no_pictures):
    study.with_name("program.sh").write_text(PROGRAM.replace("t + 250", "t + 2500"))
    call = cli("tune", study, "--strategy", "feature-wise", "--budget", 20)
    assert call.code == 0 and "formula was wrong" in call.out


def test_the_check_keeps_away_from_where_runs_fail(cli, study, no_pictures):
    study.write_text(OPTIONS.replace("max = 6", "max = 30") + RUN)
    study.with_name("program.sh").write_text(PROGRAM.replace("$4 = 5", "$4 -gt 15").replace("800 + 10", "800 - 10"))
    cli("tune", study, "--strategy", "random", "--budget", 25)
    runs = pd.read_csv(study.with_suffix(".influence") / "measurements.csv")
    checks = runs[runs.run_purpose == "check"]
    assert (checks.status == "ok").any() and checks.n.between(10, 18).all()


def test_repeats_cost_no_further_fit(cli, study, no_pictures, monkeypatch):
    fitted_after, fit = [], checking.verifying_models
    monkeypatch.setattr(
        checking, "verifying_models", lambda *a, **k: fitted_after.append(len(calls(study))) or fit(*a, **k)
    )
    result = cli("tune", study, "--strategy", "feature-wise", "--json").json
    assert result["runs"] >= result["measurements"] + 4
    references = (pd.read_csv(study.with_suffix(".influence") / "measurements.csv").run_purpose == "reference").sum()
    assert [runs for runs in fitted_after if runs > result["measurements"] + references] == [result["runs"]]


def test_a_table_is_replayed(cli, tmp_path, no_pictures):
    rows = [(a, b, n, planted(a, b, n)) for a, b, n in itertools.product((0, 1), (0, 1), range(1, 9))]
    pd.DataFrame(rows, columns=["a", "b", "n", "t"]).to_csv(tmp_path / "runs.csv", index=False)
    (tmp_path / "study.toml").write_text('[run]\ntable = "runs.csv"')
    best = cli("tune", tmp_path / "study.toml", "--budget", 15, "--json").json["best"]
    assert best["configuration"] == {"a": 1, "b": 1, "n": 1} and best["measured"] == 360


def test_the_user_can_run_the_plans(cli, study, no_pictures):
    study.write_text(OPTIONS)
    plan, done = study.with_name("plan.csv"), study.with_name("done.csv")
    cli("sample", study, "--strategy", "random", "-n", 8, "-o", plan)
    rows = pd.DataFrame()
    while len(new := pd.read_csv(plan)):
        rows = pd.concat([rows, new.assign(time=planted(new.a, new.b, new.n))])
        rows.to_csv(done, index=False)
        result = cli("tune", study, "--from", done, "--budget", 20, "--json").json
        plan = result["next"]
    assert result["measurements"] == len(rows) == 20 and result["best"]["measured"] == 360


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--strategy", "pairwise"], "Did you mean 'pair-wise'"),
        (["--learner", "stepwize"], "Did you mean 'stepwise'"),
        (["--learner", "hybrid"], "unknown learner"),
        (["--strategy", "hot-spot+grid"], "cannot be crossed"),
        (["--where", "memroy < 1"], "Did you mean 'memory'"),
        (["--fix", "n=7"], "1 to 6"),
        (["--from", "nothing.csv"], "no such file"),
    ],
)
def test_a_bad_flag_costs_no_run(cli, study, flags, words):
    call = cli("tune", study, *flags)
    assert call.code == 2 and words in call.err
    assert not calls(study) and not study.with_suffix(".influence").exists()


def test_a_dry_run_prints_commands_and_runs_none(cli, study):
    assert "sh program.sh false false false 2" in cli("tune", study, "--dry-run").out
    assert not calls(study)


def test_after_kill_9_no_finished_run_is_repeated(cli, study, no_pictures):
    study.with_name("program.sh").write_text(PROGRAM + "[ -e hold -a $(wc -l < calls) = 7 ] && sleep 60\nexit 0")
    study.with_name("hold").touch()
    arguments = ["tune", str(study), "--strategy", "random", "--budget", "12"]
    with subprocess.Popen([sys.executable, "-m", "influence", *arguments], stderr=subprocess.DEVNULL) as process:
        while len(calls(study)) < 7 and process.poll() is None:
            time.sleep(0.05)
        os.kill(process.pid, signal.SIGKILL)
    study.with_name("hold").unlink()
    assert cli(*arguments, "--json").json["measurements"] == 12
    frame = pd.read_csv(study.with_suffix(".influence") / "measurements.csv")
    assert len(frame) == len(calls(study)) - 1  # only the run that was cut is made again
    assert (
        not frame[~frame.run_purpose.isin(["confirm", "final", "reference", "recheck"])]
        .duplicated(["a", "b", "c", "n"])
        .any()
    )


def test_earlier_files_are_found_again_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text("[options]\nn = [1, 2]")
    Path("old.csv").write_text("n,time\n1,5")
    write_record(Path("out"), Choices(earlier=["old.csv"]), [])
    monkeypatch.chdir("out")
    study = read_study(Path("../study.toml"))
    assert Path(choose(study, Path(), {}).earlier[0]).samefile("../old.csv")
    Path("../old.csv").unlink()
    with pytest.warns(InfluenceWarning, match=r"without .*old\.csv"):
        assert not choose(study, Path(), {}).earlier
