"""The whole job from Python."""

import multiprocessing
import os
import signal
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, InfluenceWarning, Space, Study
from influence.measure.journal.reader import read_journal

OPTIONS = {"simd": [False, True], "tile": [8, 16, 32, 64], "threads": {"min": 1, "max": 8}}
SPACE = Space.from_dict({"options": OPTIONS})
SIZED = Space.from_dict({"options": OPTIONS | {"size": {"values": [16, 32, 64], "role": "input"}}})
BEST = {"simd": True, "tile": 32, "threads": 8}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def time_of(c):
    return 200 - 50 * c["simd"] + abs(c["tile"] - c.get("size", 32)) - 10 * c["threads"]


class Counted:
    def __init__(self, function=time_of):
        self.function, self.calls = function, []

    def __call__(self, configuration):
        self.calls.append(SPACE.key(configuration))
        return self.function(configuration)


def test_a_function_gets_the_very_runs_of_the_command(cli, no_pictures):
    Path("p.sh").write_text('d=$(($2 - 32)); echo "time: $((200 - 50 * $1 + ${d#-} - 10 * $3))"')
    Path("study.toml").write_text(
        "[options]\nsimd = [false, true]\ntile = [8, 16, 32, 64]\nthreads = { min = 1, max = 8 }\n"
        "[run]\ncommand = 'sh p.sh {simd:d} {tile} {threads}'\n[metrics]\ntime = { pattern = 'time: (\\S+)' }"
    )
    cli("tune", "study.toml", "-n", 20, "--seed", 3)
    Study(SPACE, budget=20, seed=3, metrics={"time": "min"}, folder="out").optimize(time_of)
    command, python = (pd.read_csv(f"{name}/measurements.csv") for name in ("study.influence", "out"))
    columns = [*OPTIONS, "time", "run_purpose"]
    assert python[columns].equals(command[columns]) and {"default", "check", "final"} <= set(python.run_purpose)

    opened = Study(Space.load("study.toml"), folder="study.influence")
    assert opened.best == BEST and len(opened.measurements) == len(command)
    assert cli("tune", "study.toml", "--json").json["runs"] == len(command)


def test_a_second_study_resumes_and_the_commands_read_the_folder(cli):
    first = Study(SPACE, budget=20, folder="out")
    first.optimize(time_of)
    again, function = Study(SPACE, budget=20, folder="out"), Counted()
    again.optimize(function)
    assert not function.calls and again.best == first.best == BEST
    assert cli("status", "out", "--json").json["measurements"] == 20
    assert cli("optimize", "out", "--json").json["best"]["configuration"] == BEST
    assert cli("explain", "out").code == cli("report", "out", "-o", "r.tex").code == 0
    again.report("report.html")
    assert "threads" in Path("report.html").read_text()


@pytest.mark.parametrize("how", ["signal", "raised"])
def test_ctrl_c_loses_nothing_and_the_search_goes_on_as_it_would_have(cli, how):
    def interrupted(configuration):
        if len(function.calls) == 9:
            if how == "raised":
                raise KeyboardInterrupt
            os.kill(os.getpid(), signal.SIGINT)
        return time_of(configuration)

    function, rest, whole = Counted(interrupted), Counted(), Counted()
    with pytest.raises(KeyboardInterrupt):
        Study(SPACE, budget=16, folder="out").optimize(function)
    assert len(pd.read_csv("out/measurements.csv")) == 8
    assert cli("optimize", "out").code == cli("explain", "out").code == 0
    Study(SPACE, folder="out").optimize(rest)
    Study(SPACE, budget=16).optimize(whole)
    assert function.calls[:8] + rest.calls == whole.calls
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_an_exception_is_a_failed_run_that_says_why():
    def function(c):
        if c["threads"] == 8:
            raise MemoryError("too many stacks")
        return time_of(c)

    study = Study(SPACE, budget=64, folder="out")
    study.optimize(function)
    table = pd.read_csv("out/measurements.csv")
    assert study.best == BEST | {"threads": 7}
    assert (table.status == "failed").equals(
        table.threads == 8
    ) and "too many stacks" in table.run_detail.dropna().iloc[0]


@pytest.mark.parametrize("out", [None, "out"])
def test_a_function_that_always_raises_stops_early_and_can_be_mended(out):
    study, broken = Study(SPACE, budget=12, folder=out), Counted(lambda c: c["tiles"])
    with pytest.raises(InfluenceError, match=r"(?s)first 5 runs.*KeyError\('tiles'\).*c\[\"tiles\"\]"):
        study.optimize(broken)
    study.optimize(time_of)
    assert len(broken.calls) == 5 and set(study.measurements["status"]) == {"ok"}


