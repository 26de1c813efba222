"""`status` and `optimize` answer a study across inputs as it was asked."""

import pytest

from influence import Space, Study

# By the geometric mean a wins, by the total b, and by the worst c. The quickest fails on one input.
TIMES = {"d": (30, 30, 30), "a": (1, 1, 64), "b": (2, 3, 20), "c": (15, 15, 15), "e": (0.5, None, 0.5)}
SPACE = Space.from_dict({"options": {"mode": list(TIMES), "n": {"values": [0, 1, 2], "role": "input"}}})


@pytest.mark.parametrize(("across", "mode", "value"), [("geomean", "a", 4), ("total", "b", 25), ("worst", "c", 15)])
def test_one_answer_for_all_inputs(cli, tmp_path, across, mode, value):
    study = Study(SPACE, "all", folder=tmp_path, across=across)
    study.tell({"mode": "d", "n": 0}, 30)
    assert cli("status", tmp_path, "--json").json["best"] == []
    study.optimize(lambda c: TIMES[c["mode"]][c["n"]], repeatable=False, progress=False)
    (best,) = cli("status", tmp_path, "--json").json["best"]
    facts = cli("optimize", tmp_path, "--json").json
    for answer in (best, facts["best"], facts["best_measured"]):
        assert (answer["configuration"], answer["measured"]) == ({"mode": mode}, pytest.approx(value))
    assert facts["across"] == best["across"] == across and facts["by_input"] == []
    assert "For all inputs" in cli("optimize", tmp_path, "--top", 2).out
    assert cli("optimize", tmp_path, "--fix", "n=1", "--json").json["best"]["configuration"] == {"mode": "a", "n": 1}


def test_a_configuration_that_was_never_run_can_be_the_answer(cli, tmp_path):
    options = {name: [False, True] for name in "abc"} | {"n": {"values": [1, 2], "role": "input"}}
    space = Space.from_dict({"options": options})
    study = Study(space, folder=tmp_path, across="total")
    for c in space.decode(space.listing(16)):
        if not (c["a"] and c["b"] and not c["c"]):
            study.tell(c, 100 - 10 * c["a"] - 20 * c["b"] + 5 * c["c"] + 7 * c["n"])
    facts = cli("optimize", tmp_path, "--json").json
    assert facts["best"]["configuration"] == {"a": True, "b": True, "c": False} and facts["best"]["measured"] is None
    assert (facts["best"]["predicted"], facts["best_measured"]["measured"]) == pytest.approx((161, 171))
