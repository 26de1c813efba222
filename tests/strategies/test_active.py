"""The sampler `active`, and the runs that `auto` gives to it. The contract of all strategies covers it too."""

import io
import math

import numpy as np
import pandas as pd
import pytest

from influence import AutoStrategy, Space
from influence.gp import GaussianProcess, HintedCoordinates
from influence.model import EVEN
from influence.search import draw
from influence.search.active.design import ActiveDesign
from influence.search.active.variance import VarianceReduction
from influence.search.strategies import make_strategy
from samplers import Recipe

STUDY = """
[options]
a = { min = 1, max = 8 }
b = ["x", "y", "z"]
c = { min = 0.0, max = 1.0, when = "b == 'z'" }
[constraints]
rule = "a > 2 or b != 'x'"
"""


def test_the_gain_is_what_a_process_with_that_run_is_surer_by(solver_space):
    rows = solver_space.random(50, np.random.default_rng(0))
    tried, candidates, reference = rows[:8], rows[8:14], rows[14:]
    covariance = EVEN.covariance(HintedCoordinates(solver_space))
    theta = np.random.default_rng(1).normal(0, 0.5, covariance.hyperprior.size)

    def variance(*parts):
        process = GaussianProcess(covariance, matrix := np.vstack(parts), np.zeros(len(matrix)), theta=theta)
        return process.predict_with_std(reference)[1] ** 2 + process.noise_std(reference) ** 2

    reduction = VarianceReduction(covariance, theta, candidates, reference).given(tried)
    reduction.add(0)
    reduction.add(1)
    before = variance(tried, candidates[:2])
    falls = [(before - variance(tried, candidates[:2], row)) / (2 * before**0.5) for row in candidates[2:]]
    gains = reduction.gains(np.ones(len(reference)))[2:]
    assert gains == pytest.approx(np.sum(falls, axis=1) / np.sqrt(before).sum(), rel=1e-5)


def test_it_learns_which_options_matter(pose, drive):
    """Two of eight options act, cell by cell. By chance, 45 runs leave five of their 30 cells empty."""
    space = Space.from_dict({"options": {"a": range(6), "b": range(5), **{name: range(4) for name in "cdefgh"}}})
    history = drive("active", pose(space), lambda c: math.exp(math.sin(c["a"]) * (1 + c["b"] / 2)), 45)
    assert len({(seen.configuration["a"], seen.configuration["b"]) for seen in history}) >= 27


def test_it_leaves_the_place_where_runs_fail(solver_space, solver_time, pose, drive):
    history = drive("active", pose(solver_space), lambda c: "failed" if c["tile"] > 16 else solver_time(c), 40)
    assert sum(seen.status != "ok" for seen in history[15:]) <= 5  # by chance, 15


def test_a_rare_level_gets_a_run():
    options = {"solver": ["cg", "direct"], **{name: range(10) for name in "abcd"}}
    space = Space.from_dict({"options": options, "constraints": {"rule": "solver == 'cg' or a + b + c + d == 0"}})
    assert "direct" in space.frame(draw(space, Recipe("active", 20))).solver.tolist()


def test_a_level_is_given_up_after_three_failures_and_not_after_one():
    space = Space.from_dict({"options": {"cycle": ["V", "W", "F"], **{name: range(6) for name in "abc"}}})
    rows = space.random(90, np.random.default_rng(0))
    for failures, again in ((1, True), (3, False)):
        tried = np.vstack([rows[rows[:, 0] == 2][:failures], rows[rows[:, 0] < 2]])[:40]
        failed = tried[:, 0] == 2
        chosen = ActiveDesign(space, 0).choose(tried, np.where(failed, np.nan, 1 + tried[:, 1])[None], failed)
        assert (chosen[0, 0] == 2) == again


def test_sample_plans_round_after_round(cli, tmp_path):
    (study := tmp_path / "study.toml").write_text(STUDY)
    answer = cli("sample", study, "--strategy", "active")
    first = pd.read_csv(io.StringIO(answer.out))
    assert "works in rounds" in answer.err
    assert len(first) == 15
    first.assign(time=first.a * (1 + first.c.fillna(0))).to_csv(runs := tmp_path / "runs.csv", index=False)
    second = pd.read_csv(io.StringIO(cli("sample", study, "--strategy", "active", "--measured", runs, "-n", 7).out))
    space, both = Space.load(study), pd.concat([first, second])
    assert len(both.drop_duplicates()) == 22
    assert space.valid(space.encode(both)).all()


@pytest.mark.parametrize(("flags", "message"), [(["active+sobol"], "crossed"), (["active", "-t", 2], "no setting")])
def test_sample_refuses_what_it_cannot_do(cli, tmp_path, flags, message):
    (study := tmp_path / "study.toml").write_text(STUDY)
    answer = cli("sample", study, "--strategy", *flags)
    assert answer.code == 2
    assert message in answer.err


def test_the_formula_gets_its_share_of_a_search_that_expects_only_small_gains(pose, drive):
    space = Space.from_dict({"options": {name: range(8) for name in "abcd"}})

    def rugged(c):
        return 10 ** np.random.default_rng(list(c.values())).normal(0, 0.02)

    history = drive("auto", pose(space, budget=45), rugged, 45)
    refining = [seen.purpose == "refine" for seen in history]
    without = drive(AutoStrategy(formula_share=0), pose(space, budget=45), rugged, 45)
    assert sum(refining) >= 5 + sum(seen.purpose == "refine" for seen in without)
    # With a larger budget, the same history goes on as a search.
    at = next(at for at, seen in enumerate(without) if refining[at] and seen.purpose == "search")
    assert make_strategy("auto", pose(space, budget=150)).propose(history[:at]).purpose == "search"


def test_a_search_that_expects_large_gains_keeps_its_runs(pose, drive):
    space = Space.from_dict({"options": {name: range(8) for name in "abcd"}})
    history = drive("auto", pose(space, budget=45), lambda c: 2 ** np.random.default_rng(list(c.values())).normal(), 45)
    assert sum(seen.purpose == "refine" for seen in history) < 10
