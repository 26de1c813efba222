import math

import numpy as np
import pytest

from influence import Space
from influence.search.auto.products import SizeProducts
from influence.search.auto.strategy import AutoStrategy


def tree(parent):
    """Of 1,029 configurations, "ilu" has four and "direct" one."""
    options = {"pc": parent}
    for branch in parent[:2]:
        options |= {f"{name}{branch}": {"min": 1, "max": 8, "when": f"pc == {branch!r}"} for name in "abc"}
    return Space.from_dict({"options": options | {"fill": {"min": 0, "max": 3, "when": f"pc == {parent[2]!r}"}}})


def tree_time(c):
    if c["fill"] is not None:
        return [9.0, 6.0, 3.0, 1.0][c["fill"]]
    return 4 + sum(value for name, value in c.items() if name != "pc" and value) / 10


@pytest.mark.parametrize("seed", range(3))
def test_each_branch_is_tried_at_once_and_again_after_a_poor_start(seed, pose, drive):
    history = drive("auto", pose(tree(["mg", "amg", "ilu", "direct"]), seed=seed), tree_time, 20, 1.0)
    assert len({seen.configuration["pc"] for seen in history[:4]}) == min(4, len(history))
    assert history[-1].configuration["fill"] == 3


def test_a_branch_of_a_number_is_tried_at_once(pose, drive):
    history = drive("auto", pose(tree([1, 2, 3])), tree_time, 3)
    assert {seen.configuration["pc"] for seen in history} == {1, 2, 3}


@pytest.mark.parametrize("broken", [False, True])
def test_a_level_whose_first_run_failed_gets_two_more(broken, pose, drive):
    space = Space.from_dict({"options": {"cycle": ["V", "W", "F"], "x": range(1, 30), "y": range(1, 30)}})
    tried = []

    def time(c):
        if c["cycle"] != "F":
            return 100 + c["x"] + c["y"]
        tried.append(c)
        return "failed" if broken or len(tried) == 1 else 50

    history = drive("auto", pose(space), time, 18)
    assert len(tried) == 3 if broken else any(seen.values("time") == (50,) for seen in history)


def test_the_surrogate_learns_which_products_of_sizes_matter(pose):
    sides = [1, 2, 4, 8, 16, 32, 64]
    space = Space.from_dict({"options": dict.fromkeys(["bx", "tx", "by", "ty"], sides)})

    def time(c):
        return (1 + math.log2(c["bx"] * c["by"] / 128) ** 2 / 4) * (1 + math.log2(c["tx"] * c["ty"] / 8) ** 2 / 4)

    rows = space.random(400, np.random.default_rng(0))
    costs = np.log([time(c) for c in space.decode(rows)])

    def error(strategy):
        strategy.prepare(pose(space))
        return np.abs(strategy.model.fit(rows[:30], costs[:30]).predict(rows[30:]) - costs[30:]).mean()

    assert error(AutoStrategy()) < 0.5 * error(AutoStrategy(product_weight=0))


def test_equal_products_have_equal_axes_and_their_number_is_limited():
    space = Space.from_dict({"options": {"x": [1, 2, 4, 8], "y": [2, 4, 8], "pad": [0, 4, 8]}})
    products, rows = SizeProducts(space, range(3)), np.array([[1, 2, 0], [2, 8, 4], [8, 2, 0], [8, 8, 8.0]])
    assert products.positions(rows)[:, 0] == pytest.approx([-1, 0.2, 0.2, 1])
    assert products.axes(rows)[1] == pytest.approx(products.axes(rows)[2])
    many = Space.from_dict({"options": {f"x{at}": [1, 2, 4] for at in range(40)}})
    assert SizeProducts(many, range(40)).count == 15
