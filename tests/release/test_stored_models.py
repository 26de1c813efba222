"""What each version of the model file knows of its runs. The examples are never regenerated."""

import json
from pathlib import Path

import pandas as pd
import pytest

from influence import load_model

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["table-model.json", "space-model.json"])
def test_version_2_has_every_outcome(cli, name):
    model, table = STORED / "0.2.0" / name, STORED / "0.2.0" / "runs.csv"
    result, runs = cli("predict", model, table, "--json").json, pd.read_csv(table)
    assert result["outcome"] == runs.status.tolist()
    assert [value for value in result["measured"] if value] == runs.time[runs.status == "ok"].tolist()
    assert cli("optimize", model, "--json").json["best"]["configuration"] == {"threads": 8, "tile": 64}


@pytest.mark.parametrize("learner", ["stepwise", "blend", "tensor", "hybrid"])
def test_version_1_keeps_its_values_when_saved_again(learner, tmp_path):
    path = STORED / "0.1.0" / f"{learner}.json"
    load_model(path).save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    assert again["version"] == 2 and again["measured"]["values"] == json.loads(path.read_text())["measurements"]["y"]


def test_a_model_of_version_1_that_dropped_values_says_so(cli, tmp_path):
    stored = json.loads((STORED / "0.1.0" / "stepwise.json").read_text())
    (tmp_path / "m.json").write_text(json.dumps(stored | {"rows": 5000}))
    assert "of its 5,000 values. Fit it again" in cli("optimize", tmp_path / "m.json").err
