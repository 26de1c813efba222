"""Repeats, their order, and what is said about them. The programs print planted times."""

import os
from collections import Counter

import pytest
from scipy import stats

from influence.measure.executors.local import share_cores
from influence.measure.journal.diagnosis import uncertainty

TIME = "\n[metrics]\ntime = { pattern = 'time: (.*)', unit = 's' }\n"
LOGGED = 'echo "$1" >> ledger; mine=$(grep -cx "$1" ledger); all=$(wc -l < ledger)\n'


def test_repeats_go_in_shuffled_rounds_that_the_seed_decides(lab):
    lab.write("p.sh", 'echo "$1" >> ledger')
    lab.setup('command = "sh p.sh {n}"\nrepeats = 3', n=range(6))
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert lab.measure("--out", lab.folder / out, "--seed", seed).code == 0
    rounds = [tuple(lab.lines()[start : start + 6]) for start in range(0, 54, 6)]
    assert all(sorted(order) == list("012345") for order in rounds)
    assert len(set(rounds[:3])) == 3
    assert rounds[:3] == rounds[3:6] != rounds[6:]


def test_progress_counts_runs_while_repeats_are_interleaved(lab):
    lab.setup('command = "echo time: {n}"\nrepeats = 3' + TIME, n=[4, 5])
    shown = lab.measure().err.splitlines()
    assert [line.split(",")[0] for line in shown] == [f"measure {done}/6" for done in range(1, 7)]
    assert shown[-1].startswith("measure 6/6, best 4 s")


def test_warm_up_runs_are_made_once_and_not_stored(lab):
    lab.write("p.sh", LOGGED + 'echo "time: $mine"')
    lab.setup('command = "sh p.sh {n}"\nwarmup = 2\nrepeats = 2' + TIME, n=[1])
    assert [run.metrics["time"] for run in lab.succeed()] == [3, 4]


def test_uncertainty_is_student_s_interval():
    values = [9.0, 10.0, 10.5, 11.5]
    low, high = stats.t.interval(0.9, 3, loc=10.25, scale=stats.sem(values))
    assert uncertainty(values, 0.9) == pytest.approx((high - low) / 2 / 10.25)


def test_repeats_stop_at_the_stated_precision(lab):
    lab.write("p.sh", LOGGED + 'echo "time: $((100 + $1 * (mine % 2)))"')
    lab.setup('command = "sh p.sh {noise}"\nprecision = 0.02\nmax_repeats = 10' + TIME, noise=[0, 4, 50])
    call = lab.measure()

    def enough(count):
        values = [100 + 4 * (run % 2) for run in range(1, count + 1)]
        return stats.t.ppf(0.975, count - 1) * stats.sem(values) <= 0.02 * sum(values) / count

    assert Counter(lab.lines()) == {"0": 3, "4": next(filter(enough, range(3, 10))), "50": 10}
    assert "1 did not reach a precision of 2%" in call.err


def test_an_outlier_is_flagged_and_kept(lab):
    lab.write("p.sh", LOGGED + 'echo "time: $((mine == 1 ? 300 : 100 + mine))"')
    lab.setup('command = "sh p.sh {n}"\nrepeats = 5' + TIME, n=[1])
    assert "try warmup" in lab.measure().err
    assert [(row["time"], row["run_flags"]) for row in lab.rows[:2]] == [("300", "outlier"), ("102", "")]
    assert len(lab.rows) == 5


@pytest.mark.parametrize(("slow", "removed"), [("all > 19", True), ("all == 21", False), ("0", False)])
def test_drift_is_removed_and_one_disturbance_is_not(lab, slow, removed):
    lab.write("p.sh", LOGGED + f'echo "time: $((({slow} ? 1300 : 1000) + all * 7 % 11))"')
    lab.setup('command = "sh p.sh {n}"\nreference_every = 3' + TIME, n=range(30))
    call = lab.measure("--json")
    assert call.json["measurements"] == 30
    assert [row["run_purpose"] for row in lab.rows[4:13:4]] == ["reference"] * 3
    assert call.err.count("The machine drifted") == removed


@pytest.mark.parametrize(("metric", "value", "looks"), [("size", "all", 0), ("time", "1", 1), ("time", "all * all", 9)])
def test_a_plan_has_reference_runs_where_a_time_drifts(lab, metric, value, looks):
    lab.write("p.sh", LOGGED + f'echo "value: $(({value}))"')
    lab.setup(f"command = 'sh p.sh {{n}}'\n[metrics]\n{metric} = {{ pattern = 'value: (.*)' }}", n=range(23))
    assert len(lab.succeed()) == 23 + looks


def test_a_far_slower_run_is_cut_short_and_stored_as_a_lower_bound(lab):
    lab.write("p.sh", '[ "$1" = 2 ] && sleep 600; echo "time: 0.001"')
    lab.setup('command = "sh p.sh {n}"\ncutoff = 3\nrepeats = 2' + TIME, n=[1, 2])
    lab.plan.write_text("n\n1\n")
    lab.succeed()
    lab.plan.write_text("n\n2\n")
    *_, cut = lab.succeed()
    assert (len(lab.runs), cut.status) == (3, "stopped")
    assert 0.003 <= round(cut.metrics["time"], 9) < cut.seconds
    assert lab.rows[-1]["status"] == "stopped"


def test_a_slow_warm_up_is_no_reason_to_cut_a_run_short(lab):
    lab.write("p.sh", '[ "$1" = 1 ] || [ -e warm ] || { sleep 0.6; touch warm; }; echo "time: 0.001"')
    lab.setup('command = "sh p.sh {n}"\ncutoff = 3\nwarmup = 1' + TIME, n=[1, 2])
    lab.succeed()
    assert (lab.folder / "warm").exists()


def test_a_large_problem_is_not_cut_for_being_slower_than_a_small_one(lab):
    options = '[options]\nsize = { values = [0, 0.7], role = "input" }\n'
    lab.setup(options + '[run]\ncommand = "sleep {size}"\ncutoff = 1.5', size=[0, 0.7])
    assert [run.status for run in lab.succeed()] == ["ok", "ok"]


def test_cores_are_shared_out_whole():
    cores = [frozenset({core, core + 4}) for core in range(4)]
    assert share_cores(cores, 2) == [{0, 4, 1, 5}, {2, 6, 3, 7}]
    assert share_cores(cores, 3) == [{0, 4}, {1, 5}, {2, 6}]
    assert [len(share) for share in share_cores(cores, 8)] == [1] * 8
    assert share_cores(cores, 9) == []


def test_jobs_run_at_once_on_separate_cores_with_a_warning(lab, linux):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    lab.write(
        "p.sh", "grep Cpus_allowed: /proc/self/status >> ledger; until [ $(wc -l < ledger) = 2 ]; do sleep 0.02; done"
    )
    lab.setup('command = "sh p.sh {n}"\ntimeout = 60', n=[1, 2])
    assert "can interfere" in lab.measure("--jobs", 2).err
    assert [run.status for run in lab.runs] == ["ok", "ok"]
    first, second = (int(line.split()[1].replace(",", ""), 16) for line in lab.lines())
    assert first and second and not first & second
