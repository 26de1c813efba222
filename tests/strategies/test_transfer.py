import json
import math
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, InfluenceWarning, Space, Study
from influence.core import Metric
from influence.study import load_outcome, read_earlier
from influence.study.agreement import concordance

OPTIONS = {"tile": [8, 16, 32, 64, 128], "method": ["a", "b", "c", "d"], "pad": {"min": 0, "max": 6}}
SPACE = Space.from_dict({"options": OPTIONS})
ALL = SPACE.decode(SPACE.listing(200))
BEST = {"tile": 32, "method": "c", "pad": 4}
TIME = [Metric("time")]

pytestmark = pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def time_of(c, tile=32, method="c", pad=4):
    return (
        (1 + 0.3 * math.log2(c["tile"] / tile) ** 2) * (1 + 0.1 * abs(c["pad"] - pad)) * (1 + (c["method"] != method))
    )


def machine(speed=1.0, step=3, **optimum):
    rows = [*ALL[::step], BEST | optimum]
    return pd.DataFrame(rows).assign(time=[time_of(row, **optimum) / speed for row in rows])


def runs(earlier, count, function=time_of, space=SPACE, **more):
    study, made = Study(space, budget=60, earlier=earlier, **({"metrics": {"time": "min"}} | more)), []
    for _ in range(count):
        made.append(configuration := study.ask())
        study.tell(configuration, function(configuration))
    return made


def test_the_winners_of_several_sources_come_before_the_default():
    optima = [{"tile": 64}, {}, {"pad": 3}]
    made = runs([machine(10.0**at, **optimum) for at, optimum in enumerate(optima)], 4)
    assert made[0] == BEST  # the one that all three find good
    assert made[2] == SPACE.default
    assert all(BEST | optimum in made for optimum in optima)


def test_the_default_is_the_first_test_of_a_single_source():
    assert runs(machine(), 2) == [SPACE.default, BEST]


def test_the_default_follows_a_failure_at_once():
    made = runs([machine(pad=pad) for pad in range(5)], 2, lambda c: None if c["method"] == "c" else 1.0)
    assert made[1] == SPACE.default


def test_a_small_budget_still_runs_the_default():
    study = Study(SPACE, budget=3, earlier=[machine(pad=pad) for pad in range(5)])
    study.optimize(time_of)
    assert SPACE.default in study.measurements[list(OPTIONS)].to_dict("records")


def test_the_speed_of_a_machine_and_the_order_of_its_rows_change_nothing():
    slow, fast = machine(pad=1), machine(1024.0, pad=1).sample(frac=1, random_state=0)
    assert runs([slow, machine(tile=64)], 7) == runs([fast, machine(tile=64)], 7)


def test_the_one_source_that_agrees_is_followed():
    wrong = [machine(tile=8, method="a", pad=0), machine(tile=128, method="b", pad=0), machine(tile=8, method="d")]
    right = machine().query("not (tile == 32 and method == 'c' and pad == 4)")
    assert BEST in runs([*wrong, right], 10)


def test_a_source_that_is_upside_down_is_given_up():
    flipped = machine().assign(time=lambda frame: 1 / frame["time"])
    assert np.median([time_of(one) for one in runs(flipped, 14)[4:]]) < 2  # its favourites take 4 and more


def test_runs_that_failed_or_were_cut_short_never_pass_for_a_winner():
    frame = machine().assign(status="ok")
    frame.loc[frame["time"] > 2, ["time", "status"]] = 2.0, "stopped"
    frame.loc[0, ["time", "status"]] = 0.5, "stopped"
    frame.loc[frame["method"] == "b", ["time", "status"]] = np.nan, "failed"
    made = runs(frame, 4)
    assert made[1] == BEST and all(one["method"] != "b" for one in made)


def test_a_winner_that_is_not_valid_here_gives_way_to_the_next():
    narrow = SPACE.restrict(where=["pad != 4"])
    source = machine(step=1)
    assert runs(source, 2, space=narrow)[1] in (BEST | {"pad": 3}, BEST | {"pad": 5})


