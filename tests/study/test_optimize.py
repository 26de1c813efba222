"""The optimizer against brute force."""

import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from influence import Space
from influence.core.metric import Metric
from influence.model.fitting import model_from_formula
from influence.model.formula import Block, Formula, Term
from influence.optimize import LocalSearch, optimum
from influence.optimize.bounds import narrow
from influence.optimize.goal import Goal
from influence.space.expr.expression import Expression

SPACE = Space.from_dict(
    {
        "options": {
            "a": [False, True],
            "b": [False, True],
            "s": ["x", "y", "z"],
            "m": {"min": 1, "max": 5},
            "n": {"values": [1, 4, 16], "when": "s != 'x'"},
            "idle": [False, True],
        },
        "constraints": {"fits": "m * n <= 32", "needs": "a implies (b or m > 2)"},
    }
)
ROWS = SPACE.listing(1000)
BLOCKS = [("a", "==", 1), ("b", "!=", 1), ("s", "==", 1), ("s", "!=", 2), ("m", ">=", 3), ("n", "active", 0)]
BLOCKS += [(name, kind, 1) for name in "mn" for kind in ("linear", "square", "log", "inverse")]


def model(terms, name="time", space=SPACE, intercept=100.0, multiplicative=False):
    made = (Term(weight, tuple(Block(space.index(b[0]), *b) for b in blocks)) for weight, blocks in terms)
    return model_from_formula(space, Formula(intercept, tuple(made), multiplicative), Metric(name))


weights = st.integers(-50, 50).filter(bool).map(lambda weight: weight / 7)
formulas = st.lists(
    st.tuples(weights, st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=3, unique=True)), max_size=6
)


def unlisted(goal, top, **arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(optimum, "_LISTED_CELLS", 0)
        return optimum.find_optimum(goal, top, **arguments)


@settings(max_examples=40)
@given(formulas, formulas, st.sampled_from([1, -1]), st.sampled_from([{}, {"a": True}, {"n": 16}]), st.booleans())
def test_cp_sat_agrees_with_brute_force(time, memory, sign, fix, bounded):
    models, space = {"time": model(time), "memory": model(memory, "memory")}, SPACE.restrict(fix)
    allowed = ROWS[space.valid(ROWS)]
    limit = float(np.median(models["memory"].predict_codes(allowed))) + 1e-3
    if bounded:
        allowed = allowed[models["memory"].predict_codes(allowed) < limit]
    found = unlisted(Goal(space, models, {"time": sign}, (Expression(f"memory < {limit}"),) * bounded), 5)
    assert found.caveat is None and found.method == "cp-sat"
    assert space.valid(found.rows).all() and len({row.tobytes() for row in found.rows}) == len(found.rows)
    expected = np.sort(sign * models["time"].predict_codes(allowed))[:5]
    assert sign * models["time"].predict_codes(found.rows) == pytest.approx(expected)


def test_an_option_without_effect_keeps_its_default():
    goal = Goal(SPACE, {"time": model([(-3.0, [("m", "linear", 1)])])}, {"time": 1})
    for found in (optimum.find_optimum(goal), unlisted(goal, 1)):
        assert SPACE.decode(found.rows) == [SPACE.default | {"m": 5}]


def test_a_local_search_leaves_idle_options_at_their_defaults():
    space = Space.from_dict({"options": {f"x{at}": {"min": 0.0, "max": 1.0, "default": 0.25} for at in range(60)}})
    bowl = [(-6, [("x0", "linear", 0)]), (5, [("x0", "square", 0)]), (-1, [("x1", "linear", 0)])]
    found = optimum.find_optimum(Goal(space, {"time": model(bowl, space=space)}, {"time": 1}))
    assert found.method == "local search"
    assert found.rows[0] == pytest.approx([0.6, 1, *[0.25] * 58], abs=1e-3)


def test_a_local_search_among_very_many_numbers_finds_each_ones_best():
    space = Space.from_dict({"options": {f"x{at}": {"min": 0, "max": 20} for at in range(100)}})
    best, rng = np.arange(100) % 21, np.random.default_rng(0)
    search = LocalSearch(space, lambda rows: -np.abs(rows - best).sum(axis=1), rng, {}, np.empty((0, 100)))
    row = space.defaults
    for _ in range(30):
        [(rows, _)] = search.steps([row])
        assert len(rows) < 1100
        row = search.best
    assert row.tolist() == best.tolist()


def test_running_out_of_time_is_not_a_proof():
    found = unlisted(Goal(SPACE, {"time": model([(-3.0, [("m", "linear", 1)])])}, {"time": 1}), 1, time_limit=0)
    assert "time limit" in found.caveat
    assert SPACE.valid(found.rows).all() and len(found.rows) == 1


def test_the_solver_leaves_ctrl_c_to_python():
    heard = []
    before = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        assert unlisted(Goal(SPACE, {"time": model([(-3.0, [("m", "linear", 1)])])}, {"time": 1}), 1).caveat is None
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)
    assert heard


