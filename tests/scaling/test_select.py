import itertools
import math

import numpy as np
import pandas as pd
import pytest

from influence.report.write import write_document
from influence.select import selector
from influence.select.learning.rules import _joined
from influence.select.report.page import selector_document
from influence.space.options.choice import ChoiceOption


def tree(p, m):
    return math.log2(p) * (5 + m / 1000)


def ring(p, m):
    return 15 * p + m / 2000


CROSSING = {"tree": tree, "ring": ring, "default": lambda p, m: 1.5 * min(tree(p, m), ring(p, m))}


@pytest.fixture
def learn(cli, tmp_path):
    """Returns what `select` said, and a function from ranks and bytes to its choices."""

    def run(runs, *flags):
        runs.to_csv(tmp_path / "runs.csv", index=False)
        roles = ("--choice", "algorithm", "--inputs", "ranks,bytes", "--metric", "time")
        said = cli("select", tmp_path / "runs.csv", *roles, *flags, "-o", tmp_path / "s.json", "--json").json

        def choose(counts, sizes):
            asked = pd.DataFrame(itertools.product(counts, sizes), columns=["ranks", "bytes"])
            asked.to_csv(tmp_path / "asked.csv", index=False)
            return asked.assign(
                choice=cli("predict", tmp_path / "s.json", tmp_path / "asked.csv", "--json").json["choice"]
            )

        return said, choose

    return run


def over_best(choices):
    ratios = [CROSSING[name](p, m) / min(tree(p, m), ring(p, m)) for p, m, name in choices.itertuples(index=False)]
    return np.exp(np.log(ratios).mean())


def test_a_planted_crossover_is_found_on_unseen_inputs(learn, runs_of, tmp_path):
    said, choose = learn(runs_of(CROSSING), "--next", 3)
    assert over_best(choose([3, 5, 7, 10, 14], [3**n for n in range(3, 13)])) < 1.03
    assert said["validation"]["left_out"] == "ranks"
    assert said["validation"]["default_over_best"] == pytest.approx(1.5, rel=0.01)
    assert said["validation"]["chosen_over_best"] < 1.03
    assert len({tuple(row.values()) for row in said["next"]}) == 3
    assert all(1 / 3 < tree(*row.values()) / ring(*row.values()) < 3 for row in said["next"])
    write_document(selector_document(tmp_path / "s.json"), [tmp_path / "s.md"])
    assert "a: ring" in (tmp_path / "s-figures" / "map-1.svg").read_text()


@pytest.mark.parametrize("counts", [(4, 8, 16, 32), (4, 6, 8, 12, 16, 24, 32)])
def test_beyond_the_measured_counts_the_choice_is_that_at_the_edge(learn, runs_of, counts):
    # The crossover drifts towards the largest size, and would pass it at the next count.
    times = {"tree": lambda p, m: 1 + m / (20_000 * p), "ring": lambda p, m: 2, "default": lambda p, m: 99}
    choose, sizes = learn(runs_of(times, counts))[1], [3**n for n in range(20)]
    for edge, beyond in ((4, 2), (32, 64), (32, 4096)):
        assert choose([beyond], sizes)["choice"].tolist() == choose([edge], sizes)["choice"].tolist()
    assert set(choose([33, 100, 4096], [2**20, 2**30])["choice"]) == {"ring"}


def test_the_map_shows_a_rule_that_lies_beyond_the_measurements(saved_selector, tmp_path):
    rule = selector.Split(selector.Test(0, "<=", 64), "default", "invented")
    write_document(selector_document(saved_selector(rule, ("default", "invented"))), [tmp_path / "s.md"])
    assert all(text in (tmp_path / "s-figures" / "map-1.svg").read_text() for text in ("a: invented", "65*"))
    assert "beyond the measurements" in (tmp_path / "s.md").read_text()


@pytest.mark.parametrize(("flags", "way"), [((), "Lower"), (("--maximize",), "Higher")])
def test_select_and_the_page_say_which_way_is_better(cli, runs_of, tmp_path, flags, way):
    runs_of(CROSSING, (4, 8)).rename(columns={"time": "y"}).to_csv(tmp_path / "runs.csv", index=False)
    roles = ("--choice", "algorithm", "--inputs", "ranks,bytes")
    assert f"{way} y is better." in cli("select", tmp_path / "runs.csv", *roles, *flags, "-o", tmp_path / "s.json").out
    write_document(selector_document(tmp_path / "s.json"), [tmp_path / "s.md"])
    assert f"{way} `y` is better." in (tmp_path / "s.md").read_text()


def test_validation_does_not_see_the_count_that_it_scores(learn, runs_of):
    counts = (10, 11, 12, 13, 14, 15)
    algorithms = {"odd": lambda p, m: 2 - p % 2, "even": lambda p, m: 1 + p % 2, "default": lambda p, m: 3}
    said, choose = learn(runs_of(algorithms, counts))
    assert choose(counts, [256])["choice"].tolist() == ["even", "odd"] * 3
    assert said["validation"]["chosen_over_best"] > 1.5


