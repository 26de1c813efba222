"""A study from the command line alone."""

import tomllib
from pathlib import Path

import pytest

from influence.formats import study_of_line
from influence.measure import read_journal


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("influence.report.write.write_reports", lambda *_: [])


def written(command="true {x}", option="x=1,2", metrics=(), run=()):
    return tomllib.loads(study_of_line(command, [option], metrics, run)[0].text)


@pytest.mark.parametrize(
    ("values", "entry"),
    [
        ("1..19", {"min": 1, "max": 19}),
        ("-1.5..2.5:0.5", {"min": -1.5, "max": 2.5, "step": 0.5}),
        ("8..512:x2", {"min": 8, "max": 512, "factor": 2}),
        ("4,1e-3", [4, 0.001]),
        ("3.9,3.10", ["3.9", "3.10"]),
        ("../a, it's,é=\"", ["../a", "it's", 'é="']),
        ("false,true", [False, True]),
        (",--long", {"values": [False, True], "flag": "--long"}),
        (",-O2,-O3 -g", {"values": ["none", "-O2", "-O3 -g"], "flag": ["", "-O2", "-O3 -g"]}),
        ('["a,b", "c"]', ["a,b", "c"]),
        ('{ values = [1, 2], role = "input" }', {"values": [1, 2], "role": "input"}),
    ],
)
def test_values_become_the_entry_of_a_study_file(values, entry):
    assert written(option=f"x={values}")["options"] == {"x": entry}


def test_metrics_and_keys_of_run():
    metrics = ["time", "score:max=is (\\S+)", "bytes=file_size:{run_dir}/out", "peak_memory"]
    study = written(metrics=metrics, run=["repeats=3", "success_codes=10,20", "prepare=true", "env={ A = '{x}' }"])
    assert list(study["metrics"].values()) == [
        {"builtin": "wall_time"},
        {"pattern": "is (\\S+)", "goal": "max"},
        {"builtin": "file_size", "file": "{run_dir}/out"},
        {},
    ]
    keys = {"repeats": 3, "success_codes": [10, 20], "prepare": "true", "env": {"A": "{x}"}}
    assert study["run"] == {"command": "true {x}", **keys}


@pytest.mark.parametrize(
    ("command", "shell"),
    [("true {x} 'a|b'", False), ("true {x} > out", True), ("A={x} true", True), ("true \"'$A'\" {x}", True)],
)
def test_there_is_a_shell_only_where_the_line_needs_one(command, shell):
    assert written(command)["run"].get("shell", False) == shell


def test_the_same_line_resumes_and_another_never_overwrites(cli):
    Path("study.toml").write_text("mine")
    line = ("tune", "-P", "n=1..3", "--metric", "cost=(\\d+)", "expr 12 / {n}", "--json")
    first = cli(*line).json
    assert (first["study"], first["best"]["configuration"]) == ("study-2.toml", {"n": 3})
    runs = len(read_journal("study-2.influence").measurements)
    assert "is in study-2.toml" in cli(*line).err and cli("tune", "study-2.toml").code == 0
    assert len(read_journal("study-2.influence").measurements) == runs
    assert cli(*line[:-2], "expr 12 + {n}", "--json").json["study"] == "study-3.toml"
    assert Path("study.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["true {n}"], "needs options"),
        (["-P", "n", "true {n}"], "has no values"),
        (["-P", "n=1-9", "true {n}"], "neither a range nor a list"),
        (["-P", "n=1,2", "-P", "n=3,4", "true {n}"], "given twice"),
        (["-P", "n=1,2", "true {m}"], "names no option"),
        (["-P", "n=1,2", "no-such-program {n}"], "cannot be run"),
        (["-P", "n=1,2", "true {n}", "--run", "repeat=3"], "Did you mean 'repeats'"),
        (["-P", "n=1,2", "true {n}", "--where", "size < 3"], "size"),
        (["-P", "n=1,2", "true {n}", "--dry-run"], "These runs come first"),
    ],
)
def test_a_mistake_or_a_dry_run_leaves_no_file(cli, arguments, said):
    assert said in cli("tune", *arguments).err and not list(Path().iterdir())