@pytest.mark.parametrize("space", [SPACE, Space.from_table(pd.DataFrame(ALL))], ids=["options", "table"])
def test_a_table_of_several_machines_is_a_source_for_each(space):
    both = pd.concat([machine().assign(gpu="new"), machine(0.001, pad=1).assign(gpu="old")])
    found = read_earlier([both], space, TIME)
    assert [source.name for source in found] == ["DataFrame 1, gpu = new", "DataFrame 1, gpu = old"]
    winners = [min(source, key=lambda seen: seen.value("time")).configuration for source in found]
    assert winners == [BEST, BEST | {"pad": 1}]


@pytest.mark.parametrize("sizes", [(10, 1000), (5, 7)], ids=["the same", "others"])
def test_a_source_with_inputs_gives_its_winners(sizes):
    space = Space.from_dict({"options": OPTIONS | {"size": {"values": [10, 1000], "role": "input"}}})
    source = pd.concat([machine(1 / size, pad=pad).assign(size=size) for size, pad in zip(sizes, (1, 4), strict=True)])
    made = runs(source, 10, lambda c: c["size"] * time_of(c, pad=1 if c["size"] == 10 else 4), space)
    assert BEST | {"size": 1000} in made and BEST | {"size": 10, "pad": 1} in made


def test_a_rate_is_turned_round_to_stand_for_a_time():
    rates = machine().assign(throughput=lambda frame: 1 / frame.pop("time"))
    with pytest.warns(InfluenceWarning, match="has no 'time', so its 'throughput', where higher is better, guides"):
        assert runs(rates, 2)[1] == BEST


def test_a_metric_that_is_maximised_and_changes_its_sign():
    scores = machine().assign(score=lambda frame: 500 * (2 - frame.pop("time")))
    made = runs(scores, 8, lambda c: 3 - time_of(c, pad=5), metrics={"score": "max"})
    assert made[1] == BEST and BEST | {"pad": 5} in made


def test_too_many_sources_are_refused():
    with pytest.raises(InfluenceError, match="65 sources"):
        Study(SPACE, earlier=[machine()] * 65)


def test_concordance_counts_the_pairs_whose_order_is_known():
    rng = np.random.default_rng(0)
    predicted, costs, finished = rng.integers(8, size=30), rng.integers(12, size=30), rng.random(30) < 0.7
    pairs = [sorted(pair, key=costs.__getitem__) for pair in combinations(range(30), 2)]
    known = [(low, high) for low, high in pairs if costs[low] < costs[high] and finished[low]]
    right = sum(1 if predicted[a] < predicted[b] else 0.5 * (predicted[a] == predicted[b]) for a, b in known)
    assert concordance(predicted, costs, finished) == pytest.approx(right / len(known))


def test_the_report_says_how_far_each_source_agreed_even_once_they_are_gone():
    machine(step=1).to_csv("same.csv", index=False)
    machine().assign(time=lambda frame: 1 / frame["time"]).to_csv("flipped.csv", index=False)
    earlier = ["flipped.csv", "same.csv", machine().assign(time=1.0)]
    study = Study(SPACE, budget=12, metrics={"time": "min"}, earlier=earlier, folder="out")
    study.optimize(time_of)
    study.report("report.md")
    rows = [line.split(" | ") for line in Path("report.md").read_text().splitlines() if ".csv` |" in line]
    (same, _, high, first), (flipped, _, low, _) = rows
    assert "same.csv" in same and int(high[:-1]) >= 95 and first.startswith("place 1 of 12")
    assert "flipped.csv" in flipped and int(low[:-1]) <= 15
    assert "its runs show no differences" in Path("report.md").read_text()
    Path("same.csv").unlink()
    assert load_outcome("out").agreements == study.outcome().agreements
    record = json.loads(Path("out/tune.json").read_text())
    del record["agreements"]
    Path("out/tune.json").write_text(json.dumps(record))
    assert not load_outcome("out").agreements


def test_a_winner_for_all_inputs_starts_from_that_of_a_source():
    space = Space.from_dict({"options": OPTIONS | {"size": {"values": [10, 1000], "role": "input"}}})
    assert runs(machine(), 3, lambda c: c["size"] * time_of(c), space, across="geomean")[2] == BEST | {"size": 10}
