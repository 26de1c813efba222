"""`compare` on what the runs themselves show: single configurations, the best one, and failures."""

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor


@pytest.fixture
def runs(grid):
    def measured(seed, noise=0.01):
        X = grid(workers=[1, 2, 4, 8], block=[16, 32, 64], fuse=[0, 1])
        time = (2 + 16 / X.workers) * (1 + X.block / 200) * 0.7**X.fuse
        return X.assign(time=time * np.random.default_rng(seed).lognormal(0, noise, len(X)))

    return measured


@pytest.fixture
def compare(cli, tmp_path):
    """The result as data, and as text."""

    def compared(*frames, flags=()):
        for name, frame in zip("ab", frames, strict=True):
            frame.to_csv(tmp_path / f"{name}.csv", index=False, na_rep="timeout")
            assert cli("fit", tmp_path / f"{name}.csv", *flags, "-o", tmp_path / f"{name}.json").code == 0
        command = ("compare", tmp_path / "a.json", tmp_path / "b.json")
        return cli(*command, "--json").json, cli(*command).out

    return compared


def scaled(frame, where, factor):
    return frame.assign(time=frame.time.mask(frame.eval(where), frame.time * factor))


WINNER = "workers == 8 and block == 16 and fuse == 1"


def test_the_winners_of_two_releases_are_compared(compare, runs):
    result, _ = compare(runs(0).assign(release="v1"), scaled(runs(1), WINNER, 10).assign(release="v2"))
    assert result["changed"] == ["best configuration"]


@pytest.mark.parametrize("factor", [10, 1.3])
def test_a_slower_winner_is_a_change(compare, runs, factor):
    result, text = compare(runs(0), scaled(runs(1), WINNER, factor))
    (pair,) = result["configurations"]["changed"]
    assert result["changed"] == ["best configuration"] and result["best"][0]["first"] == pair
    assert pair["after"] / pair["before"] == pytest.approx(factor, rel=0.05)
    assert text.startswith("Changed: the best configuration (workers=8, block=16, fuse=1)") and "worse" in text
    assert result["best"][0]["second"]["configuration"] == {"workers": 8, "block": 32, "fuse": 1}


def test_one_configuration_that_is_not_the_best_is_a_change_too(compare, runs):
    result, text = compare(
        runs(0), scaled(runs(1), "workers == 2 and block == 32 and fuse == 0", 5), flags=["--maximize"]
    )
    assert result["changed"] == ["configurations"] and "0 worse, 1 better" in text


def test_half_of_the_configurations_do_not_hide_each_other(compare, runs):
    result, _ = compare(runs(0), scaled(runs(1), "fuse == 1", 3))
    assert [pair["configuration"]["fuse"] for pair in result["configurations"]["changed"]] == [1] * 12


@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_measuring_again_changes_nothing(compare, runs, noise):
    result, text = compare(runs(0, noise), runs(1, noise))
    assert result["changed"] == [] and text.startswith("No change")


def test_a_tick_of_a_coarse_clock_is_no_change(compare, runs):
    coarse = runs(0, 0).assign(time=lambda rows: (rows.time / 300).round(2))
    assert compare(coarse, scaled(coarse, WINNER, 2))[0]["changed"] == []


def test_a_part_that_now_times_out_is_a_change(compare, runs):
    after = scaled(runs(1), "block == 64 and workers >= 2", np.nan)
    result, text = compare(runs(0), after)
    assert result["changed"] == ["failures"] and len(result["failures"]["new"]) == 6
    assert "6 configurations that ran in the first timed out in the second" in text
    assert "0 of 6 configurations failed in the first and 6 of 6 in the second" in text
    assert len(compare(after, runs(0))[0]["failures"]["gone"]) == 6
    assert compare(after, scaled(runs(2), "block == 64 and workers >= 2", np.nan))[0]["changed"] == []


def test_a_failing_part_shows_without_shared_configurations(compare, grid):
    X = grid(n=range(1, 25), mode=["a", "b"]).assign(time=lambda rows: 5.0 + rows.n)
    result, _ = compare(X[X.n % 2 == 0], scaled(X, "mode == 'b'", np.nan)[X.n % 2 == 1])
    assert "failures" in result["changed"] and result["failures"]["regions"][0]["condition"] == "mode = b"


def test_failures_at_random_are_no_change_unless_they_hit_the_best(compare, runs):
    before = scaled(runs(0), "index in [1, 10]", np.nan)
    assert compare(before, scaled(runs(1), "index in [4, 15]", np.nan))[0]["changed"] == []
    result, text = compare(before, scaled(runs(1), WINNER, np.nan))
    assert "best configuration" in result["changed"] and "now times out" in text


def test_times_in_another_unit_are_converted(compare, runs):
    def written(frame, factor, unit):
        return frame.assign(time=[f"{time * factor:.5f} {unit}" for time in frame.time])

    assert compare(written(runs(0), 1, "s"), written(runs(1), 1000, "ms"))[0]["changed"] == []


def test_two_configurations_with_repeats_are_enough(cli, tmp_path):
    X = pd.DataFrame({"mode": ["a", "b"] * 3})
    for name, y in (("a", [1.01, 2.02, 1.02, 2.0, 0.99, 1.98]), ("b", [9.9, 2.01, 10.1, 2.03, 10.0, 1.99])):
        InfluenceRegressor().fit(X, y).save(tmp_path / f"{name}.json")
    assert cli("compare", tmp_path / "a.json", tmp_path / "b.json", "--json").json["changed"] == ["best configuration"]