def test_noise_alone_does_not_displace_the_default(learn, runs_of):
    algorithms = {"default": tree, "twin": tree, "big": lambda p, m: tree(p, m) * (0.5 if m > 10**5 else 1)}
    choices = learn(runs_of(algorithms, noise=0.04))[1]([2, 4, 6, 8, 12, 16], [16, 64, 256, 1024, 4096, 2**20])
    assert (choices["choice"][choices["bytes"] < 2**20] == "default").mean() > 0.9
    assert set(choices["choice"][choices["bytes"] == 2**20]) == {"big"}


def test_algorithms_are_masked_where_they_were_left_out_or_failed(learn, runs_of):
    algorithms = {
        "default": lambda p, m: 10,
        "doubling": lambda p, m: 1 if p in (2, 4, 8, 16) and m >= 1024 else None,
        "eager": lambda p, m: 5 if m <= 4096 else "failed",
    }
    choices = learn(runs_of(algorithms))[1](range(2, 40), [16, 1000, 1024, 4096, 4097, 9000, 2**20])
    doubling = choices["ranks"].isin([2, 4, 8, 16, 32]) & (choices["bytes"] >= 1024)
    wanted = np.where(doubling, "doubling", np.where(choices["bytes"] <= 4096, "eager", "default"))
    assert choices["choice"].tolist() == wanted.tolist()


def test_the_default_is_not_kept_where_it_failed(learn, runs_of):
    runs = runs_of({"default": lambda p, m: 1 if p <= 4 else "failed", "slow": lambda p, m: 9})
    assert learn(runs)[1]([2, 4, 8, 16], [256])["choice"].tolist() == ["default", "default", "slow", "slow"]


def test_neighbouring_rules_with_one_choice_become_one():
    ladder = [selector.Test(0, "<=", limit) for limit in (1, 2)]
    rungs = {test: (0, at) for at, test in enumerate(ladder)}
    low = selector.Split(ladder[0], "a", "b")
    assert _joined(selector.Split(ladder[1], low, "b"), rungs) == low
    assert _joined(selector.Split(ladder[1], low, "a"), rungs) == (ladder[1], low, "a")


def test_runs_are_compared_only_within_a_job(learn, runs_of):
    busy = runs_of({"default": lambda p, m: 30, "new": lambda p, m: 15}, (2, 4))
    idle = runs_of({"default": lambda p, m: 10, "old": lambda p, m: 9}, (2, 4))
    runs = pd.concat([busy.assign(job="busy"), busy.assign(job="again"), idle.assign(job="idle")])
    assert set(learn(runs, "--within", "job")[1]([2, 4], [256])["choice"]) == {"new"}


def test_a_rate_is_maximised_and_no_default_is_needed(learn, runs_of):
    runs = runs_of({"tree": lambda p, m: m / tree(p, m), "ring": lambda p, m: m / ring(p, m)}, (4, 8))
    said, choose = learn(runs, "--maximize")
    assert said["default"] is None
    assert choose([8], [16, 2**20])["choice"].tolist() == ["tree", "ring"]


def test_algorithms_measured_on_different_inputs_can_be_compared(learn):
    rng = np.random.default_rng(0)
    rows = zip(
        rng.choice(list(CROSSING), 300), rng.integers(2, 17, 300), 2 ** rng.uniform(4, 20, 300) // 1, strict=True
    )
    runs = pd.DataFrame(
        [(a, p, m, CROSSING[a](p, m)) for a, p, m in rows], columns=["algorithm", "ranks", "bytes", "time"]
    )
    said, choose = learn(runs)
    assert said["validation"] is None
    assert over_best(choose([3, 7, 14], [3**n for n in range(4, 13)])) < 1.08


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--inputs", "ranks,byts"), "bytes"),
        (("--inputs", "ranks,algorithm"), "two roles"),
        (("--inputs", "ranks,bytes", "--default", "defalt"), "Did you mean 'default'"),
        (("--inputs", "ranks,bytes", "--leave-out", "nodes"), "not a numeric input"),
        (("--inputs", "ranks,bytes", "--where", "algorithm == 'ring'"), "holds 1 algorithm"),
    ],
)
def test_bad_roles_are_named(cli, tmp_path, runs_of, flags, said):
    runs_of(CROSSING).to_csv(tmp_path / "runs.csv", index=False)
    result = cli("select", tmp_path / "runs.csv", "--choice", "algorithm", *flags)
    assert result.code == 2
    assert said in result.err


def test_the_page_hides_a_home_folder_in_an_algorithm_or_an_input(cli, saved_selector, tmp_path):
    library, mesh = "/home/ada/secret/libring.so", "/home/ada/secret/fine.msh"
    meshes = ChoiceOption("mesh", ("coarse", mesh))
    rule = selector.Split(selector.Test(2, "==", meshes.code(mesh)), library, "default")
    cli("report", saved_selector(rule, ("default", library), meshes), "-o", tmp_path / "s.md")
    page = (tmp_path / "s.md").read_text()
    assert "| `.../libring.so` | if mesh is .../fine.msh |" in page
    assert not any("/ada" in text for text in (page, *(svg.read_text() for svg in tmp_path.glob("s-figures/*"))))
