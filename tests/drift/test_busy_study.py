"""Whole studies on a planted machine."""

import csv
import json
from itertools import cycle

import numpy as np
import pytest

from influence import Space, Study, load_model, read_measurements
from influence.measure import read_journal
from influence.model import compare_models
from influence.report import outcome_facts, summary
from influence.trials import Purpose

OPTIONS = {"a": {"min": 1, "max": 20}, "b": [False, True], "idle": ["x", "y", "z"]}
SPACE = Space.from_dict({"options": OPTIONS})


def cost(configuration):
    return (20 + configuration["a"]) * (1 if configuration["b"] else 2)


def load(seed, size=0.4, noise=0.03):
    rng, runs = np.random.default_rng(seed), np.arange(400)
    return cycle(np.exp(size * np.sin(runs / 5 + rng.uniform(0, 6)) + rng.normal(0, noise, len(runs))))


def tuned(program, machine, folder=None, budget=30):
    study = Study(SPACE, "random", budget, metrics={"time": "min"}, folder=folder)
    study.optimize(lambda configuration: program(configuration) * next(machine), progress=False)
    return study


def references(study):
    return [run for run in study.outcome().measurements if run.purpose == Purpose.REFERENCE]


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("busy") / "out"
    return tuned(cost, load(0), folder), folder


def test_the_formula_is_that_of_an_idle_machine(busy):
    rows = SPACE.listing(1000)
    ratios = busy[0].outcome().model.predict_codes(rows) / list(map(cost, SPACE.decode(rows)))
    assert np.log(ratios).std() < 0.04


def test_the_journal_and_the_table_keep_what_was_measured(busy):
    machine, folder = load(0), busy[1]
    with open(folder / "measurements.csv") as file:
        table = [float(row["time"]) for row in csv.DictReader(file)]
    runs = read_journal(folder).measurements
    assert table == [run.metrics["time"] for run in runs] == [cost(run.configuration) * next(machine) for run in runs]
    assert "drift" not in (folder / "journal.jsonl").read_text().partition("\n")[2]
    assert sorted(read_measurements(folder / "measurements.csv")["time"]) == pytest.approx(sorted(table))


def test_whatever_shows_adjusted_values_says_so(busy, cli):
    study, folder = busy
    text, best = summary(study.outcome()), outcome_facts(study.outcome())["best"]
    assert "The machine drifted" in text and "gave an adjusted" in text
    runs = [run.metrics["time"] for run in read_journal(folder).measurements if run.configuration == study.best]
    (shown,) = cli("status", folder, "--json").json["best"]
    assert best["measured"] == shown["measured"] == np.median(runs[-best["repeats"] :])
    assert best["adjusted"] == shown["adjusted"] == pytest.approx(21, rel=0.15)
    for command in ("fit", "optimize", "status"):
        call = cli(command, folder)
        assert "adjusted to its average speed" in call.out + call.err
    assert load_model(folder / "model.json").machine_.drift == pytest.approx(0.4 / 2**0.5, rel=0.2)


def test_reference_runs_follow_the_drift(busy):
    assert 10 <= len(references(busy[0])) <= 20
    assert np.median([cost(run.configuration) for run in references(busy[0])]) < 32
    quiet, machine, asked = Study(SPACE, "random", 60, repeatable=True), load(0, size=0), []
    while len(asked) < 45:
        asked.append(quiet.ask())
        quiet.tell(asked[-1], cost(asked[-1]) * next(machine))
    assert [at for at, one in enumerate(asked, 1) if one in asked[: at - 1]] == [5, 10, 25, 40]


def test_a_deterministic_metric_costs_no_further_run():
    study = tuned(cost, cycle([1]))
    assert len(study.measurements) == 30 + 2 * 2


def test_a_resumed_study_makes_the_same_runs(tmp_path):
    def runs(folder, stops):
        machine, made = load(2), []

        def function(configuration):
            if len(made) == stop:
                raise KeyboardInterrupt
            made.append(configuration)
            return cost(configuration) * next(machine)

        for stop in stops:  # noqa: B007
            with pytest.raises(KeyboardInterrupt):
                Study(SPACE, folder=folder).optimize(function, progress=False)
        return made

    assert runs(tmp_path / "a", [24]) == runs(tmp_path / "b", [4, 13, 14, 21, 24])
    assert read_journal(tmp_path / "a").drift_notices


def test_nothing_matters_is_an_answer(tmp_path):
    study = tuned(lambda _: 100, load(2), tmp_path)
    text = " ".join(summary(study.outcome()).split())
    assert "Nothing matters" in text
    assert "no option changes time by more than" in text
    assert list(load_model(tmp_path / "model.json").terms_["term"]) == ["base"]
    assert json.loads((tmp_path / "model.json").read_text())["machine"]["hidden"].keys() == OPTIONS.keys()
    assert "all 6 configurations gave the same" in " ".join(
        summary(tuned(lambda _: 1, cycle([1]), budget=6).outcome()).split()
    )


def test_compare_tells_a_slower_machine_from_a_slower_program(busy):
    def changed(program):
        return compare_models(busy[0].outcome().model, tuned(program, load(3), budget=20).model()).changed

    assert changed(lambda one: 1.3 * cost(one)) == []
    assert changed(lambda one: cost(one) * (1.4 if one["b"] else 1))
