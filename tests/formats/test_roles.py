"""Seeds, clocks, counters, spreads and further results are neither the metric nor options."""

import itertools

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError
from influence.formats.measurement_readers import read_dataset

OPTIONS = ["threads", "solver", "tile"]


def runs(repeats=1, shuffled=False):
    rng = np.random.default_rng(0)
    rows = itertools.product([1, 2, 4, 8], ["cg", "gs"], [16, 32, 64], range(repeats))
    frame = pd.DataFrame(rows, columns=[*OPTIONS, "repeat"]).drop(columns="repeat")
    time = (2 + 16 / frame.threads) * (1 + frame.tile / 100) * np.where(frame.solver == "cg", 1, 1.6)
    frame["time"] = (time * rng.normal(1, 0.01, len(frame))).round(3)
    return frame.sample(frac=1, random_state=0).reset_index(drop=True) if shuffled else frame


def roles(write, frame, **wishes):
    dataset = read_dataset(write(frame.to_csv(index=False)), **wishes)
    return list(dataset.space.names), dataset.metrics[0].name


def noise(frame):
    return np.random.default_rng(1).uniform(0.5, 1.5, len(frame))


EXTRAS = {
    "seed": lambda frame: (1e5 * noise(frame)).astype(int),
    "random_state": lambda frame: frame.index % 3 * 21,
    "elapsed": lambda frame: (frame.time + 0.3).cumsum().round(2),
    "wall": lambda frame: frame.time.cumsum().shift(fill_value=0).round(2),
    "elapsed_sec": lambda frame: (60 + noise(frame)).cumsum().round(2),
    "when": lambda frame: (1.7e9 + (600 * noise(frame)).cumsum()).astype(int),
    "start_time": lambda frame: [f"10:{row // 2:02}:{row % 2 * 30:02}" for row in frame.index],
    "time_std": lambda frame: (0.02 * frame.time * noise(frame)).round(4),
    "stddev": lambda frame: (0.02 * noise(frame)).round(2),
    "time_err": lambda frame: (0.02 * frame.time * noise(frame)).round(4),
    "ci95": lambda frame: (0.02 * frame.time * noise(frame)).round(4),
    "±": lambda frame: (0.2 * noise(frame)).round(4),
    "time_max": lambda frame: (frame.time * (1 + 0.1 * noise(frame))).round(3),
    "min": lambda frame: (frame.time * (1 - 0.1 * noise(frame))).round(3),
    "iteration": lambda frame: frame.index + 1,
    "pid": lambda frame: np.random.default_rng(1).permutation(len(frame)) * 7 + 4000,
}


@pytest.mark.parametrize("name", EXTRAS)
@pytest.mark.parametrize(("repeats", "shuffled", "place"), [(1, False, 4), (3, True, 4), (3, False, 0), (1, True, 3)])
def test_a_column_beside_the_measurement_changes_nothing(write, name, repeats, shuffled, place):
    frame = runs(repeats, shuffled)
    frame.insert(place, name, EXTRAS[name](frame))
    assert roles(write, frame) == (OPTIONS, "time")


@pytest.mark.parametrize(
    ("name", "first", "count"), [("run", 0, 2), ("iter", 1, 3), ("round", 0, 4), ("i", 0, 3), ("try", 1, 2)]
)
@pytest.mark.parametrize("place", [0, 3, 4])
def test_a_repeat_counter_is_no_option(write, name, first, count, place):
    frame = runs(count)
    frame.insert(place, name, first + frame.index % count)
    assert roles(write, frame) == (OPTIONS, "time")


@pytest.mark.parametrize("name", ["iter", "config", "sigma", "iterations", "max_time", "w"])
def test_a_column_that_was_varied_and_matters_is_an_option_whatever_its_name(write, name):
    frame = runs(3)
    frame.insert(3, name, 1 + frame.index % 3)
    frame["time"] = (frame.time * (1 + frame[name] / 4)).round(3)
    assert roles(write, frame) == ([*OPTIONS, name], "time")
    assert roles(write, frame[["time", *OPTIONS, name]]) == ([*OPTIONS, name], "time")
    assert roles(write, frame[["time", *OPTIONS, name]].rename(columns={"time": "y"})) == ([*OPTIONS, name], "y")


def test_a_table_sorted_by_its_metric_has_no_clock(write):
    frame = runs()
    frame.insert(3, "energy", (frame.time * (20 + 9 * frame.threads)).round(1))
    assert roles(write, frame.sort_values("time")) == (OPTIONS, "time")
    sweep = pd.DataFrame(
        {"n": 2 ** np.arange(4, 14), "GFLOPS": noise(range(10)).round(2), "time": 1.5 ** np.arange(10)}
    )
    assert roles(write, sweep) == (["n"], "time")


def test_the_options_of_a_random_search_stay_options(write):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((40, 4)).round(4), columns=["mutation_rate", "h", "sigma", "w"])
    frame.insert(0, "solver", rng.choice(["cg", "gs"], 40))
    names = list(frame)
    assert roles(write, frame.assign(y=frame.h + frame.w**2)) == (names, "y")


