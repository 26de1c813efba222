"""What the report says of the inputs, against planted formulas over twelve workloads of very different scales."""

import re

import numpy as np
import pytest

from influence import Space
from influence.model import fit_model, input_effects
from influence.report.analysis.subject import Subject
from influence.report.render.text import render_text
from influence.report.sections import inputs

SWITCH = [False, True]
OPTIONS = {"simd": SWITCH, "cache": SWITCH, "idle": SWITCH, "threads": [1, 2, 4, 8]}
SPACE = Space.from_dict({"options": OPTIONS | {"job": {"values": [f"w{n}" for n in range(12)], "role": "input"}}})
ROWS = SPACE.listing(1000)


def planted(cache, runs, noise, seed):
    """`cache` gives that option's log effect on each job. Returns the model and the true times."""
    rng, (simd, cached, _, threads, job) = np.random.default_rng(seed), ROWS.T
    job = job.astype(int)
    times = np.exp(rng.uniform(-4, 7, 12)[job] - 0.5 * simd + np.array(cache)[job] * cached) / threads**0.3
    run = rng.choice(len(ROWS), runs, replace=False)
    return fit_model(SPACE, ROWS[run], (times[run] * rng.lognormal(0, noise, runs))[:, None], "time"), times


def kinds(model):
    return {effect.factor.name: effect.kind for effect in input_effects(model).effects}


def test_a_planted_turn_is_found_with_its_inputs_and_sizes():
    model, times = planted([-0.4, 0.3, 0.3] * 4, 100, 0.03, 0)
    assert np.abs(np.log(model.predict_codes(ROWS) / times)).mean() < 0.03
    assert kinds(model) == {"simd": "holds", "threads": "holds", "cache": "turns"}
    text = " ".join(render_text(inputs.blocks(Subject(model))).split())
    assert text.startswith("The better value of cache depends on the input.")
    said = re.search(
        r"cache reverses (\w+) beats \w+ by (\S+)x at job = w(\d+), but loses by (\S+)x at job = w(\d+)", text
    )
    for helps, ratio, job in ((said[1] == "true", *said.group(2, 3)), (said[1] != "true", *said.group(4, 5))):
        assert helps == (int(job) % 3 == 0) and float(ratio) == pytest.approx(np.exp(0.4 if helps else 0.3), rel=0.08)
    assert float(re.search(r"simd holds everywhere true beats false by (\S+)x", text)[1]) == pytest.approx(1.65, 0.05)


def test_an_effect_on_some_inputs_alone_neither_holds_nor_turns():
    assert kinds(planted([-0.7, 0, 0] * 4, 120, 0.03, 1)[0])["cache"] == "partly"


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_not_taken_for_a_turn(seed):
    found = kinds(planted([0] * 12, 80, 0.15, seed)[0])
    assert found["simd"] == "holds" and "turns" not in found.values()


def test_a_sum_turns_where_two_growths_cross():
    options = {"solver": ["direct", "cg"], "simd": SWITCH, "n": {"values": [10, 30, 100, 300, 1000], "role": "input"}}
    space = Space.from_dict({"options": options})
    solver, simd, n = (rows := space.listing(99)).T
    model = fit_model(space, rows, (np.where(solver, 60 * n, n**2) + 300 - 200 * simd)[:, None], "time")
    assert kinds(model) == {"solver": "turns", "simd": "partly"}
