"""Permutations, against orderings that are listed by itertools and judged by plain Python."""

import math
import runpy
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, InfluenceRegressor, Space, Study, load_model
from influence.formats.conversion import Conversion, convert
from influence.measure.settings.command import CommandLine
from influence.measure.settings.placeholders import Placeholders, Values
from influence.report.export.python import to_python
from influence.search.sampling import draw, recipes
from influence.space.expr.syntax import parse, text_of
from samplers import Recipe
from samplers.registry import SAMPLERS

LETTERS = "abcdefghijklmnopqrs"


def space_of(count, *rules, when=None, **others):
    order = {"permutation": list(LETTERS[:count])} | ({"when": when} if when else {})
    return Space.from_dict({"options": {"order": order, **others}, "constraints": {rule: rule for rule in rules}})


RULES = {
    "before(order, 'a', 'c') and before(order, 'c', 'b')": lambda o, t: o.index("a") < o.index("c") < o.index("b"),
    "order[0] in ['b', 'c'] and position(order, 'a') >= 2": lambda o, t: o[0] in "bc" and o.index("a") >= 2,
    "abs(position(order, 'a') - position(order, 'd')) == 1": lambda o, t: abs(o.index("a") - o.index("d")) == 1,
    "t == 2 implies order[3] != 'a' and position(order, 'b') < t": lambda o, t: (
        t != 2 or (o[3] != "a" and "b" in o[:2])
    ),
}


@pytest.mark.parametrize("count", [4, 7])
@pytest.mark.parametrize("rule", RULES)
def test_constraints_count_list_and_solve_as_brute_force_does(rule, count):
    space = space_of(count, rule, t=[1, 2])
    valid = {(",".join(o), t) for o in permutations(LETTERS[:count]) for t in (1, 2) if RULES[rule](o, t)}
    assert space.count() == len(valid)
    assert set(map(space.key, space.decode(space.listing(20_000)))) == valid
    assert parse(text_of(parse(rule))) == parse(rule)
    for row in space_of(count, t=[1, 2]).random(5, np.random.default_rng(0)):
        wish = space.decode(row[None])[0]
        assert space.key(space.complete({}, wish)) in valid
        assert space.key(space.closest({"t": 2}, wish)) in {key for key in valid if key[1] == 2}
        possible = any((wish["order"], t) in valid for t in (1, 2))
        assert (space.complete({"order": wish["order"]}) is not None) == possible


def test_twelve_items_under_constraints_that_no_random_draw_meets():
    chain = [f"before(order, '{late}', '{early}')" for early, late in pairwise(LETTERS[:11])]
    space = space_of(12, *chain)
    assert space.count() == 12  # only `l` is free
    orders = {one["order"] for one in space.decode(space.random(20, np.random.default_rng(0)))}
    assert len(orders) == 12
    assert {order.replace("l", "").replace(",", "") for order in orders} == {LETTERS[:11][::-1]}
    with pytest.raises(InfluenceError, match="no configuration satisfies") as refusal:
        space_of(12, *chain, "before(order, 'a', 'c')").check()
    assert "'d'" not in refusal.value.cause


def test_wide_permutations_are_counted():
    assert space_of(18).count() == math.factorial(18)
    assert space_of(18, "before(order, 'a', 'b')", "order[0] == 'c'").count() == math.factorial(17) // 2
    assert space_of(12, "position(order, 'a') + 1 == position(order, 'b')").count() == math.factorial(11)
    assert space_of(7, "before(order, 'a', 'b')", when="on", on=[False, True]).count() == 2521
    assert space_of(12, t=[1, 2]).restrict({"order": ",".join(LETTERS[:12][::-1])}).count() == 2


@pytest.mark.parametrize(
    ("entry", "rule", "message"),
    [
        ({"permutation": list(LETTERS)}, "true", "2 to 18 items, not 19"),
        ({"permutation": ["a", "a"]}, "true", "'a' twice"),
        ({"permutation": ["a,b", "c"]}, "true", "cannot be an item"),
        ({"permutation": ["a", "b"], "default": "a"}, "true", "not an ordering of a, b"),
        ({"permutation": ["a", "b"], "min": 1}, "true", "both permutation and min"),
        ({"permutation": ["a", "b"]}, "before(x, 'a', 'z')", "no item 'z'"),
        ({"permutation": ["a", "b"]}, "x[2] == 'a'", "no place 2"),
        ({"permutation": ["a", "b"]}, "x[0] < 'a'", "only be compared"),
        ({"permutation": ["a", "b"]}, "x > 1", "misuses a permutation"),
        ({"permutation": ["a", "b"]}, "x == 'a'", "never 'a'"),
        ([False, True], "position(x, 1) == 0", "not a permutation"),
    ],
)
def test_mistakes_are_named(entry, rule, message):
    with pytest.raises(InfluenceError, match=message):
        Space.from_dict({"options": {"x": entry}, "constraints": {"rule": rule}})