@pytest.mark.parametrize(
    ("where", "bounds", "rows"),
    [
        ("memory < 9 && (a and b) and s in ['x', 'y'] and 1 < memory < 5", ["memory < 9", "1 < memory < 5"], 34),
        ("memory < 9 and a or b", ["memory < 9 and a or b"], len(ROWS)),
    ],
)
def test_the_parts_of_a_condition_that_name_no_metric_narrow_the_space(where, bounds, rows):
    space, found = narrow(SPACE, ["memory"], {}, [where])
    assert (list(map(str, found)), space.count()) == (bounds, rows)


def test_a_continuous_option_is_refined_but_not_proven(cli, tmp_path):
    space = Space.from_dict({"options": {"x": {"min": 0.1, "max": 10.0}}})
    model([(1.0, [("x", "linear", 0)]), (2.0, [("x", "inverse", 0.1)])], space=space).save(tmp_path / "m.json")
    result = cli("optimize", tmp_path / "m.json", "--json").json
    assert result["best"]["configuration"]["x"] == pytest.approx(2**0.5, abs=0.02)
    assert result["proven"] is False and "x" in result["reason"]


@pytest.fixture
def saved(tmp_path):
    model([(-10.0, [("m", "linear", 1)]), (-5.0, [("a", "==", 1)])]).save(tmp_path / "time.json")
    model([(4.0, [("m", "square", 1)])], "memory", intercept=0.0).save(tmp_path / "memory.json")
    return tmp_path / "time.json", tmp_path / "memory.json"


@pytest.mark.parametrize(
    ("flags", "predicted"),
    [
        ([], 45),
        (["--maximize"], 90),
        (["--fix", "a=0"], 50),
        (["--fix", "n=16"], 75),
        (["--where", "m < 4", "--where", "not a"], 70),
        (["--where", "memory <= 36"], 65),
    ],
)
def test_the_command_honours_the_selection(cli, saved, flags, predicted):
    result = cli("optimize", *saved, *flags, "--json").json
    assert result["best"]["predicted"] == predicted and result["proven"]


def test_the_front_has_every_trade_off(cli, saved):
    front = cli("optimize", *saved, "--pareto", "--json").json["front"]
    assert [point["metrics"] for point in front] == [
        {"time": 95 - 10 * m, "memory": 4 * m * m} for m in range(5, 0, -1)
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--fix", "idel=1"], "Did you mean 'idle'"),
        (["--fix", "m=9"], "1 to 5"),
        (["--fix", "m"], "NAME=VALUE"),
        (["--fix", "n=16", "--fix", "m=5"], "fits"),
        (["--where", "memory < 1"], "Loosen"),
        (["--where", "memroy < 1"], "Did you mean 'memory'"),
        (["--where", "memory < 'a'"], "is text"),
    ],
)
def test_an_impossible_selection_says_why(cli, saved, flags, words):
    call = cli("optimize", *saved, *flags)
    assert call.code == 2 and words in call.err


def test_an_input_is_never_tuned(cli, tmp_path):
    space = Space.from_dict({"options": {"size": {"values": [1, 100], "role": "input"}, "gpu": [False, True]}})
    terms = [(1.0, [("size", "linear", 0), ("gpu", "!=", 1)]), (20.0, [("gpu", "==", 1)])]
    model(terms, space=space).save(tmp_path / "m.json")
    answers = cli("optimize", tmp_path / "m.json", "--json").json["by_input"]
    assert [answer["best"]["configuration"] for answer in answers] == [
        {"size": 1, "gpu": False},
        {"size": 100, "gpu": True},
    ]
