"""Inputs on which fuzzing found a crash, a hang or a runaway allocation."""

import json
import shutil
import tracemalloc
from pathlib import Path

import pytest

from influence import InfluenceError, Space
from influence.formats import read_dataset, read_study
from influence.measure.worker.output import Capture
from influence.measure.worker.readers import Reader, Unreadable
from influence.report.privacy.commands import hide_in_line
from influence.select import load_selector
from influence.splconqueror.formats.model_writer import splconqueror_text

STORED = Path(__file__).parents[1] / "release" / "stored"


@pytest.mark.parametrize(
    ("key", "value"),
    [("values", [None]), ("values", ["1"]), ("values", [1, 2]), ("values", None), ("param_name", None)],
)
def test_an_optuna_journal_with_a_damaged_value(tmp_path, key, value):
    optuna = pytest.importorskip("optuna")
    path = tmp_path / "journal.log"
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(path)))
    optuna.create_study(storage=storage).optimize(lambda trial: trial.suggest_int("n", 1, 2), n_trials=1)
    lines = map(json.loads, path.read_text().splitlines())
    path.write_text("\n".join(json.dumps(line | {key: value} if key in line else line) for line in lines))
    with pytest.raises(InfluenceError, match="Optuna cannot read this storage"):
        read_dataset(path)


def test_a_studys_table_of_which_no_run_counts(tmp_path):
    shutil.copy(STORED / "0.2.0" / "revised" / "folder" / "journal.jsonl", tmp_path)
    (tmp_path / "measurements.csv").write_text("n,time,status,run_id,run_purpose\n3,60,ok,9,default\n")
    with pytest.raises(InfluenceError, match="none of these runs counts"):
        read_dataset(tmp_path / "measurements.csv")


def test_a_selector_that_tests_for_an_infinite_level(tmp_path):
    stored = {"format": "influence-selector", "version": 1, "space": {"options": {"net": ["ib", "eth"]}}}
    stored |= {"algorithms": ["ring", "tree"], **dict.fromkeys(("default", "count", "size", "validation"))}
    stored["tree"] = {"if": ["net", "==", 7], "then": "ring", "else": "tree"}
    (path := tmp_path / "selector.json").write_text(json.dumps(stored).replace("7", "1e999"))
    with pytest.raises(InfluenceError, match="makes no sense"):
        load_selector(path)


@pytest.mark.parametrize("order", [1, -1])
def test_an_irace_range_that_divides_by_an_empty_one(tmp_path, order):
    lines = ['rank "--rank " i (1, "6 / near")', 'near "--near " i (1, 0)']
    (path := tmp_path / "parameters.txt").write_text("\n".join(lines[::order]))
    with pytest.raises(InfluenceError, match="the range of 'near' is empty"):
        Space.load(path)


def test_a_command_with_many_comments_is_not_copied_for_each():
    line = "KEY=1 ./solve # a comment\n" * 2000
    tracemalloc.start()
    try:
        shown, peak = hide_in_line(line, lambda *_: "x"), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert shown == ("KEY=x ./solve \n" * 2000).rstrip() and peak < 200 * len(line)


@pytest.mark.parametrize(
    ("rule", "is_short"),
    [
        ("top >= rate * 3", True),
        ("top + low <= rate - 1", True),
        ("top == 3 * rate", True),
        ("not on or top * low >= rate", True),
        ("top > rate * 3", False),
        ("top != rate", False),
    ],
)
def test_a_comparison_of_inactive_numbers_is_not_written_pair_by_pair(tmp_path, rule, is_short):
    options = {"on": [False, True], "rate": {"min": 0.1, "max": 0.9, "step": 0.1}}
    options["top"] = {"min": 0.1, "max": 1.2, "step": 0.1, "when": "rate >= 0.2"}
    options["low"] = {"values": [-1, 2], "when": "on"}
    space = Space.from_dict({"options": options, "constraints": {"rule": rule}})
    (path := tmp_path / "model.xml").write_text(text := splconqueror_text(space)[0])
    back = Space.load(path)
    off = {name: back[name].low for name in ("top", "low")}
    valid = {tuple(off[name] if value is None else value for name, value in row.items()) for row in listed(space)}
    assert {tuple(row[name] for name in options) for row in listed(back)} == valid
    unconstrained = splconqueror_text(Space.from_dict({"options": options}))[0]
    assert (text.count("</constraint>") == unconstrained.count("</constraint>") + 1) == is_short


def listed(space):
    return space.decode(space.listing(1000))


def test_a_long_row_of_digits_in_a_programs_output():
    """A pattern that tries each split of the digits runs into the limit on searching."""
    reader = Reader({"pattern": None, "json": None, "file": None, "take": "min"})
    capture = Capture([reader])
    capture.feed(b"9" * 200_000 + b" done\n")
    capture.finish()
    with pytest.raises(Unreadable, match="not a finite number"):
        reader.value()


def test_a_template_whose_name_is_too_long_for_a_file(tmp_path):
    run = f"command = 'cat in.txt'\ntemplates = {{ 'in.txt' = '{'e' * 300}' }}"
    (path := tmp_path / "study.toml").write_text(f"[options]\nn = [1, 2]\n[run]\n{run}\n")
    with pytest.raises(InfluenceError, match="there is no template"):
        read_study(path)


def test_the_value_of_a_failed_run_does_not_hide_a_placeholder(tmp_path):
    (path := tmp_path / "runs.csv").write_text("n,cost,status\n1,4.5,ok\n2,-1,ok\n3,0,failed\n4,5.5,ok\n")
    assert read_dataset(path).status.tolist() == ["ok", "failed", "failed", "ok"]
