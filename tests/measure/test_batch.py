"""Jobs in a queue: on submitit's local executor, and under `make test-slurm` on a real Slurm."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from influence.measure.executors import batch
from influence.measure.executors import slurm as executors_slurm
from influence.measure.journal.reader import read_journal
from influence.measure.tickets import read_tickets

STENCIL = Path(__file__).parents[2] / "case_studies" / "stencil"
GATED = 'echo "$1" >> ledger; until [ -e go ]; do sleep 0.05; done; echo "$1" >> finished'
slurm = pytest.mark.slurm


@pytest.fixture(params=["submitit-local", pytest.param("slurm", marks=slurm)])
def executor(request):
    return request.param


def jobs_in_flight(lab):
    return [job for ticket in read_tickets(lab.out) if (job := ticket.submission.get("job"))]


def cancel(executor, job):
    if executor == "slurm":
        subprocess.run(["scancel", job], check=True)
    else:
        for process in psutil.Process(int(job)).children(recursive=True):
            with suppress(psutil.NoSuchProcess):  # a child may end by itself meanwhile
                process.terminate()


def test_a_new_driver_picks_up_its_jobs_and_resubmits_only_a_cancelled_one(lab, executor):
    lab.write("p.sh", GATED)
    lab.setup(f'command = "sh p.sh {{n}}"\nexecutor = "{executor}"', n=[1, 2])
    driver = lab.start("--jobs", 2)
    lab.until(lambda: len(lab.lines()) == len(jobs_in_flight(lab)) == 2)
    first, second = jobs_in_flight(lab)
    driver.kill()
    driver.join()
    flights = lab.cli("status", lab.out, "--json").json["in_flight"]
    assert [(flight["job"], flight["state"]) for flight in flights] == [(first, "running"), (second, "running")]

    driver = lab.start("--jobs", 2)
    cancel(executor, second)
    lab.until(lambda: len(lab.lines()) == 3)
    lab.write("go", "")
    driver.join()
    assert driver.exitcode == 0, lab.log
    jobs = {run.configuration["n"]: run.extra["job"] for run in lab.runs if run.status == "ok"}
    assert len(lab.runs) == 2
    assert jobs[1] == first
    assert jobs[2] not in (first, second)
    assert (sorted(lab.lines()), sorted(lab.lines("finished"))) == (["1", "2", "2"], ["1", "2"])
    assert "Run 2 was lost" in lab.log


def test_a_job_from_before_an_edit_is_awaited_and_kept_but_does_not_count(lab, executor):
    lab.write("p.sh", GATED)
    lab.setup(f'command = "sh p.sh {{n}}"\nexecutor = "{executor}"', n=[1])
    driver = lab.start()
    lab.until(lab.lines)
    os.kill(driver.pid, signal.SIGTERM)
    driver.join()
    lab.setup(f'command = "true {{m}}"\nexecutor = "{executor}"\n[metrics]\ncpu_time = {{}}', m=[7])
    driver = lab.start()
    lab.until(lambda: "Waiting for the jobs" in lab.log)
    lab.write("go", "")
    driver.join()
    old, new = read_journal(lab.out).revisions
    assert [(run.configuration, run.status, run.doubtful) for run in old.runs] == [({"n": 1}, "ok", True)]
    assert [run.configuration for run in new.measurements] == [{"m": 7}] and not old.measurements


def test_a_job_outlives_a_stopped_driver_and_a_move_and_waiting_is_not_run_time(lab, executor):
    lab.write("p.sh", GATED)
    lab.setup(f'command = "sh p.sh {{n}}"\nexecutor = "{executor}"', n=[1])
    driver = lab.start()
    (job,) = lab.until(lambda: jobs_in_flight(lab))
    os.kill(driver.pid, signal.SIGTERM)
    driver.join()
    assert f" {job}" in lab.log
    assert "jobs go on" in lab.log
    lab.until(lab.lines)
    lab.out = lab.out.rename(lab.folder / "moved")
    (ticket,) = read_tickets(lab.out)
    lab.write("go", "")
    lab.until(ticket.outcome)
    ended = ticket.outcome_path.stat().st_mtime
    (run,) = lab.succeed("--out", lab.out)
    assert run.extra["job"] == job
    assert ticket.submission["at"] < run.started
    assert run.metrics["time"] < ended - run.started + 0.05
    assert lab.lines() == ["1"]


def test_a_job_that_is_always_lost_is_given_up_without_blame(lab, executor, monkeypatch):
    monkeypatch.setattr(batch, "_ASK_SECONDS", (0.2, 0.2))
    lab.write(
        "p.sh", 'echo >> ledger; if [ -n "$SLURM_JOB_ID" ]; then scancel $SLURM_JOB_ID; else kill $PPID; fi; sleep 600'
    )
    lab.setup(f'command = "sh p.sh {{n}}"\nexecutor = "{executor}"\nresubmit = 1', n=[1])
    assert "lost on every try (2)" in lab.refuse()
    assert (len(lab.lines()), lab.runs) == (2, [])


def test_a_full_queue_a_silent_scheduler_and_each_way_that_slurm_ends_a_job(lab, monkeypatch):
    """Stand-ins for Slurm's commands give the answers that one node without accounting cannot."""
    lab.write(
        "sbatch",
        """
        #!/bin/sh
        cd "${0%/*}"
        [ -e refused ] || { touch refused; echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1; }
        echo >> submitted; echo "Submitted batch job $(wc -l < submitted)"
        """,
    )
    lab.write(
        "squeue",
        """
        #!/bin/sh
        cd "${0%/*}"
        [ -e silent ] || { touch silent; exit 1; }
        printf '%s|N/A|%s|None|name\\n' 1 PREEMPTED 2 NODE_FAIL 3 OUT_OF_MEMORY 4 TIMEOUT
        """,
    )
    for name in ("srun", "scontrol"):
        lab.write(name, "#!/bin/sh")
    monkeypatch.setenv("PATH", f"{lab.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(batch, "_ASK_SECONDS", (0, 0))
    monkeypatch.setattr(executors_slurm, "_ENDED", {k: replace(s, delay=0) for k, s in executors_slurm._ENDED.items()})
    lab.setup('command = "true {n}"\nexecutor = "slurm"', n=[1, 2])
    said = lab.refuse()
    assert all(part in said for part in ("held back", "did not answer", "was pre-empted", "lost its node"))
    assert [(run.status, run.detail) for run in lab.runs] == [
        ("failed", "job 3 ran out of memory"),
        ("timeout", "job 4 reached its time limit"),
    ]


def test_slurm_without_slurm_is_refused(lab, monkeypatch):
    monkeypatch.setenv("PATH", str(lab.folder))
    lab.setup('command = "true {n}"\nexecutor = "slurm"', n=[1])
    assert "sbatch is not on the PATH" in lab.refuse()


@slurm
def test_resources_follow_options_and_arrays_keep_to_the_size_limit(lab):
    lab.write("p.sh", 'echo "$2 $SLURM_NTASKS $SLURM_JOB_PARTITION $LOADED" >> ledger')
    resources = 'executor = "slurm"\npartition = "debug"\nnodes = "{nodes}"\ntasks = "{ranks}"\ntime = "0:05:00"'
    run = f'command = "srun sh p.sh {{n}} {{ranks}}"\nsetup = ["export LOADED=yes"]\n{resources}'
    lab.setup(run, n=range(7), ranks=[1, 1, 1, 1, 1, 2, 2], nodes=[1, 1, 1, 1, 1, 1, 2])
    runs = {run.configuration["n"]: run for run in lab.succeed("--jobs", 7)}
    assert sorted(lab.lines()) == ["1 1 debug yes"] * 5 + ["2 2 debug yes"] * 2
    assert [runs[n].extra["job"].partition("_")[2] for n in range(5)] == ["0", "1", "2", "0", "1"]
    assert (runs[6].status, runs[6].cause) == ("failed", "submit")


URGENT = "sbatch --partition=urgent --ntasks=4 --output=/dev/null --wrap=true"
FORCED = "scontrol update job=$0 requeue=1; scontrol requeue $0"  # as a site may, against --no-requeue


@slurm
@pytest.mark.parametrize(
    ("partition", "action"),
    [("debug", URGENT), ("warned", URGENT), ("debug", FORCED), ("debug", "scontrol suspend $0; scontrol resume $0")],
    ids=["pre-empted", "with-grace-time", "requeued", "suspended"],
)
def test_a_run_that_slurm_disturbs_is_made_again_even_if_it_exits_with_0(lab, partition, action):
    lab.write("p.sh", "trap 'exit 0' TERM CONT; echo >> ledger; until [ $(wc -l < ledger) = 2 ]; do sleep 0.1; done")
    lab.setup(f'command = "srun sh p.sh {{n}}"\nexecutor = "slurm"\npartition = "{partition}"', n=[1])
    driver = lab.start()
    (job,) = lab.until(lambda: lab.lines() and jobs_in_flight(lab))
    subprocess.run(["sh", "-c", action, job], check=True, timeout=120)
    driver.join()
    print(lab.log)
    assert ([run.status for run in lab.runs], len(lab.lines())) == (["ok"], 2)


@slurm
def test_the_study_wins_over_sbatch_variables_and_srun_gets_the_cores(lab, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "warned")
    for name in ("SLURM_JOB_ID", "SLURM_NTASKS"):  # as inside a job
        monkeypatch.setenv(name, "3")
    run = 'command = "srun sh p.sh {n}"\nexecutor = "slurm"\npartition = "debug"\ncpus_per_task = "{n}"'
    lab.write("p.sh", 'echo "$SLURM_JOB_PARTITION $SRUN_CPUS_PER_TASK" >> ledger')
    lab.setup(run, n=[2])
    lab.succeed()
    assert lab.lines() == ["debug 2"]


@slurm
def test_an_unknown_partition_is_one_clear_error(lab):
    lab.setup('command = "true {n}"\nexecutor = "slurm"\npartition = "nowhere"', n=[1])
    assert "invalid partition" in lab.refuse()
    lab.edit("nowhere", "debug")
    assert [run.status for run in lab.succeed()] == ["ok"]


@slurm
def test_time_in_the_queue_is_not_run_time_and_the_time_limit_is_a_timeout(lab):
    run = 'command = "sleep {s}"\nexecutor = "slurm"\ntime = 1\ngrace = 50\nsbatch = { begin = "now+6" }'
    lab.setup(run, s=[0, 600])
    quick, slow = lab.succeed("--jobs", 2)
    assert quick.extra["queued"] > 4 > quick.metrics["time"]
    assert (slow.status, slow.detail) == ("timeout", "the command reached the job's time limit")


@slurm
def test_tuning_the_stencil_through_a_kill_and_a_cancelled_job(lab):
    for name in ("stencil.c", "check.py", "study.toml"):
        shutil.copy(STENCIL / name, lab.folder)
    lab.edit("repeats = 3", 'executor = "slurm"\npartition = "debug"\ncpus_per_task = "{threads}"\ntime = 5')
    lab.edit("values = [64, 192], role", "values = [64], role")
    lab.edit('check   = "', 'shell = true\ncheck = "while [ -e hold ]; do touch held; sleep 0.1; done; ')
    command = ("tune", lab.study, "--budget", 12, "--jobs", 2)

    driver = lab.start(command=command)
    lab.until(lambda: jobs_in_flight(lab) and len(lab.runs) >= 3, 600)
    lab.write("hold", "")
    lab.until(lambda: (lab.folder / "held").exists() and len(jobs_in_flight(lab)) == len(read_tickets(lab.out)))
    driver.kill()
    driver.join()
    before = lab.runs
    held = [t.submission["job"] for t in read_tickets(lab.out) if t.submission.get("job") and not t.outcome()]
    print(f"\nKilled the driver after {len(before)} runs.\n{lab.cli('status', lab.out).out}")

    driver = lab.start(command=command)
    cancel("slurm", held[0])
    lab.until(lambda: "was cancelled" in lab.log)
    (lab.folder / "hold").unlink()
    driver.join()
    print(f"Started it again, and cancelled job {held[0]}.\n{lab.log}")
    assert driver.exitcode == 0
    runs = [run for revision in read_journal(lab.out).revisions for run in revision.runs]  # the recheck's too
    jobs = [run.extra["job"] for run in runs]
    assert runs[: len(before)] == before
    assert {run.status for run in runs} == {"ok"}
    assert held[0] not in jobs
    assert set(held[1:]) <= set(jobs)
    listed = subprocess.run(["squeue", "-h", "-r", "-t", "all", "-o", "%o"], capture_output=True, text=True).stdout
    assert listed.count(str(lab.out)) == len(set(jobs)) + 1 == len(runs) + 1
