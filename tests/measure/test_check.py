"""`influence check`: its verdict on planted machines, and the command on real programs."""

import random
import shutil
from itertools import cycle
from pathlib import Path

import pytest

from influence.core import Metric
from influence.measure.journal.reader import read_journal
from influence.study.regression.slowdown import Baseline, is_settled, judge
from influence.trials import Trial

SECONDS = Metric("time", "min", "s")


def runs(count, *, work=1.0, wait=0.0, pace=1.0, load=1.0, seen=None, noise=0.02, value=None, probed=True):
    """Of a program that computes and waits. The probe may have `seen` another load than the program met."""
    rng, made = random.Random(count), []
    for _ in range(count):
        cpu = work * pace * rng.gauss(1, noise) + 1e-3
        wall = cpu * load + wait * rng.gauss(1, noise)
        probe = {"pace": pace * rng.gauss(1, noise), "load": seen or load, "width": 1, "cpu_time": cpu}
        metrics = {"time": value(wall, cpu) if value else wall}
        made.append(Trial({}, "ok", metrics, seconds=wall, extra={"probe": probe} if probed else {}))
    return made


def is_worse(study, today, metric=SECONDS, clock="wall_time"):
    before, now = runs(5, **study), runs(10, **today)
    baseline = Baseline(metric, before, [before], clock)
    count = next((count for count in range(1, 10) if is_settled(baseline, now[:count], None)), 10)
    return judge(baseline, now[:count], None).worse


MACHINES = [{}, {"pace": 1.6}, {"pace": 0.7}, {"load": 4}, {"load": 4, "seen": 3}, {"load": 3, "seen": 4}]


@pytest.mark.parametrize("machine", MACHINES, ids=str)
@pytest.mark.parametrize("program", [{"work": 1.0}, {"work": 0.0, "wait": 1.0}], ids=str)
def test_a_slower_program_is_told_from_another_machine(program, machine):
    slower = {key: 1.5 * value for key, value in program.items()}
    for study, today in (({}, machine), (machine, {})):
        assert not is_worse(program | study, program | today)
        assert is_worse(program | study, slower | today)


def test_a_new_wait_is_no_load_and_more_cpu_time_alone_is_no_loss():
    assert is_worse({}, {"wait": 0.5}) and is_worse({}, {"wait": 0.8, "pace": 1.4})
    assert is_worse({"load": 3}, {"load": 3, "wait": 1.5}) and not is_worse({"load": 3}, {"load": 3.7, "seen": 3})
    assert not is_worse({}, {"work": 2, "load": 0.4, "seen": 1})


@pytest.mark.parametrize("value", [lambda wall, cpu: cpu / 2, lambda wall, cpu: wall / 2])
def test_a_printed_time_may_or_may_not_feel_the_load(value):
    for study, today in (({"load": 4}, {}), ({}, {"load": 4})):
        study, today = study | {"value": value}, today | {"value": value}
        assert not is_worse(study, today, clock=None) and is_worse(study, today | {"work": 1.5}, clock=None)


def test_a_slower_start_is_no_loss_of_the_short_phase_that_is_timed():
    phases = cycle([0.03, 0.08, 0.05, 0.04, 0.07])
    before, now = (runs(10, work=work, value=lambda wall, cpu: next(phases)) for work in (1, 1.25))
    assert not judge(Baseline(SECONDS, before, [before]), now, None).worse


def test_a_rate_falls_on_a_slower_machine_and_a_size_does_not():
    rate, how = Metric("time", "max", "MB/s"), {"value": lambda wall, cpu: 100 / wall}
    assert not is_worse(how, how | {"pace": 2}, rate, None) and is_worse(how, how | {"work": 1.5}, rate, None)
    for old, new, worse in ((1000, 1005, False), (1000, 1020, True), (1000, 500, False), (0, 3, True), (-8, -7, True)):
        size, results = Metric("size"), []
        for value, pace in ((old, 1), (new, 2)):
            results.append([Trial({}, "ok", {"size": value}, seconds=1, extra=r.extra) for r in runs(3, pace=pace)])
        assert judge(Baseline(size, results[0], results[:1]), results[1], None).worse == worse


def test_a_study_without_a_probe_is_taken_to_have_been_idle():
    old = {"probed": False}
    assert not is_worse(old, {}) and not is_worse(old, {"load": 4}) and is_worse(old, {"work": 1.5})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def tuned(lab, monkeypatch):
    monkeypatch.setattr("influence.report.write.write_reports", lambda *_: [])
    lab.write("p.sh", 'echo "time: $((400 / $1)) size: $((100 * $1))"')
    metrics = "time = { pattern = 'time: (\\S+)', unit = 'ms' }\nsize = { pattern = 'size: (\\S+)' }"
    run = 'build = "cp p.sh {build_dir}"\ncommand = "sh {build_dir}/p.sh {n}"'
    lab.setup(f"{run}\n[metrics]\n{metrics}\n[tune]\nbounds = 'size < 300'", n=[1, 2, 4])
    assert lab.cli("tune", lab.study).code == 0
    return lab


def test_the_gate_builds_todays_program_and_leaves_the_study_as_it_is(tuned):
    lab, program = tuned, (tuned.folder / "p.sh").read_text()
    assert read_journal(lab.out).measurements[-1].extra["probe"]["pace"] > 0
    before = contents(lab.folder)
    (winner,) = lab.cli("check", lab.study, "--json").json["winners"]
    assert (winner["configuration"], winner["verdict"], winner["runs"]) == ({"n": 2}, "holds", 1)
    for old, new, code, said in (
        (
            "400",
            "600",
            1,
            "300 ms now (median of 3 runs), and 200 ms in the study (median of 3 runs).\n    The change is +50%",
        ),
        ("400", "300", 0, "The change is -25%"),
        ("100", "140", 0, "holds"),
        ("100", "160", 1, "breaks the bound size < 300"),
        ("echo", "echo broken; exit 3; echo", 1, "exited with status 3.\n    | broken"),
    ):
        lab.write("p.sh", program.replace(old, new))
        call = lab.cli("check", lab.out)
        assert call.code == code and said in call.out
    lab.write("p.sh", program)
    assert contents(lab.folder) == before

    for old, new, code, said in (
        ("[1, 2, 4]", "[1, 2, 4]\nextra = [7, 8]", 0, "extra = 7"),
        ("unit = 'ms'", "unit = 's'", 2, "time (ms)"),
        ("[1, 2, 4]", "[1, 4]", 2, "no longer valid"),
    ):
        lab.edit(old, new)
        call = lab.cli("check", lab.study)
        assert call.code == code and said in call.err
        lab.edit(new, old)
    assert lab.cli("check", lab.folder / "other.toml").code == 2


def test_a_folder_of_the_first_release_is_checked_and_exported(cli, tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "release" / "stored" / "0.1.0", tmp_path / "stored")
    before = contents(stored)
    assert cli("check", stored / "study.toml", "--out", stored / "folder", "--json").json["holds"]
    assert "program.sh" in cli("export", stored / "folder").out and contents(stored) == before