def test_luck_does_not_pick_the_winner():
    space = Space.from_dict({"options": {"n": [1, 2, 3]}})
    for repeatable, winner in ((True, 3), (False, 2)):
        runs = Counter()

        def function(c, runs=runs):
            runs[c["n"]] += 1
            return 1.0 if c["n"] == 2 and runs[2] == 1 else {1: 9.0, 2: 5.0, 3: 2.0}[c["n"]]

        study = Study(space)
        study.optimize(function, repeatable=repeatable, progress=False)
        assert study.best == {"n": winner}


def test_every_tell_is_on_the_disk_and_two_studies_may_share_a_folder(cli):
    first = Study(SPACE, folder="out")
    asked = first.ask()
    second = Study(SPACE, folder="out")
    second.tell(BEST, {"value": [70, 71], "memory": 5})
    first.tell(asked, time_of(asked))
    runs = read_journal("out").measurements
    assert [run.id for run in runs] == [1, 2, 3] and runs[0].metrics == {"value": 70, "memory": 5}
    assert first.best == BEST and runs[-1].purpose == "default" and runs[-1].started > 0
    assert len(pd.read_csv("out/measurements.csv")) == 3 and not list(Path("out").glob("*kept*"))


def test_other_options_in_the_same_folder_start_again_and_lose_nothing():
    Study(SPACE, budget=6, folder="out").optimize(time_of)
    with pytest.warns(InfluenceWarning, match="option size changed"):
        assert Study(SIZED, folder="out").best is None
    with pytest.warns(InfluenceWarning, match="count again"):
        assert Study(SPACE, folder="out").best is not None


@pytest.mark.parametrize("strategy", ["auto", "bliss", "random"])
def test_the_caller_may_choose_the_inputs(strategy):
    study = Study(SIZED, strategy, budget=12)
    for size in [16, 64] * 6:
        configuration = study.ask(inputs={"size": size})
        assert configuration["size"] == size
        study.tell(configuration, time_of(configuration))
    told = study.measurements
    assert study.ask(inputs={"size": 16}) is None and not told.duplicated(list(SIZED.names)).any()
    assert time_of(study.best_for({"size": 64})) == told.query("size == 64")["value"].min()
    with pytest.warns(InfluenceWarning, match="predicted, not measured"):
        assert study.best_for({"size": 32})["size"] == 32
    for inputs, words in (({"tile": 8}, "not an input"), ({"size": 17}, "not one of its values")):
        with pytest.raises(InfluenceError, match=words):
            study.ask(inputs=inputs)


@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_each_earlier_source_keeps_its_own_scale():
    """Pooled, the slow settings of the fast machine would look better than anything on the slow one."""
    rows = pd.DataFrame(SPACE.decode(SPACE.listing(100)))
    rows["value"] = [time_of(row) for row in rows.to_dict("records")]
    fast = rows.query("threads <= 2").assign(value=lambda frame: frame["value"] / 1000)
    rows.query("threads >= 2").to_csv("slow.csv", index=False)
    study = Study(SPACE, budget=4, earlier=[fast, "slow.csv"])
    study.optimize(time_of)
    assert study.best["threads"] >= 6 and study.best["simd"] and study.measurements["value"].min() >= 70


def test_a_strategy_may_be_an_object():
    class Climb:
        def prepare(self, problem):
            self.start = problem.space.default

        def propose(self, history):
            assert all(run.seconds >= 0 and run.started > 0 for result in history for run in result.runs)
            return self.start | {"threads": len(history) + 1} if len(history) < 5 else None

    study = Study(SPACE, Climb(), budget=30)
    study.optimize(time_of)
    assert list(study.measurements["threads"].unique()[:5]) == [1, 2, 3, 4, 5]
    with pytest.raises(InfluenceError, match="not a strategy"):
        Study(SPACE, Climb)


def test_a_study_shows_as_a_table_in_which_text_stays_text():
    study = Study(Space.from_dict({"options": {"flag": ["<b>", "plain"]}}), metrics={"rate": "max"})
    assert "No run has succeeded" in study._repr_html_()
    study.tell({"flag": "<b>"}, np.array([2.0, 2.1]))
    page = study._repr_html_()
    assert all(part in page for part in ("<table", "&lt;b&gt;", "2.05", "higher is better")) and "<b>" not in page


@pytest.mark.parametrize("out", [None, "out"])
def test_threads_may_ask_and_tell(out):
    study = Study(SPACE, "random", budget=40, folder=out)

    def work(_):
        while configuration := study.ask():
            study.tell(configuration, time_of(configuration))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(study.measurements.drop_duplicates()) == len(study.measurements) == 40


def terminates_as_usual():
    return signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_that_the_function_forks_keeps_neither_our_handlers_nor_the_folder():
    study = Study(SPACE, budget=2, folder="out")
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        study.optimize(lambda _: pool.submit(terminates_as_usual).result())
        study.tell(BEST, 1)
    assert set(study.measurements["value"]) == {1}


