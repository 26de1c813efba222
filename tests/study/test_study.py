import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, Space, Study

SPACE = Space.from_dict(
    {
        "options": {"s": ["x", "y"], "n": {"min": 1, "max": 5}, "w": {"values": [1, 2], "when": "s == 'y'"}},
        "constraints": {"small": "n * w < 10"},
    }
)


def cost(configuration):
    return 10.0 + (configuration["n"] - 3) ** 2 - (configuration["w"] or 0)


def drive(study, measure=cost):
    asked = []
    for configuration in iter(study.ask, None):
        asked.append(configuration)
        study.tell(configuration, measure(configuration))
    return asked


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_an_exhausted_space_is_a_normal_finish(strategy):
    study = Study(SPACE, strategy, budget=50)
    asked = drive(study)
    assert len(asked) == len(set(map(SPACE.key, asked))) == 14
    assert study.best == {"s": "y", "n": 3, "w": 2}
    told = study.measurements
    assert study.model().predict(told[["s", "n", "w"]]) == pytest.approx(told["value"], rel=0.1)


def test_the_same_seed_asks_the_same():
    assert drive(Study(SPACE, budget=9, seed=3)) == drive(Study(SPACE, budget=9, seed=3))


def test_open_asks_count_against_the_budget():
    study = Study(SPACE, budget=3)
    assert [study.ask() is None for _ in range(4)] == [False, False, False, True]


def test_failures_and_repeats_are_recorded():
    study = Study(SPACE, metrics={"rate": "max"})
    study.tell({"s": "x", "n": 1}, None)
    study.tell({"s": "x", "n": 2}, float("nan"))
    study.tell({"s": "x", "n": np.int64(3)}, np.array([1.0, 2.0]))
    study.tell({"s": "x", "n": 4, "w": 1}, 5)
    assert list(study.measurements["status"]) == ["failed", "failed", "ok", "ok", "ok"]
    assert study.best == {"s": "x", "n": 4, "w": None}


def test_a_series_holds_metrics_if_it_names_them_and_else_repeats():
    study = Study(SPACE)
    study.tell({"s": "x", "n": 1}, pd.Series({"value": 1.0, "memory": 30.0}))
    study.tell({"s": "x", "n": 2}, pd.Series([2.0, 3.0]))
    assert list(study.measurements["value"]) == [1, 2, 3]
    assert study.front == [study.best]


def test_a_bound_says_nothing_of_an_inactive_option_and_needs_its_metric():
    study = Study(SPACE, bounds="memory < 10 * w")
    study.tell({"s": "x", "n": 1}, {"value": 1, "memory": None})
    study.tell({"s": "y", "n": 2, "w": 1}, {"value": 2, "memory": 50})
    study.tell({"s": "x", "n": 3}, {"value": 3, "memory": 50})
    assert study.best["n"] == 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"metrics": "time"}, "names and goals"),
        ({"metrics": {"n": "min"}}, "both named 'n'"),
        ({"bounds": "n < 3"}, "names no metric"),
        ({"bounds": "memory < 3 or s == 'z'"}, "never 'z'"),
        ({"strategy": "hot-spot+grid"}, "cannot be crossed"),
        ({"earlier": [3]}, "cannot hold 3"),
    ],
)
def test_a_bad_argument_is_refused(arguments, words):
    with pytest.raises(InfluenceError, match=words):
        Study(SPACE, **arguments)


@pytest.mark.parametrize(
    ("configuration", "value", "words"),
    [({"s": "y", "n": 5, "w": 2}, 1, "small"), ({"s": "x"}, 1, "'n'"), ({"s": "x", "n": 1}, "fast", "not a number")],
)
def test_a_bad_tell_is_refused(configuration, value, words):
    with pytest.raises(InfluenceError, match=words):
        Study(SPACE).tell(configuration, value)
