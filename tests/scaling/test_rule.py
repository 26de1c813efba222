"""The rule from a study's inputs to whole configurations, as its exports make it."""

import itertools
import json
import math
import random
import runpy
import shutil
import subprocess

import numpy as np
import pytest

from influence import InfluenceError, Space, Study
from influence.select import export_rule
from influence.select.export.configurations import c_rule, python_rule, rule_data
from influence.select.reading import input_space
from influence.select.rule.conditions import condition_of, holds
from influence.select.rule.rule import Rule
from influence.select.selector import Selector
from influence.space import Expression

needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
SIZES = [16, 32, 64, 128, 256, 512]
ODD = 'x"\\??/*/ """\n\'µ%s'


def given(values):
    return {"values": values, "role": "input"}


def measured(folder, options, cost, constraints=None, keep=lambda x: True, **how):
    """A study in which every valid configuration that is to be kept has been run."""
    space = Space.from_dict({"options": options, "constraints": constraints or {}})
    study = Study(space, folder=folder, **how)
    for x in filter(keep, space.decode(space.listing(1000))):
        study.tell(x, cost(x))
    return space


def python_of(text, folder):
    (folder / "rule.py").write_text(text, encoding="utf-8")
    return runpy.run_path(str(folder / "rule.py"))["choose_configuration"]


def run_c(text, main, folder, *arguments):
    (folder / "r.c").write_text(f"{text}#include <stdio.h>\nint main(int n, char **v) {{ (void)n; (void)v; {main} }}\n")
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "r.c", "-o", "r", "-lm"], cwd=folder, check=True
    )
    return subprocess.check_output([folder / "r", *(one.encode() for one in arguments)]).decode()


def crossing(x):
    """Direct wins up to 90, and the tile hardly matters."""
    return (x["size"] ** 2 if x["solver"] == "direct" else 90 * x["size"]) * (1 + x["tile"] / 20_000)


CROSSING = {"solver": ["direct", "cg"], "tile": [8, 16, 32], "size": given(SIZES)}


def test_a_crossover_is_found_and_holds_between_and_beyond_the_sizes(tmp_path):
    measured(tmp_path / "s", CROSSING, crossing)
    made = export_rule(tmp_path / "s", "python")
    choose = python_of(made.text, tmp_path)
    assert [choose(size)["solver"] for size in (1, 16, 70, 110, 512, 10**6)] == ["direct"] * 3 + ["cg"] * 3
    assert len(made.facts["configurations"]) == 2 and choose(16) == {"solver": "direct", "tile": 8}
    assert made.facts["loss"]["study"] == {
        "inputs": 6,
        "measured": 6,
        "failing": 0,
        "mean": 0,
        "high": 0,
        "worst": 0,
    } | {name: pytest.approx(0, abs=1e-9) for name in ("mean", "high", "worst")}


def test_the_loss_is_that_of_rules_that_never_saw_the_input_and_an_unknown_one_gets_the_best_on_average(tmp_path):
    times = {"a": (1, 4, 1.5), "b": (4, 1, 1.5), "c": (4, 4, 1), "d": (4, 4, 1)}
    options = {"way": ["p", "q", "r"], "job": given([*times, "unmeasured"])}
    cost = lambda x: times[x["job"]]["pqr".index(x["way"])] * 10 ** "abcd".index(x["job"])  # noqa: E731
    measured(tmp_path / "s", options, cost, keep=lambda x: x["job"] in times)
    made = export_rule(tmp_path / "s", "python")
    choose = python_of(made.text, tmp_path)
    assert "".join(choose(job)["way"] for job in (*times, "unmeasured", "new")) == "pqrrrr"
    loss = made.facts["loss"]["left_out"]
    assert (loss["measured"], loss["mean"], loss["worst"]) == (4, pytest.approx(1.5**0.5 - 1), pytest.approx(0.5))
    said = " ".join(made.summary.split())
    assert (
        "On inputs left out in turn it loses 22% on average and 50% at worst (measured on 4; the mean could be 48%)."
        in said
    )
    assert "job is none of a, b" in said


def test_one_lucky_value_in_noisy_runs_gets_no_rule_of_its_own(tmp_path):
    def cost(x):
        value = 1 if x["way"] == "usual" else 0.92 if x["size"] == 64 else 1.3
        return [0.9 * value, value, 1.1 * value]

    measured(tmp_path / "s", {"way": ["usual", "lucky"], "size": given([32, 64, 128])}, cost)
    assert [one["options"] for one in export_rule(tmp_path / "s", "json").facts["configurations"]] == [{"way": "usual"}]


