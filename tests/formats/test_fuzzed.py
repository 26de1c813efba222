"""Inputs on which fuzzing found a crash."""

import json
import shutil
from pathlib import Path

import pytest

from influence import InfluenceError
from influence.formats import read_dataset
from influence.select import load_selector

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