def test_to_look_at_a_folder_changes_none_of_its_choices():
    study = Study(SPACE, "random", 6, 3, bounds="memory < 5", folder="out")
    study.optimize(lambda c: {"value": time_of(c), "memory": c["threads"]})
    before = Path("out/tune.json").read_text()
    Study(SPACE, folder="out")
    assert Path("out/tune.json").read_text() == before
    with pytest.raises(InfluenceError, match="its runs have no 'energy'"):
        Study(SPACE, bounds="energy < 5", folder="out")


@pytest.mark.parametrize("out", [None, "out"])
def test_what_is_told_after_a_false_start_counts(out):
    study = Study(SPACE, budget=4, folder=out)
    with pytest.raises(InfluenceError, match="first 5 runs"):
        Study(SPACE).optimize(lambda _: None)
    with pytest.raises(InfluenceError, match="all failed"):
        study.optimize(lambda _: None)
    study.tell(BEST, 1)
    study.optimize(lambda c: 1 if c == BEST else 2)
    assert study.best == BEST and set(study.measurements["status"]) == {"ok"}


def test_failures_that_were_told_do_not_keep_a_function_from_being_tried():
    study = Study(SPACE, budget=8)
    for _ in range(5):
        study.tell(study.ask(), None)
    study.optimize(time_of)
    assert study.best is not None


def test_the_first_objective_is_the_one_that_was_named_first():
    Study(SPACE, metrics={"a": "min", "b": "min"}, folder="out").tell(BEST, {"a": 1, "b": 2})
    assert Study(SPACE, metrics={"b": "min", "a": "min"}, folder="out").outcome().metric.name == "b"


def test_a_metric_may_not_take_a_column_of_the_table():
    with pytest.raises(InfluenceError, match="needs the name 'status'"):
        Study(SPACE, folder="out").tell(BEST, {"value": 1, "status": 0})


def test_a_run_without_a_bounded_metric_does_not_win():
    study = Study(SPACE, bounds="memory < 5", budget=8)
    study.optimize(lambda c: {"value": time_of(c), "memory": 1 if c["simd"] else None})
    assert study.best["simd"]


@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_the_runs_of_the_command_count_again_after_a_look_with_other_options(cli, no_pictures):
    Path("study.toml").write_text("[options]\nn = [1, 2]\n[run]\ncommand = 'true {n}'")
    cli("tune", "study.toml")
    assert Study(SPACE, folder="study.influence").best is None
    assert Study(Space.load("study.toml"), folder="study.influence").best is not None


def test_status_names_no_best_that_breaks_a_bound(cli):
    study = Study(SPACE, bounds="memory < 5", folder="out")
    study.tell(BEST, {"value": 1, "memory": 8})
    study.tell(SPACE.default, {"value": 2, "memory": 1})
    assert [best["measured"] for best in cli("status", "out", "--json").json["best"]] == [2]


def test_a_folder_may_be_in_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    Study(SPACE, folder="~/out")
    assert read_journal(tmp_path / "home/out").space.names == SPACE.names


def test_a_file_that_a_strategy_lacks_is_not_taken_for_a_full_disk():
    class Reads:
        def propose(self, history):
            Path("plan.txt").read_text()

    with pytest.raises(FileNotFoundError):
        Study(SPACE, Reads()).optimize(time_of)


def test_optimize_on_the_folder_keeps_the_study_s_bounds(cli):
    study = Study(SPACE, budget=64, bounds="memory < 45", folder="out")
    study.optimize(lambda c: {"value": time_of(c), "memory": 10 * c["threads"]})
    assert cli("optimize", "out", "--json").json["best"]["configuration"] == study.best == BEST | {"threads": 4}
    assert cli("optimize", "out", "--where", "memory < 65", "--json").json["best"]["configuration"]["threads"] == 6


def test_a_long_table_is_extended_by_tell_and_equals_one_that_is_written_whole(tmp_path):
    space, table = Space.from_dict({"options": {"n": list(range(99))}}), tmp_path / "measurements.csv"
    study = Study(space, folder=tmp_path)
    study.tell({"n": 0}, [5.0] * 60)
    told = [({"n": 1}, 2.0), ({"n": 2}, None), ({"n": 0}, 50.0), ({"n": 3}, {"value": 1, "size": 7}), ({"n": 4}, 3.0)]
    extended = []
    for configuration, value in told:
        before = table.stat().st_ino
        study.tell(configuration, value)
        extended.append(table.stat().st_ino == before)
        (copy := tmp_path / "copy").mkdir(exist_ok=True)
        (copy / "journal.jsonl").write_bytes((tmp_path / "journal.jsonl").read_bytes())
        Study(space, folder=copy)
        assert table.read_text() == (copy / table.name).read_text()
    assert extended == [True, True, False, False, True]
    assert not list(tmp_path.glob("*kept*"))