def test_pairs_that_were_not_run_are_predicted_and_said_to_be(tmp_path):
    options = {"solver": ["slow", "fast"], "threads": [1, 2, 4], "size": given(SIZES)}
    cost = lambda x: x["size"] ** 2 / x["threads"] * (3 if x["solver"] == "slow" else 1)  # noqa: E731
    measured(tmp_path / "s", options, cost, keep=lambda x: cost(x) > x["size"] ** 2 / 4 or x["size"] < 100)
    made = export_rule(tmp_path / "s", "json")
    stored = json.loads(made.text)
    assert stored["tree"] == 0 and stored["configurations"][0]["options"] == {"solver": "fast", "threads": 4}
    assert stored["loss"]["left_out"]["measured"] == 3 and "measured on 3 and predicted on 3" in " ".join(
        made.summary.split()
    )


@pytest.mark.parametrize("bounded", [False, True])
def test_a_configuration_is_not_chosen_where_it_failed_or_broke_a_bound(tmp_path, bounded):
    def cost(x):
        memory = x["size"] * (10 if x["solver"] == "direct" else 1)
        return None if memory > 1000 and not bounded else {"value": 1 + (x["solver"] == "cg"), "memory": memory}

    measured(tmp_path / "s", {"solver": ["direct", "cg"], "size": given(SIZES)}, cost, bounds=["memory < 1000"])
    choose = python_of(export_rule(tmp_path / "s", "python").text, tmp_path)
    assert [choose(size)["solver"] for size in (16, 64, 101, 128, 9999)] == ["direct"] * 2 + ["cg"] * 3


def test_a_metric_without_ratios_that_is_maximised_has_its_loss_as_an_amount(tmp_path):
    cost = lambda x: {"score": 5 * (x["way"] == x["job"]) - 7}  # noqa: E731
    measured(tmp_path / "s", {"way": ["a", "b"], "job": given(["a", "b"])}, cost, metrics={"score": "max"})
    made = export_rule(tmp_path / "s", "python")
    assert [python_of(made.text, tmp_path)(job)["way"] for job in "ab"] == ["a", "b"]
    assert "left out in turn it loses 5 on average" in " ".join(made.summary.split())


@needs_c
def test_every_answer_meets_the_constraints_at_any_size(tmp_path):
    options = {"tile": [1, 8, 32], "block": {"values": [2, 4], "when": "size > 100"}, "size": given(SIZES)}
    cost = lambda x: x["size"] / x["tile"] * (x["block"] or 1)  # noqa: E731
    measured(tmp_path / "s", options, cost, {"fits": "size % tile == 0"}, keep=lambda x: x["tile"] > 1)
    made, sizes = export_rule(tmp_path / "s", "python"), range(1, 700)
    chosen = list(map(python_of(made.text, tmp_path), sizes))
    for size, x in zip(sizes, chosen, strict=True):
        assert size % x["tile"] == 0 and x["block"] == (2 if size > 100 else None)
    assert [chosen[size - 1]["tile"] for size in (16, 64, 96, 512, 640)] == [8, 32, 32, 32, 32]
    assert all(one["was_run"] == (one["options"]["tile"] > 1) for one in made.facts["configurations"])
    main = "for (n = 1; n < 700; n++) { const struct configuration *c = choose_configuration(n);"
    main += 'printf("%lld,%lld,%d ", c->tile, c->block, c->has_block); }'
    printed = run_c(export_rule(tmp_path / "s", "c").text, main, tmp_path).split()
    assert printed == [f"{x['tile']},{x['block'] or 0},{int(bool(x['block']))}" for x in chosen]


def test_where_nothing_is_valid_there_is_no_answer(tmp_path):
    measured(tmp_path / "s", {"tile": [8, 16], "size": given([16, 32])}, lambda x: 1 / x["tile"], {"c": "tile <= size"})
    made = export_rule(tmp_path / "s", "python")
    choose = python_of(made.text, tmp_path)
    assert [choose(size)["tile"] for size in (8, 15, 16)] == [8, 8, 16]
    assert [notice.kind for notice in made.notices if "size = 1." in notice.message] == ["no-configuration"]
    with pytest.raises(ValueError, match="no configuration"):
        choose(7)


@needs_c
def test_any_text_in_names_and_values_stays_text(tmp_path):
    options = {ODD: ["plain", ODD], "int": [0.5], "has_int": [True], "9": [2], "dict": given(["plain", ODD])}
    options |= {"number": given([4]), "Number": given([False]), "x */ y": given(["-"])}
    cost = lambda x: {ODD + "!": 1 + (x[ODD] != x["dict"])}  # noqa: E731
    measured(tmp_path / "s", options, cost, {"c": "`9` <= number"}, metrics={ODD + "!": "min"})
    choose = python_of(export_rule(tmp_path / "s", "python").text, tmp_path)
    assert choose(ODD, 4, False, "-") == {ODD: ODD, "int": 0.5, "has_int": True, "9": 2}
    main = 'for (n = 1; n < 3; n++) { const struct configuration *c = choose_configuration(v[n], 4, 0, "");'
    main += 'printf("%s|%g|%d|%lld|", c->x_s, c->int_, c->has_int, c->option_9); }'
    assert run_c(export_rule(tmp_path / "s", "c").text, main, tmp_path, "plain", ODD) == f"plain|0.5|1|2|{ODD}|0.5|1|2|"
    assert json.loads(export_rule(tmp_path / "s", "json").text)["tree"]["if"][:2] == ["dict", "=="]


