"""Hangs, kills and full disks: no finished measurement is lost or doubled, and no process is left."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest

from influence.measure.journal.reader import load_journal

pytestmark = pytest.mark.usefixtures("linux")

# A child that ignores TERM, with a grandchild that also leaves the process group.
STUBBORN = """( trap '' TERM; setsid sleep 600 & echo hanging >> ledger; while :; do sleep 600; done ) & wait"""
TIME = "\n[metrics]\ntime = { pattern = 'time: (\\S+)' }\n"
FAULTY = f"""
    case $(($1 % 12)) in
        1) kill -SEGV $$ ;;
        3) echo "time: nan"; exit ;;
        5) head -c 3000 /dev/urandom; exit ;;
        7) head -c 6000000 /dev/zero ;;
        9) setsid sleep 600 & ;;
    esac
    case $1 in 23 | 71) {STUBBORN} ;; esac
    sleep 0.02
    echo "time: $1"
    trap 'echo "$1" >> interrupted; exit 1' TERM
    echo "$1" >> finished
"""


def test_fifty_kills_among_crashes_hangs_floods_full_disks_and_torn_lines(lab):
    count, rng, path = 300, random.Random(0), lab.out / "journal.jsonl"
    lab.write("p.sh", FAULTY)
    lab.setup('command = "sh p.sh {n}"\ntimeout = 4\ngrace = 0.05\nreference_every = 0' + TIME, n=range(count))
    kept = []
    for kill in range(50):
        size = path.stat().st_size if path.exists() else 0
        if kill % 10 == 9:  # the disk fills in the middle of a line, for a while
            driver = lab.start("--jobs", 2)
            lab.until(lambda: path.stat().st_size > size + 300)  # noqa: B023
            resource.prlimit(driver.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 100,) * 2)
            driver.join()
            assert (driver.exitcode, "File too large" in lab.log) == (2, True), lab.log
            size = path.stat().st_size
        driver = lab.start("--jobs", 2)
        if kill % 5:  # the other kills hit the start itself
            lab.until(lambda: path.exists() and path.stat().st_size > size + 300)  # noqa: B023
        time.sleep(rng.uniform(0, 0.06))
        os.kill(driver.pid, signal.SIGKILL)
        driver.join()
        assert driver.exitcode == -signal.SIGKILL, lab.log
        if path.exists():
            runs = load_journal(path).measurements
            assert runs[: len(kept)] == kept
            kept = runs
            if kept and kill % 3 == 0 and path.read_bytes().endswith(b"\n"):
                with open(path, "ab") as file:
                    file.write(b'{"type": "run", "id": 9, "configura')
    runs = lab.succeed("--jobs", 2)

    expected = {n: "timeout" if n in (23, 71) else "failed" if n % 12 in (1, 3, 5) else "ok" for n in range(count)}
    assert runs[: len(kept)] == kept != []
    assert sorted((run.configuration["n"], run.status) for run in runs) == sorted(expected.items())
    assert all(run.metrics == {"time": run.configuration["n"]} for run in runs if run.status == "ok")
    finished, interrupted = Counter(lab.lines("finished")), Counter(lab.lines("interrupted"))
    assert finished.keys() == {str(n) for n, status in expected.items() if status == "ok"}
    assert max((finished - interrupted).values()) == 1
    assert len(lab.rows) == count
    assert not lab.processes()


def test_a_timeout_sends_term_before_kill_and_leaves_nothing(lab):
    lab.write("p.sh", f"""[ "$1" = 1 ] && exit; trap 'echo term >> ledger' TERM; {STUBBORN}""")
    lab.setup('command = "sh p.sh {n}"\ntimeout = 1.5\ngrace = 1', n=[1, 2])
    assert [run.status for run in lab.succeed()] == ["ok", "timeout"]
    assert lab.lines() == ["hanging", "term"]
    assert not lab.processes()


@pytest.fixture
def hanging(lab):
    """A driver that has measured two configurations and hangs in the third."""
    lab.write("p.sh", f'if [ "$1" = 3 ] && [ ! -e go ]; then {STUBBORN}; fi; echo "$1" >> finished')
    lab.setup('command = "sh p.sh {n}"\ngrace = 0.05', n=[1, 2, 3, 4])
    driver = lab.start()
    lab.until(lab.lines)
    lab.write("go", "")
    return driver


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_cleanly_and_says_how_to_resume(lab, hanging, number):
    os.killpg(hanging.pid, number)
    hanging.join()
    assert hanging.exitcode == 128 + number
    assert "Run the same command again to resume" in lab.log
    assert "Traceback" not in lab.log
    assert not lab.processes()
    assert len(lab.rows) == 2
    lab.succeed()
    assert lab.lines("finished") == ["1", "2", "3", "4"]


def test_a_killed_driver_leaves_no_process_even_if_nobody_resumes(lab, hanging):
    os.killpg(hanging.pid, signal.SIGKILL)
    lab.until(lambda: not lab.processes())
    assert "stopped; run the same command again" in lab.cli("status", lab.out).out


def test_a_folder_in_use_is_refused_and_shows_its_progress(lab, hanging):
    for call in (lab.measure(), lab.cli("tune", lab.study)):
        assert call.code == 2
        assert f"in use by another study run (process {hanging.pid}" in call.err
    status = lab.cli("status", lab.study, "--json").json
    assert (status["measurements"], status["planned"]) == (2, 4)
    assert [(flight["state"], flight["configuration"]) for flight in status["in_flight"]] == [("running", {"n": 3})]
    assert "run 3, running for" in lab.cli("status", lab.out).out


def test_a_killed_worker_is_not_blamed_on_the_configuration(lab):
    lab.write("p.sh", "[ -e once ] || { touch once; kill -9 $PPID; sleep 600; }")
    lab.setup('command = "sh p.sh {n}"', n=[1])
    assert "was lost" in lab.measure().err
    assert [run.status for run in lab.runs] == ["ok"]
    lab.until(lambda: not lab.processes())


def test_a_run_that_ends_while_its_driver_is_frozen_is_kept(lab):
    lab.write("p.sh", 'echo "$1" >> ledger; until [ -e go ]; do sleep 0.02; done')
    lab.setup('command = "sh p.sh {n}"', n=[1])
    driver = lab.start()
    lab.until(lab.lines)
    os.kill(driver.pid, signal.SIGSTOP)
    lab.write("go", "")
    lab.until(lambda: list(lab.out.glob("pending/*.outcome")))
    driver.kill()
    driver.join()
    assert len(lab.succeed()) == len(lab.lines()) == 1


def test_a_killed_tune_keeps_every_run_and_repeats_none(lab):
    lab.write(
        "p.sh",
        '[ $(wc -l < ledger) = 5 ] && [ ! -e go ] && touch hung && sleep 600; echo "$1" >> ledger; echo "time: $1"',
    )
    lab.write("ledger", "")
    lab.setup('command = "sh p.sh {n}"' + TIME, n=range(1, 40))
    command = ("tune", lab.study, "--budget", 10, "--strategy", "random")
    driver = lab.start(command=command)
    lab.until((lab.folder / "hung").exists)
    driver.kill()
    driver.join()
    before = lab.runs
    lab.write("go", "")
    assert lab.cli(*command, "--json").json["measurements"] <= 10
    assert lab.runs[:5] == before
    assert lab.lines() == [row["n"] for row in lab.rows]
    searched = [run.configuration["n"] for run in lab.runs if not run.purpose.is_repeat and run.purpose != "check"]
    assert len(searched) == len(set(searched)) > 5


def test_a_really_full_disk_stops_the_study_and_blames_no_configuration(lab):
    private = ["unshare", "--map-root-user", "--mount", "sh"]
    lab.out.mkdir()
    probe = [*private, "-c", 'mount -t tmpfs none "$0"', lab.out]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("cannot mount a small file system here")
    fill = "cat /dev/zero > study.influence/filler 2> /dev/null"
    lab.write(
        "p.sh", f'[ -e "once$1" ] || case $1 in 2) {fill};; 4) touch once4; {fill}; exit 1;; esac; echo "$1" >> ledger'
    )
    lab.setup('command = "sh p.sh {n}"', n=[1, 2, 3, 4, 5], padding=["x" * 5000] * 5)  # each line needs a new block
    lab.write(
        "script.sh",
        """
        mount -t tmpfs -o size=1m none study.influence
        for start in 1 2 3; do
            "$1" -m influence measure study.toml plan.csv --json > status.json 2>> errors; echo $? >> codes
            rm -f study.influence/filler
        done
        """,
    )
    subprocess.run([*private, "script.sh", sys.executable], cwd=lab.folder, check=True)
    assert lab.lines("codes") == ["2", "2", "0"]
    assert (lab.folder / "errors").read_text().count("No space left on device") == 2
    status = json.loads((lab.folder / "status.json").read_text())
    assert status["statuses"]["ok"] == status["runs"] == 5
    assert lab.lines() == ["1", "2", "3", "4", "5"]


def test_a_hanging_configuration_can_be_ruled_out_before_resuming(lab, hanging):
    hanging.kill()
    hanging.join()
    lab.edit("[run]", "[constraints]\nends = 'n != 3'\n[run]")
    lab.plan.write_text("n\n4\n")
    assert [run.configuration["n"] for run in lab.succeed()] == [1, 2, 4]


@pytest.mark.parametrize("disturb", ["kill -CONT $PPID", "kill -TERM $PPID"], ids=["suspended", "ended"])
def test_a_run_that_was_disturbed_is_made_again_even_if_it_exits_with_0(lab, disturb):
    lab.write("p.sh", f"echo >> ledger; [ $(wc -l < ledger) = 2 ] || {disturb}")
    lab.setup('command = "sh p.sh {n}"', n=[1])
    assert "was lost" in lab.measure().err
    assert (len(lab.runs), len(lab.lines())) == (1, 2)
