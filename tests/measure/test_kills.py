"""A few of the kills of benchmarks/kills.py, and a test for each fault that it has found."""

import os
import random
import signal
from dataclasses import replace
from importlib import import_module
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from influence import Space, Study
from influence.api import arguments
from influence.measure import JournalWriter, read_journal
from influence.measure.watch import Watch

pytestmark = pytest.mark.usefixtures("linux")

SPACE = Space.from_dict({"options": {"n": [1, 2, 3, 4]}})


@pytest.fixture
def killing(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return SimpleNamespace(**{name: import_module(f"killing.{name}") for name in ("audit", "moments", "studies")})


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("kind", [1, 3, 4], ids=["tune", "measure", "optimize"])
def test_seeded_kills_lose_and_double_nothing(killing, tmp_path, kind):
    study = replace(killing.studies.STUDIES[kind], budget=6)
    kills = killing.moments.draw_kills(study, 3, random.Random(kind))
    result = killing.audit.kill_study(study, tmp_path.resolve(), kind, kills)
    assert result["faults"] == []
    assert len(result["kills"]) >= 2

    log = tmp_path / killing.studies.LOG
    ends = [line for line in log.read_text().splitlines(keepends=True) if line.startswith("end")]
    log.write_text("".join([*ends, ends[-1], "end 999 1 0 1\n"]))
    found = {fault for fault, _ in killing.audit.audit_runs(study, tmp_path, set())}
    assert found == {killing.audit.LOST, killing.audit.TWICE}


def stop(driver, number):
    os.kill(driver.pid, number)
    driver.join()


def test_the_check_of_a_finished_run_outlasts_a_kill_but_nothing_else_is_started(lab):
    lab.write("check.sh", "touch checking; until [ -e go ]; do sleep 0.02; done; sleep 0.5")
    lab.write("prepare.sh", '[ "$1" = 1 ] || { touch preparing; until [ -e on ]; do sleep 0.02; done; }')
    run = 'shell = true\ncommand = "echo {n} >> ledger"\ncheck = "sh check.sh"\nprepare = "sh prepare.sh {n}"'
    lab.setup(run, n=[1, 2])
    for step, release in (("checking", "go"), ("preparing", "on")):
        driver = lab.start()
        lab.until((lab.folder / step).exists)
        stop(driver, signal.SIGKILL)
        lab.write(release, "")
    lab.until(lambda: not lab.processes())
    assert lab.lines() == ["1"] and [run.status for run in lab.runs] == ["ok"]
    assert [flight["state"] for flight in lab.cli("status", lab.out, "--json").json["in_flight"]] == ["abandoned"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_the_first_run_wrote_is_no_edit_after_a_kill(lab, number, edited):
    lab.write("p.sh", 'echo "$1" >> "$3"')
    lab.write("check.sh", "touch checking; until [ -e go ]; do sleep 0.02; done")
    lab.write("ledger", "")
    lab.write("data", "old")
    lab.setup('command = "sh p.sh {n} data ledger"\ncheck = "sh check.sh"', n=[1])
    driver = lab.start()
    lab.until((lab.folder / "checking").exists)
    os.kill(driver.pid, number)
    lab.write("go", "")
    driver.join()
    lab.until(lambda: not lab.processes())
    if edited:
        lab.write("data", "new")
    assert ("data changed" in lab.measure().err, len(lab.lines())) == (edited, 1 + edited)


def test_what_a_kill_left_half_done_is_cleared(lab):
    lab.setup('command = "true {n}"', n=[1])
    lab.succeed()
    ours = [lab.out / name for name in (f".{'a' * 32}.tmp", f"pending/.{'0' * 32}.tmp", "pending/000001.outcome")]
    for path in (*ours, lab.out / ".notes.tmp"):
        path.write_text("{}")
    lab.succeed()
    assert not any(path.exists() for path in ours) and (lab.out / ".notes.tmp").exists()


def interrupt_in(monkeypatch, owner, name):
    """Press Ctrl-C when this function is next called."""
    function = getattr(owner, name)

    def interrupted(*given, **named):
        monkeypatch.setattr(owner, name, function)
        signal.raise_signal(signal.SIGINT)
        return function(*given, **named)

    monkeypatch.setattr(owner, name, interrupted)


@pytest.mark.parametrize(("owner", "name"), [(arguments, "check_names"), (Watch, "edited"), (JournalWriter, "add")])
def test_ctrl_c_just_after_the_function_returns_keeps_all_its_repeats(tmp_path, monkeypatch, owner, name):
    study = Study(SPACE, folder=tmp_path)
    interrupt_in(monkeypatch, owner, name)
    with pytest.raises(KeyboardInterrupt):
        study.optimize(lambda _: [3.0, 4.0], progress=False)
    assert [run.metrics["value"] for run in read_journal(tmp_path).measurements] == [3, 4]


@pytest.mark.parametrize(("owner", "name"), [(arguments, "configuration"), (JournalWriter, "open")])
def test_ctrl_c_inside_tell_keeps_the_run(tmp_path, monkeypatch, owner, name):
    study = Study(SPACE, folder=tmp_path)
    interrupt_in(monkeypatch, owner, name)
    with pytest.raises(KeyboardInterrupt):
        study.tell({"n": 2}, 5.0)
    assert len(read_journal(tmp_path).measurements) == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_while_a_study_opens_its_folder_is_a_keyboard_interrupt(tmp_path, monkeypatch):
    interrupt_in(monkeypatch, JournalWriter, "open")
    with pytest.raises(KeyboardInterrupt):
        Study(SPACE, folder=tmp_path)


def test_a_check_gets_no_more_time_once_the_study_s_is_up(lab):
    lab.setup('shell = true\ncommand = "true {n}"\ncheck = "sleep 6; touch checked"', n=[1, 2])
    assert "no run finished in a time of" in lab.cli("tune", lab.study, "--time", "1s").err
    assert not (lab.folder / "checked").exists() and not lab.processes()


@pytest.mark.parametrize("change", [2, 3, 4], ids=["second", "last", "restoring"])
@pytest.mark.parametrize("tells", [False, True], ids=["optimize", "tell"])
def test_ctrl_c_while_the_handlers_are_changed_leaves_the_caller_s_own(monkeypatch, change, tells):
    study, install, changes = Study(SPACE), signal.signal, count(1)
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = list(map(signal.getsignal, numbers))

    def interrupted(number, handler):
        if next(changes) == change:
            signal.raise_signal(signal.SIGINT)
        return install(number, handler)

    monkeypatch.setattr(signal, "signal", interrupted)
    with pytest.raises(KeyboardInterrupt):
        study.tell({"n": 1}, 2.0) if tells else study.optimize(lambda _: 2.0, progress=False)
    assert list(map(signal.getsignal, numbers)) == before
    assert not tells or study.best == {"n": 1}