@pytest.mark.parametrize("name", ["tables/apache", "tables/dune", "tuning/lulesh", "inputs/syr2k", "scaling/gemm_test"])
def test_a_few_rows_of_a_public_table_keep_their_roles(write, public_data, name):
    whole = pd.read_csv(public_data / f"{name}.csv")
    *options, metric = whole
    for rows in (4, 8, 24, 150):
        sample = whole.sample(rows, random_state=rows)
        for frame in (sample, sample.sort_values(metric)):
            assert roles(write, frame) == (options, metric)


def test_the_score_of_jmh_is_its_metric(write):
    head = '"Benchmark","Mode","Threads","Samples","Score","Score Error (99.9%)","Unit","Param: n","Param: impl"\n'
    rows = [
        f'"demo.run","thrpt",1,5,{64000 * speed / n + 0.37},{speed + n / 7:.4f},"ops/s",{n},{impl}\n'
        for n in (16, 32, 64, 128)
        for impl, speed in (("naive", 1), ("tiled", 2.1), ("simd", 3.9))
    ]
    for text in (head + "".join(rows), head + "".join(rows[:2])):
        dataset = read_dataset(write(text))
        assert (dataset.metrics[0].label, dataset.metrics[0].goal) == ("Score (ops/s)", "max")
        assert {option.name for option in dataset.space.options if not option.constant} <= {"n", "impl"}


def circuits():
    frame = pd.DataFrame(
        itertools.product([64, 128, 192, 256], [1, 2, 3, 4, 6, 8], [0, 1]), columns=["tile", "par", "pipe"]
    )
    return frame.assign(
        LUTs=(9000 + 7000 * frame.par + 900 * frame["pipe"] + 200 * noise(frame)).astype(int),
        DSPs=18 * frame.par,
        BRAMs=frame.tile // 128 * 5 + 4,
        Cycles=((4e6 / frame.par + 2e7 / frame.tile) * (1 - 0.4 * frame["pipe"])).astype(int),
    )


@pytest.mark.parametrize("outputs", [["LUTs", "DSPs", "BRAMs"], ["DSPs", "LUTs"], ["DSPs"]])
@pytest.mark.parametrize("share", [1, 0.7])
def test_further_results_are_no_options(write, outputs, share):
    frame = circuits()[["tile", "par", "pipe", *outputs, "Cycles"]].sample(frac=share, random_state=0)
    assert roles(write, frame) == (["tile", "par", "pipe"], "Cycles")
    assert roles(write, frame.iloc[:, ::-1], metric="Cycles") == (["pipe", "par", "tile"], "Cycles")


def test_a_result_between_the_options_is_found_but_a_product_of_them_stays(write):
    frame = runs(3)
    frame.insert(1, "Steps", (9000 * frame.threads / (9 + frame.threads) / frame.tile).astype(int))
    assert roles(write, frame) == (OPTIONS, "time")
    frame = runs(3)
    frame.insert(0, "cells", frame.threads * frame.tile**2)
    assert roles(write, frame) == (["cells", *OPTIONS], "time")


def test_an_option_is_not_modelled_for_want_of_a_metric(write):
    with pytest.raises(InfluenceError, match="no column looks measured"):
        roles(write, runs().drop(columns="time"))


@pytest.mark.parametrize("slip", ["CG", "cg.", "ｃｇ"])
def test_a_single_slip_is_no_level_of_its_own(write, slip):
    frame = runs()
    frame.loc[0, "solver"] = slip
    assert read_dataset(write(frame.to_csv(index=False))).space["solver"].values == ("cg", "gs")


def test_two_options_may_be_tied(write):
    frame = runs()
    frame.insert(3, "ranks", 8 // frame.threads)
    assert roles(write, frame)[0] == [*OPTIONS, "ranks"]


def unclear():
    frame = runs()
    other = (frame.time * frame.threads * 100).astype(int)
    return {
        "'time', 'LUTs'": frame.assign(LUTs=other),
        "'time', 'energy'": frame.assign(energy=other)[["time", "energy", *OPTIONS]],
        "'time', 'error'": frame.assign(error=(0.02 * frame.time * noise(frame)).round(4)),
    }


@pytest.mark.parametrize("readings", unclear())
def test_two_readings_are_named_and_a_flag_chooses(write, readings):
    frame = unclear()[readings]
    with pytest.raises(InfluenceError, match=f"could be any of {readings}.*--metric 'time'"):
        roles(write, frame)
    assert roles(write, frame, metric="time") == (OPTIONS, "time")


def test_a_table_with_two_readings_is_not_overwritten(write, cli):
    path = write(unclear()["'time', 'LUTs'"].to_csv(index=False), "precious.csv")
    assert "would overwrite measurements" in cli("convert", write(runs().to_csv(index=False)), "-o", path).err


def test_a_converted_table_keeps_its_metric(write, cli, tmp_path):
    source = write(unclear()["'time', 'LUTs'"].to_csv(index=False))
    assert cli("convert", source, "--metric", "LUTs", "-o", tmp_path / "out.csv").code == 0
    assert read_dataset(tmp_path / "out.csv").metrics[0].name == "LUTs"
