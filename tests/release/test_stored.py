"""Files written by a release open in every later one. The examples are never regenerated."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from influence import Space, load_model, load_profile, read_measurements
from influence.measure.journal.reader import read_journal
from influence.report import write
from influence.selective import SelectiveError
from influence.selective.profile import read_profile

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=sorted(path.parent.name for path in STORED.glob("*/expected.json")))
def release(request, tmp_path, monkeypatch):
    shutil.copytree(STORED / request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def test_the_study_file(release):
    space = Space.load("study.toml")
    assert space.count() == release["configurations"] and space.default == release["default"]


@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_the_journal_is_whole_and_resumes(release, cli, monkeypatch):
    monkeypatch.setattr(write, "write_reports", lambda *_: None)
    before = Path("folder/journal.jsonl").read_bytes()
    assert read_measurements("folder")["time"].fillna(-1).tolist() == release["times"]
    assert cli("tune", "study.toml", "--out", "folder", "--json").json["best"]["measured"] == release["best"]
    assert Path("folder/journal.jsonl").read_bytes().startswith(before)


def test_runs_in_flight_are_shown_and_a_finished_one_is_not_run_again(release, cli):
    flights = cli("status", "in-flight/folder", "--json").json["in_flight"]
    assert [(one["state"], one["configuration"]) for one in flights] == [("finished", {"n": 1}), ("running", {"n": 2})]
    Path("in-flight/folder/pending/000002.json").unlink()
    assert cli("measure", "in-flight/study.toml", "in-flight/plan.csv", "--out", "in-flight/folder").code == 0
    assert read_measurements("in-flight/folder")["time"].tolist() == [1.5]  # its program is not stored


@pytest.mark.parametrize("text", ['{"format": "infl', '{"a": ' * 100_000], ids=["torn", "nested"])
def test_an_unreadable_ticket_does_not_hide_the_others(release, cli, text):
    Path("in-flight/folder/pending/000002.json").write_text(text)
    flights = cli("status", "in-flight/folder", "--json").json["in_flight"]
    assert [one["configuration"] for one in flights] == [{"n": 1}]


@pytest.mark.parametrize("learner", ["stepwise", "blend", "tensor", "hybrid"])
def test_each_kind_of_model_predicts_the_same(release, learner):
    model, rows = load_model(f"{learner}.json"), pd.read_csv("rows.csv")
    for found, expected in zip((model.predict(rows), *model.predict_interval(rows)), release[learner], strict=True):
        assert found == pytest.approx(expected, rel=1e-6)


def test_the_selector_chooses_the_same(release, cli):
    assert cli("predict", "selector.json", "inputs.csv", "-o", "chosen.csv").code == 0
    assert pd.read_csv("chosen.csv")["choice"].tolist() == release["choices"]


def test_the_profiles(release):
    assert load_profile("machine.json").costs("bcast", 1e6) == pytest.approx(release["bcast"])
    kernels = read_profile("profile.json", None)[1]
    assert {name: entry.timing.mean for name, entry in kernels.items()} == pytest.approx(release["kernels"])


def test_a_journal_with_revisions_and_a_recheck(cli, tmp_path, monkeypatch):
    shutil.copytree(STORED / "0.2.0" / "revised", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    assert [len(revision.runs) for revision in read_journal("folder").revisions] == [8, 24]
    runs = read_measurements("folder")
    assert sorted(set(runs["n"])) == list(range(1, 9)) and list(runs["time"]) == list(20 * runs["n"])
    assert [one["configuration"] for one in cli("status", "folder", "--json").json["in_flight"]] == [{"n": 1}]


def test_a_study_across_inputs_with_a_permutation(cli):
    folder = STORED / "0.2.0" / "across" / "folder"
    assert json.loads(cli("export", folder, "--format", "json").out) == {"order": "k,j,i", "unroll": "on"}
    row = {"order": "j,k,i", "unroll": "on", "size": 2}
    assert load_model(folder / "model.json").predict([row]) == pytest.approx([30], rel=0.01)


def test_a_selector_of_version_2(cli, tmp_path):
    (tmp_path / "inputs.csv").write_text("processes,bytes\n16,1000\n16,1000000\n")
    assert (
        cli("predict", STORED / "0.2.0" / "selector.json", tmp_path / "inputs.csv", "-o", tmp_path / "out.csv").code
        == 0
    )
    assert pd.read_csv(tmp_path / "out.csv")["choice"].tolist() == ["linear", "tree"]


def renumber(path):
    text = Path(path).read_text()
    Path(path).write_text(text.replace('"version": 1', '"version": 99', 1).replace("version = 1", "version = 99", 1))


@pytest.mark.parametrize(
    ("path", "command"),
    [
        ("study.toml", "space study.toml"),
        ("folder/journal.jsonl", "status folder"),
        ("in-flight/folder/pending/000002.json", "status in-flight/folder"),
        ("folder/tune.json", "report folder"),
        ("stepwise.json", "optimize stepwise.json"),
        ("selector.json", "export selector.json"),
    ],
)
def test_a_file_from_a_newer_version_is_refused_by_name(release, cli, path, command):
    renumber(path)
    call = cli(*command.split())
    assert call.code == 2 and all(word in call.err for word in (Path(path).name, "version 99", "Upgrade"))


def test_newer_profiles_are_refused(release):
    renumber("machine.json")
    renumber("profile.json")
    with pytest.raises(ValueError, match=r"machine\.json.*version 99"):
        load_profile("machine.json")
    with pytest.raises(SelectiveError, match=r"profile\.json.*version 99"):
        read_profile("profile.json", None)