def random_number(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(["n", "n", "x", "tile", "omega", "fast", "wide", "extra", "0", "2", "0.1", "-3"])
    form = rng.choice(
        [
            *(f"({{}} {op} {{}})" for op in ("+", "-", "*", "/", "//", "%")),
            *(f"{name}({{}})" for name in ("abs", "sqrt", "log2", "floor", "ceil", "-")),
            *("min({}, {})", "max({}, {})", "({}) ** 2", "exp({} / 100)"),
            f"({{}} if {random_test(rng, depth - 1)} else {{}})",
            f"({random_test(rng, depth - 1)})",
        ]
    )
    return form.format(random_number(rng, depth - 1), random_number(rng, depth - 1))


def random_test(rng, depth):
    if depth and rng.random() < 0.4:
        form = rng.choice(["({} and {})", "({} or {})", "(not {})", "({} implies {})"])
        return form.format(random_test(rng, depth - 1), random_test(rng, depth - 1))
    if rng.random() < 0.3:
        return rng.choice(["job == 'a'", "job != way", "wide", "active(extra)", "active(omega)", "job in ['b', 'c']"])
    return f"{random_number(rng, depth)} {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {random_number(rng, depth)}"


@needs_c
def test_random_constraints_mean_the_same_in_the_study_in_python_in_c_and_in_json(tmp_path):
    rng, rules, wanted = random.Random(0), [], []
    options = {"way": ["a", "b"], "tile": [2, 3], "fast": [False, True], "omega": {"values": [0.3], "when": "fast"}}
    options |= {
        "n": given([-6, 0, 1, 3, 8]),
        "x": given([0.2, 0.3]),
        "job": given([*"abc"]),
        "wide": given([False, True]),
    }
    options["extra"] = given([4]) | {"when": "wide"}
    plain = Space.from_dict({"options": options})
    rows, inputs = plain.listing(1000), input_space(plain, plain.inputs)
    for _ in range(150):
        test = f"({random_test(rng, 2)}) and (tile > 0 or n > 0)"
        space, row = Space.from_dict({"options": options, "constraints": {"c": test}}), rng.choice(rows)
        same = rows[(np.nan_to_num(rows[:, :4]) == np.nan_to_num(row[:4])).all(axis=1)]
        rules.append(condition_of(space, row))
        wanted.append(space.valid(same).tolist())
    points = np.nan_to_num(same[:, 4:], nan=4)
    assert 0.3 < np.mean(wanted) < 0.8 and sum(0 < np.mean(each) < 1 for each in wanted) > 60
    rule = Rule(plain, Selector(inputs, "0", ("0",), None, None, None), rows[:150], tuple(rules))
    (tmp_path / "rule.py").write_text(python_rule(rule, ""))
    valid, asked = runpy.run_path(str(tmp_path / "rule.py"))["_valid"], inputs.decode(points)
    assert [[bool(valid(at, *x.values())) for x in asked] for at in range(150)] == wanted
    calls = "".join('putchar(48 + rule_valid(n, {n}, {x}, "{job}", {wide:d}, {extra}));'.format(**x) for x in asked)
    printed = run_c(c_rule(rule, "Random."), f"for (n = 0; n < 150; n++) {{ {calls} }}", tmp_path)
    assert printed == "".join(str(int(one)) for one in itertools.chain(*wanted))
    texts = (Expression(one["valid_if"] or "true") for one in rule_data(rule)["configurations"])
    assert [np.broadcast_to(text.holds(inputs.columns(points)), len(points)).tolist() for text in texts] == wanted


def test_a_study_without_inputs_or_without_a_good_run_is_refused(tmp_path):
    measured(tmp_path / "a", {"tile": [8, 16]}, lambda x: math.pi)
    measured(tmp_path / "b", {"tile": [8, 16], "size": given([1, 2])}, lambda x: None)
    for folder, cause in (("a", "inputs"), ("b", "no run has succeeded")):
        with pytest.raises(InfluenceError, match=cause):
            export_rule(tmp_path / folder, "python")


def test_a_constraint_on_the_items_of_an_input_is_judged_at_each_ordering():
    options = {"vector": [False, True], "layout": {"permutation": [*"xyz"], "role": "input"}}
    space = Space.from_dict({"options": options, "constraints": {"c": "vector implies layout[2] == 'x'"}})
    condition = condition_of(space, space.encode([{"vector": True, "layout": "y,z,x"}])[0])
    inputs = input_space(space, space.inputs)
    valid = holds(condition, inputs, inputs["layout"].codes[:, None])
    assert valid.tolist() == [layout.endswith("x") for layout in space["layout"].values]