def test_a_command_gets_the_ordering_or_its_items():
    placeholders, values = Placeholders(space_of(3).options), Values({"order": "c,a,b"}, {})
    command = CommandLine.read("run {order} -o{order[0]} {order[-1]}", False, placeholders)
    assert command.argv(values) == ["run", "c,a,b", "-oc", "b"]
    assert placeholders.file("for {order[1]} {x[1]}").render(values) == "for a {x[1]}"
    with pytest.raises(InfluenceError, match=r"\{order\[3\]\} is no item"):
        placeholders.setting("{order[3]}")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["2,0,1", "0,1,2"], "permutation"),
        (["(2, 0, 1)", "(0, 1, 2)", None], "permutation"),
        (["8,16", "16,8", "8,8"], "choice"),
        (["a,b", "b,c"], "choice"),
        (["a,b", "a, b"], "choice"),
    ],
)
def test_a_column_of_orderings_is_a_permutation_that_keeps_its_spelling(cells, kind):
    space = Space.from_table(pd.DataFrame({"order": cells}))
    assert space["order"].kind == kind
    assert {one["order"] for one in space.decode(space.rows)} == set(cells)
    assert Space.from_dict(space.to_dict())["order"] == space["order"]


@pytest.mark.parametrize("name", [n for n, s in SAMPLERS.items() if not s.adaptive and n not in ("all", "grid")])
def test_samplers_give_valid_orderings_of_twelve_items(name):
    space = space_of(12, "order[0] != 'a'", t=[1, 2, 4], u=[1, 2, 4], v=[1, 2, 4])
    rows = draw(space, *recipes(Recipe(name, n=12)))
    assert len(rows) >= 7
    assert space.valid(rows).all()


def planted(configuration):
    order = configuration["order"].split(",")
    return 10 + 6 * (order.index("a") < order.index("f")) + 3 * (order[-1] != "c") + configuration["t"]


def test_a_table_of_some_orderings_gives_a_formula_for_all(tmp_path):
    space = space_of(8, t=[1, 2, 4])
    known, new = np.split(space.random(90, np.random.default_rng(0)), [60])
    model = InfluenceRegressor().fit(space.frame(known), list(map(planted, space.decode(known))))
    terms = set(model.terms_["term"][1:])
    assert terms == {"order: f before a", "order: c last", "t"}
    model.save(tmp_path / "model.json")
    (tmp_path / "formula.py").write_text(to_python(model))
    exported, truth = runpy.run_path(str(tmp_path / "formula.py"))["predict"], list(map(planted, space.decode(new)))
    assert load_model(tmp_path / "model.json").predict(space.frame(new)) == pytest.approx(truth)
    assert list(map(exported, space.decode(new))) == pytest.approx(truth)


def test_a_study_finds_the_best_of_ten_items_and_resumes(tmp_path):
    space = space_of(10, "before(order, 'b', 'd')", t=[4, 2, 1])
    study = Study(space, budget=30, folder=tmp_path / "out")
    study.optimize(planted, progress=False)
    assert planted(study.best) == 11
    assert Study(space, folder=tmp_path / "out").best == study.best


def test_optuna_choices_that_are_orderings_are_a_permutation():
    optuna = pytest.importorskip("optuna")
    from influence.optuna import InfluenceSampler
    from influence.search.optuna_space import InferredParams

    study, choices = optuna.create_study(sampler=InfluenceSampler(seed=0)), list(map(",".join, permutations("acfh")))
    study.optimize(lambda trial: planted({"order": trial.suggest_categorical("o", choices), "t": 0}), n_trials=8)
    assert InferredParams(study.trials, {}).space["o"].items == tuple("acfh")
    assert len({trial.params["o"] for trial in study.trials}) == 8
    assert study.best_value == 10


@pytest.mark.parametrize("suffix", [".xml", ".cnf"])
def test_a_format_of_levels_takes_few_orderings_and_refuses_many(tmp_path, suffix):
    study, output = tmp_path / "study.toml", tmp_path / f"space{suffix}"
    study.write_text("[options]\no = { permutation = [1, 2, 3] }\n[constraints]\nc = 'before(o, 1, 2)'")
    convert(Conversion(study, output))
    assert Space.load(output).count() == 3
    study.write_text("[options]\no = { permutation = [1, 2, 3, 4, 5, 6, 7] }")
    with pytest.raises(InfluenceError, match="5,040 orderings"):
        convert(Conversion(study, output))
