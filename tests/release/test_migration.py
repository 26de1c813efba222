"""Version 1 of each format loses nothing on its way to version 2, whose every key has a stored example."""

import json
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

from influence import load_model, read_measurements
from influence.measure.journal.reader import read_journal
from influence.measure.journal.writer import JournalWriter
from influence.measure.tickets import read_ticket
from influence.select.selector import load_selector
from influence.study.folder.record import read_record, write_record
from influence.trials import Trial

STORED = Path(__file__).with_name("stored")
FIRST, SECOND = STORED / "0.1.0", STORED / "0.2.0"


def documents(path):
    text = path.read_text()
    return list(map(json.loads, text.splitlines())) if path.suffix == ".jsonl" else [json.loads(text)]


def lost(old, new, place=""):
    """The places of the old document whose values the new one lacks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old.keys() - {"version"} for at in lost(old[key], new.get(key), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for pair in zip(old, new, strict=True) for at in lost(*pair, place)]
    return [] if old == new else [place]


@pytest.mark.parametrize("folder", ["folder", "bounded/folder"])
def test_a_journal(folder, tmp_path):
    shutil.copy(FIRST / folder / "journal.jsonl", tmp_path)
    writer = JournalWriter(tmp_path)
    writer.open()
    writer.describe({})
    writer.close()
    journal, lines = read_journal(tmp_path), documents(FIRST / folder / "journal.jsonl")
    runs = [vars(run) | {"type": "run"} for revision in journal.revisions for run in revision.runs]
    assert lost([line for line in lines if line["type"] == "run"], runs) == []
    header = {key: value for line in lines if line["type"] == "study" for key, value in line.items()}
    assert journal.header["version"] == 2 and set(lost(header, journal.header)) <= {".type", ".fresh"}
    assert [notice.message for notice in journal.revision.noted] == [
        one["message"] for one in lines if "message" in one
    ]


@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_a_folder_with_a_false_start_and_a_bound_has_the_answer_that_the_release_gave(cli):
    status = cli("status", FIRST / "bounded" / "folder", "--json").json
    assert (status["measurements"], status["runs"], status["statuses"]["timeout"]) == (12, 24, 1)
    assert [(best["configuration"], best["measured"]) for best in status["best"]] == [
        ({"n": 7, "opt": 2, "simd": True}, 16)
    ]
    assert len(read_measurements(FIRST / "bounded" / "folder" / "measurements.csv")) == 24


@pytest.mark.parametrize("folder", ["folder", "bounded/folder"])
def test_a_tuning(folder, tmp_path):
    shutil.copy(FIRST / folder / "tune.json", tmp_path)
    write_record(tmp_path, *read_record(tmp_path))
    (old,), (new,) = documents(FIRST / folder / "tune.json"), documents(tmp_path / "tune.json")
    assert lost(old, new) == [] and (new["version"], new["across"], new["time"]) == (2, "each", None)


def test_a_ticket(tmp_path):
    (old,), path = documents(FIRST / "in-flight/folder/pending/000002.json"), tmp_path / "ticket.json"
    task = old.pop("task") | {"stop_after": 3.5, "at_least": 3400.0}
    path.write_text(json.dumps(old | {"task": task}))
    read_ticket(path).save()
    (new,) = documents(path)
    trial = {"id": 2, "configuration": {"n": 2}, "purpose": "plan", "seconds": 3.5, "bound": 3400.0}
    assert new["version"] == 2 and lost(old | {"trial": trial}, new) == []


@pytest.mark.parametrize(
    "name", ["selector", "stepwise", "blend", "tensor", "hybrid", "bounded/folder/model", "bounded/folder/model.memory"]
)
def test_a_selector_and_each_model(name, tmp_path):
    (load_selector if name == "selector" else load_model)(FIRST / f"{name}.json").save(tmp_path / "again.json")
    (old,), (new,) = documents(FIRST / f"{name}.json"), documents(tmp_path / "again.json")
    assert new["version"] == 2 and set(lost(old, new)) <= {".written_by"}


def test_each_key_that_is_written_has_an_example(tmp_path):
    load_model(SECOND / "space-model.json").save(tmp_path / "model.json")
    load_selector(SECOND / "selector.json").save(tmp_path / "selector.json")
    write_record(tmp_path, *read_record(SECOND / "target" / "folder"))
    written = {(one["format"], key) for path in tmp_path.iterdir() for one in documents(path) for key in one}
    # A run's drift is never stored, and only selective execution stores estimates.
    written |= {("influence-journal", one.name) for one in fields(Trial) if one.name not in ("drift", "estimated")}
    files = list(map(documents, STORED.rglob("*.json*")))
    shown = {(file[0].get("format"), key) for file in files for one in file for key, value in one.items() if value}
    assert {key for _, key in written - shown} <= {"seed", "max_terms"}  # as in version 1


def test_a_study_with_a_target_a_source_and_cut_offs(cli):
    folder = SECOND / "target" / "folder"
    status = cli("status", folder, "--json").json
    assert [status["statuses"][name] for name in ("ok", "failed", "stopped")] == [15, 2, 3]
    choices, _, (source,) = read_record(folder)
    assert (choices.target, choices.time, source.name, source.concordance) == ({"size": 2}, 600, "earlier.csv", 0.5)
    model = load_model(folder / "model.json")
    assert (model.rows_, model.stopped_) == (15, 3) and model.machine_.scatter > 0
    assert read_ticket(SECOND / "target" / "ticket.json").job["run"]["success_codes"] == [10]


def test_a_run_that_overlapped_an_edit_counts_for_neither_revision():
    revisions = read_journal(SECOND / "edited" / "folder").revisions
    assert [[run.id for run in one.measurements] for one in revisions] == [[1], [3, 4]]


def test_a_model_of_clustered_runs_and_a_selector_with_a_failure():
    model = load_model(SECOND / "clustered-model.json")
    assert model.space_factor_ == pytest.approx(1.92821)
    assert model.predict([{"a": 4, "b": 4, "c": 10}]) == pytest.approx([23.48244])
    selector = load_selector(SECOND / "selector-with-default.json")
    assert selector.default == "default" and selector.timings.failed.sum() == 1


def test_a_rule_keeps_its_keys(cli, tmp_path):
    shutil.copytree(SECOND / "rule" / "folder", tmp_path / "folder")
    assert cli("export", tmp_path / "folder", "-o", tmp_path / "rule.json").code == 0
    (old,), (new,) = documents(SECOND / "rule" / "rule.json"), documents(tmp_path / "rule.json")
    assert new["version"] == 1 and new.keys() >= old.keys() and new["loss"]["study"] == old["loss"]["study"]
    assert new["configurations"][0].keys() >= old["configurations"][0].keys() and new["tree"]["if"][0] == "size"
