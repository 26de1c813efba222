"""A finished study is not worked out again, and nothing stale is ever shown."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from influence.api import Study
from influence.report import write
from influence.study.folder import memo

STUDY = """
options = { n = [1, 2, 3, 4] }
run = { command = "sh program.sh {n}", repeats = 1 }
metrics = { cost = { pattern = '(\\d+)', goal = "min" } }
"""
TUNE = ("tune", "study.toml", "--strategy", "all")
FOLDER = Path("study.influence")


@pytest.fixture
def work(cli, tmp_path, monkeypatch):
    """Tune once. Then it gives a command's output, and which of the two costly steps it took."""
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(STUDY)
    Path("program.sh").write_text("echo $((20 - 3 * $1))\n")
    steps = []

    def spy(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **more: (steps.append(name), real(*given, **more))[1])

    def call(*arguments):
        steps.clear()
        done = cli(*arguments)
        assert done.code == 0, done.err
        return done.out, set(steps)

    spy(Study, "run")
    spy(write, "build_document")
    call.first = call(*TUNE)[0]
    return call


def contents():
    names = ("report*", "report-figures/*", "model.json", "tune.json", "measurements.csv")
    return {path: path.read_bytes() for name in names for path in FOLDER.glob(name) if path.is_file()}


def test_every_form_of_the_answer_is_the_same_as_if_it_were_worked_out(work):
    before = contents()
    assert work(*TUNE) == work("tune", "study.toml") == (work.first, set())
    assert '"finished": true' in work("status", FOLDER, "--json")[0]
    for flag in ("--json", "--full"):
        loaded, remembered = work(*TUNE, flag), work(*TUNE, flag)
        (FOLDER / memo.FILE).unlink()
        assert loaded == remembered == (work(*TUNE, flag)[0], set())
    assert contents() == before


def test_a_page_that_is_missing_or_edited_is_written_again(work):
    before = contents()
    for damage in (
        (FOLDER / "report.html").unlink,
        lambda: (FOLDER / "report.md").write_text("# Half a"),
        lambda: shutil.rmtree(FOLDER / "report-figures"),
    ):
        damage()
        assert work(*TUNE) == (work.first, {"build_document"})
        assert contents() == before


def test_report_reuses_the_page_unless_it_must_hide_more(work, monkeypatch):
    assert work("report", FOLDER)[1] == work("report", FOLDER, "-o", "copy.html")[1] == set()
    assert Path("copy.html").read_bytes() == (FOLDER / "report.html").read_bytes()
    assert work("report", FOLDER, "--anonymous", "-o", "shared.html")[1] == {"build_document"}
    monkeypatch.setenv("SOLVER_TOKEN", "a-new-secret")
    assert work("report", FOLDER)[1] == {"build_document"}
    assert "a-new-secret" not in (FOLDER / memo.FILE).read_text()


def test_any_change_makes_the_study_go_on(work, monkeypatch):
    def replace(path, old, new):
        Path(path).write_text(Path(path).read_text().replace(old, new))

    (FOLDER / "model.json").unlink()
    assert work(*TUNE) == (work.first, {"run"})  # the same model again, so the report still holds
    for change in (
        lambda: replace(FOLDER / memo.FILE, "cost", "loss"),
        lambda: monkeypatch.setattr(memo, "_installation", lambda: "another version"),
    ):
        change()
        assert work(*TUNE) == (work.first, {"run", "build_document"})
    assert work(*TUNE, "--max-terms", 3)[1] == {"run", "build_document"}
    replace("study.toml", "4]", "4, 5]")
    assert '"best": {"configuration": {"n": 5}' in work(*TUNE, "--json")[0]
    replace("program.sh", "-", "+")
    assert '"best": {"configuration": {"n": 1}' in work(*TUNE, "--json")[0]


def test_a_time_limit_that_leaves_nothing_to_run_leaves_the_report(work):
    first = work(*TUNE, "--time", "1h")[0]
    assert work(*TUNE, "--time", "1h") == (first, {"run"})


def test_optimize_remembers_each_question_apart(work, monkeypatch):
    asked = [("optimize", FOLDER, *more) for more in ([], ["--maximize"], ["--where", "n < 3", "--json"])]
    first = [work(*one)[0] for one in asked]
    monkeypatch.setattr("influence.cli.commands.optimize._optimize", lambda *_: pytest.fail("worked out again"))
    assert [work(*one)[0] for one in asked] == first and len(set(first)) == 3


def test_a_source_of_earlier_runs_that_has_grown_is_noticed(work):
    Path("old.csv").write_text("n,cost\n1,9\n2,8\n3,5\n")
    assert "run" in work(*TUNE, "--from", "old.csv")[1]
    assert work(*TUNE)[1] == set()
    Path("old.csv").write_text("n,cost\n1,9\n2,8\n3,5\n4,4\n")
    assert "run" in work(*TUNE)[1]


def test_a_small_study_and_its_report_load_no_slow_library(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "program.sh").write_text("echo $1\n")
    command = [sys.executable, "-X", "importtime", "-m", "influence", "tune", tmp_path / "study.toml"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in loaded and (tmp_path / FOLDER / "report.html").exists()
    assert not loaded & {"matplotlib", "pandas", "sklearn", "statsmodels", "scipy.stats", "ortools"}
