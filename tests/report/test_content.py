"""What the report says, against planted answers."""

import re

import numpy as np
import pytest

from influence import Space, Study
from influence.report.analysis.failures import failure_sentence, message, patterns
from influence.report.analysis.interactions import hot_spots
from influence.report.analysis.subject import Subject
from influence.report.terminal.tune import summary
from influence.study.findings.outcome import of_models
from influence.trials import Trial, group_runs

SPACE = Space.from_dict(
    {"options": {"tile": [8, 16, 32, 64, 128], "solver": ["cg", "gmres", "lu"], "ranks": [1, 2, 4, 8], "x": [0, 1, 2]}}
)


def flowing(text):
    return " ".join(text.split())


def results(fails, count=70):
    runs = []
    for configuration in SPACE.decode(SPACE.random(count, np.random.default_rng(0))):
        runs.append(Trial(configuration, "failed" if fails(configuration) else "ok", detail="exit 1"))
    return group_runs(runs)


def test_the_summary_of_a_study_gives_the_true_best_and_its_speed_up(tuned, outcome):
    text = flowing(tuned[1])
    best = min((one for one in outcome.results if one.status == "ok"), key=lambda one: one.value("time"))
    assert f"measured {best.value('time'):.3g} $s$" in text
    ratio, low, high = map(float, re.search(r"speed-up is (\S+)x \(95% interval (\S+)x to (\S+)x\)", text).groups())
    assert low <= ratio <= high and ratio == pytest.approx(176 / best.value("time"), abs=0.02)
    assert outcome.finding.best.command in tuned[1]
    assert re.search(r"(No effect was found for|of the influence:) [^.]*idle", text)
    assert "predicted measured" in text and "Pareto front" in text
    assert "\x1b" not in tuned[1]


def test_the_summary_of_a_bare_model_claims_no_speed_up(planted):
    text = flowing(summary(of_models({"time": planted})))
    assert "lowest time among the table's rows is 340, as measured" in text and "default measured 820" in text
    assert re.findall(r"\d\. (\w) \(", text) == ["b", "a", "n"]
    assert "No effect was found for d." in text
    assert "speed-up" not in text


def test_interactions_are_signed_by_what_both_options_do_together(planted):
    pairs = Subject(planted).interactions
    # -30 a (not c) makes a and c together slower than their own effects say.
    assert [(pair.first, pair.second, pair.sign) for pair in pairs] == [("a", "b", 1), ("a", "c", 1)]
    assert pairs[0].strength / pairs[1].strength == pytest.approx(250 / 30, rel=0.2)
    assert hot_spots(pairs) == ["a"]


def test_two_causes_of_failure_are_both_found():
    found = patterns(SPACE, results(lambda c: (c["tile"] >= 32 and c["solver"] != "lu") or c["ranks"] == 8))
    assert {frozenset(one.conditions) for one in found} == {
        frozenset({"tile ≥ 32", "solver ≠ lu"}),
        frozenset({"ranks = 8"}),
        frozenset(),
    }
    assert [one.failed for one in found] == [found[0].tried, found[1].tried, 0]


def test_failures_by_chance_are_seldom_given_a_cause():
    rng = np.random.default_rng(0)
    blamed = sum(bool(patterns(SPACE, results(lambda _: rng.random() < 0.3))) for _ in range(20))
    assert blamed <= 2


def test_one_failure_blames_no_value_even_if_no_other_run_has_it():
    runs = [run for one in results(lambda _: False, 200) for run in one.runs if run.configuration["solver"] != "cg"]
    lone = Trial(SPACE.default | {"solver": "cg"}, "failed")
    assert len(runs) > 80 and not patterns(SPACE, group_runs([lone, *runs]))


def test_a_few_failures_are_described_by_what_they_share():
    runs = [Trial(configuration, "ok") for configuration in SPACE.decode(SPACE.random(12, np.random.default_rng(0)))]
    shared = [{"tile": 8, "solver": "cg", "ranks": 1, "x": 0}, {"tile": 128, "solver": "cg", "ranks": 8, "x": 2}]
    found = group_runs([*runs, *(Trial(one, "timeout") for one in shared)])
    sentence = failure_sentence(SPACE, found, patterns(SPACE, found))
    assert "They all have \x01solver = cg\x02" in sentence and "may be chance" in sentence


def test_a_failure_is_described_by_the_run_that_failed():
    crash = Trial(SPACE.default, "failed", detail="exit status 139", extra={"output": "step 1\nsegfault"})
    (result,) = group_runs([crash, Trial(SPACE.default, "ok", extra={"output": "done"})])
    assert message(result.failures[-1]) == "exit status 139: segfault"


def test_the_report_of_a_study_from_python_names_no_file_or_command(tmp_path):
    study = Study(Space.from_dict({"options": {"n": [1, 2, 0, 4]}}))
    study.optimize(lambda c: 8 / c["n"], progress=False)
    study.report(tmp_path / "report.md")
    page = (tmp_path / "report.md").read_text()
    assert page.startswith("# Study\n") and "run from Python" in page
    assert "### **1 run failed**: the function raised ZeroDivisionError('division by zero')" in page
    assert "`n=0`" in page and "Traceback" in page
    assert "influence predict" not in page and "influence tune" not in page
