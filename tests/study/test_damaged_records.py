"""An edited `tune.json`, ticket or profile is refused by name, whatever its values have become."""

import json

import pytest

from influence import InfluenceError, load_profile
from influence.core.files import write_versioned
from influence.measure.tickets import Ticket, read_ticket
from influence.optimize.forecast import Forecast
from influence.study.folder.record import FILE, Choices, read_record, write_record
from influence.trials import Trial


def edit(path, change):
    path.write_text(json.dumps(json.loads(path.read_text()) | change))


@pytest.mark.parametrize(
    "change",
    [
        {"max_terms": ""},
        {"seed": -1},
        {"budget": True},
        {"where": [1]},
        {"forecasts": [{"configuration": {"a": []}, "predicted": 1, "low": None, "high": None}]},
        {"forecasts": [{"configuration": {}, "predicted": 10**400, "low": None, "high": None}]},
    ],
)
def test_the_record_of_tuning(tmp_path, change):
    written = Choices(budget=5, fix={"a": 1}, where=["a > 0"]), [Forecast({"a": 1, "b": None}, 2, None, 2.5)]
    write_record(tmp_path, *written)
    assert read_record(tmp_path)[:2] == written
    edit(tmp_path / FILE, change)
    with pytest.raises(InfluenceError, match=r"tune\.json: damaged"):
        read_record(tmp_path)


@pytest.mark.parametrize("change", [{"submission": True}, {"trial": {"id": "1", "configuration": {}}}])
def test_a_ticket(tmp_path, change):
    ticket = Ticket(tmp_path / "1.json", Trial({"a": True}, id=1, bound=2.0), {"sync": False})
    ticket.save()
    assert read_ticket(ticket.path) == ticket
    edit(ticket.path, change)
    with pytest.raises(InfluenceError, match=r"1\.json.*damaged"):
        read_ticket(ticket.path)


@pytest.mark.parametrize("change", [{"width": 10**400}, {"width": 3}, {"error": 1e308}, {"groups": []}])
def test_a_machine_s_profile(tmp_path, change):
    level = {"groups": [[0, 1]], "width": 2, "pieces": [{"from_bytes": 0, "seconds": 1, "seconds_per_byte": 0}]}
    path = tmp_path / "machine.json"
    write_versioned(path, "calibration", 1, {"levels": [level | {"error": 0}], "reduce_per_byte": 0})
    assert min(load_profile(path).costs("bcast", 8).values()) == 1
    edit(path, {"levels": [level | {"error": 0} | change]})
    with pytest.raises(InfluenceError, match=r"machine\.json.*damaged"):
        load_profile(path)
