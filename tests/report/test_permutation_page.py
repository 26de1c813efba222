"""A formula of every relation among items: the calculator, the exports and `predict` against plain Python."""

import runpy

import numpy as np
import pytest
from test_page import PICK, ask, calculator_page, predicted

from influence import Space
from influence.model.fitting import model_from_formula
from influence.model.formula import Block, Formula, Term
from influence.report.export import to_latex, to_python
from influence.space import Relation

RELATIONS = {
    Relation("before", 0, 2): 1,
    Relation("next", 1, 0): 2,
    Relation("at", 2, 0): 4,
    Relation("position", 1): 8,
}


def truth(order):
    a, b, c = map(order.split(",").index, "abc")
    return 1 + (a < c) + 2 * (b + 1 == a) + 4 * (c == 0) + 8 * b


@pytest.mark.parametrize("items", ["abcd", "abcdefghijklmnopqr"])
def test_all_agree_on_every_relation(items, open_page, cli, tmp_path):
    rules = {"late": "position(order, 'd') > 0 or order[1] == 'a'"}
    space = Space.from_dict({"options": {"order": {"permutation": list(items)}}, "constraints": rules})
    terms = tuple(Term(weight, (Block.relating(space, "order", one),)) for one, weight in RELATIONS.items())
    model = model_from_formula(space, Formula(1.0, terms), "time")
    model.save(tmp_path / "model.json")
    (tmp_path / "formula.py").write_text(to_python(model))
    rows = space.random(20, np.random.default_rng(0))
    expected = [truth(one["order"]) for one in space.decode(rows)]
    assert list(predicted(cli, tmp_path / "model.json", space, rows, tmp_path)[:, 0]) == expected
    assert list(map(runpy.run_path(str(tmp_path / "formula.py"))["predict"], space.decode(rows))) == expected
    assert "b right before a" in to_latex(model).replace("\\ ", " ")

    page = open_page(calculator_page(model, tmp_path / "page.html"))
    assert [(one["values"][0], one["problems"]) for one in ask(page, space, rows)] == [(v, []) for v in expected]
    (broken,) = page.evaluate(PICK, [{"order": ",".join("dcba" + items[4:])}])
    assert "breaks late" in broken["problems"][0]
    if len(items) > 4:
        (mistyped,) = page.evaluate(PICK, [{"order": "a,b,b"}])
        assert mistyped["values"] is None
        assert any("takes each of a, b, c" in problem for problem in mistyped["problems"])
