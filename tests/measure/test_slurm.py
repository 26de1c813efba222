"""What a site's Slurm may do: with stand-ins for its commands, and under `make test-slurm` with the real ones."""

import os
import signal
import subprocess
import time

import pytest

from influence.measure.executors import batch
from influence.measure.executors import slurm as executor
from influence.measure.tickets import read_tickets

slurm = pytest.mark.slurm
SLURM = 'executor = "slurm"\n'
PRINTED = "\n[metrics]\ntime = { pattern = 'time: (\\S+)' }"

# A job whose script matches a pattern in `stuck` stays pending. Any other runs at once, on the cluster that it names.
STAND_INS = {
    "sbatch": """
        echo >> submitted; id=$(($(wc -l < submitted)))
        cluster=$(sed -En 's/^#SBATCH --clusters?=//p' "$1")
        cp "$1" "job$id"; log=study.influence/jobs/${id}_0_log.out
        echo "Submitted batch job $id"
        if grep -qf stuck "$1"; then
            echo "$id|N/A|PENDING|$(cat reason)|name" >> "queue$cluster"
        else
            echo "$id|N/A|RUNNING|None|name" >> "queue$cluster"
            export SLURM_EXPORT_ENV=$SBATCH_EXPORT SLURM_JOB_ID=$id
            touch "running$id"
            { bash "job$id" || echo "$id|N/A|FAILED|None|name" >> "queue$cluster"; rm "running$id"; } > "$log" 2>&1 &
        fi
        """,
    "squeue": 'echo >> asked; case $1 in --clusters=*) cat "queue${1#*=}";; *) cat queue;; esac',
    "scancel": 'echo "$*" >> cancelled',
    "scontrol": 'cat "$2-$3" 2> /dev/null',
    "srun": 'if [ "${SRUN_EXPORT_ENV:-$SLURM_EXPORT_ENV}" = NONE ]; then exec env -i "$@"; else exec "$@"; fi',
}


@pytest.fixture
def site(lab, monkeypatch):
    for name, script in STAND_INS.items():
        lab.write(name, f'#!/bin/sh\ncd "${{0%/*}}"\n{script}\n')
    for name in ("queue", "stuck"):
        lab.write(name, "")
    monkeypatch.setenv("PATH", f"{lab.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(batch, "_ASK_SECONDS", (0, 0))
    monkeypatch.setattr(batch, "_LOOK_SECONDS", (0.01, 0.01))
    monkeypatch.setitem(executor._ENDED, "FAILED", batch.State("lost", "failed", 0.01))
    monkeypatch.setattr(executor, "_FORGOTTEN", batch.State("lost", "left the queue"))
    wait = batch.BatchExecutor.wait

    def impatient(self, enough):
        """Let the running jobs end, and press Ctrl-C if a few looks at the queue then bring nothing."""
        while any(lab.folder.glob("running*")):
            time.sleep(0.02)
        looks = len(lab.lines("asked")) + 3
        ended = wait(self, lambda: len(lab.lines("asked")) >= looks)
        if not ended:
            signal.raise_signal(signal.SIGINT)
        return ended

    monkeypatch.setattr(batch.BatchExecutor, "wait", impatient)
    return lab


@pytest.fixture(params=["site", pytest.param("lab", marks=slurm)])
def either(request):
    return request.getfixturevalue(request.param)


def keep_pending(site, reason, pattern="."):
    site.write("stuck", pattern)
    site.write("reason", reason)


def test_env_and_setup_reach_the_program_where_the_site_exports_nothing(either, monkeypatch):
    monkeypatch.setenv("SBATCH_EXPORT", "NONE")
    either.write("p.sh", 'echo "$N $LOADED" >> ledger')
    either.setup(SLURM + 'command = "srun /bin/sh p.sh"\nenv = { N = "{n}" }\nsetup = ["export LOADED=yes"]', n=[7])
    either.succeed()
    assert either.lines() == ["7 yes"]


def test_nothing_is_measured_without_its_setup(either):
    either.write("site.sh", "false; export LOADED=yes")
    lines = f"""[". '{either.folder}/site.sh'", "if false; then", "false", "fi", "no_module load gcc", "true"]"""
    either.setup(SLURM + f'command = "true {{n}}"\nresubmit = 0\nsetup = {lines}', n=[1])
    assert "setup failed (127): no_module load gcc" in either.refuse()
    assert either.runs == []
    either.edit("load gcc", "load gcc || true")
    assert [run.status for run in either.succeed()] == ["ok"]


@pytest.mark.parametrize(
    "reason",
    ["BadConstraints", "QOSMinGRES", "PartitionTimeLimit", "AssocMaxCpuPerNode", "QOSNotAllowed", "InvalidAccount"],
)
def test_a_job_that_can_never_start_is_cancelled_and_stops_the_study_without_blame(site, reason):
    keep_pending(site, reason)
    site.setup(SLURM + 'command = "true {n}"', n=[1])
    assert f"job 1 can never start with the resources in [run] ({reason})" in site.refuse()
    assert (site.runs, site.lines("cancelled")) == ([], ["--state=PENDING 1"])
    assert not read_tickets(site.out)[0].submission


def test_only_the_configuration_that_asks_for_the_impossible_fails(site):
    keep_pending(site, "QOSMaxNodePerJobLimit", "nodes=64")
    site.setup(SLURM + 'command = "true"\nnodes = "{n}"', n=[1, 64])
    assert [(run.status, run.cause) for run in site.succeed()][1:] == [("failed", "submit")]


def test_a_time_limit_that_no_option_sets_is_blamed_on_no_configuration(site):
    keep_pending(site, "PartitionConfig")
    site.write("job-1", "Partition=short TimeLimit=15:00:00")
    site.write("partition-short", "MaxTime=00:30:00")
    site.setup(SLURM + 'command = "true"\nnodes = "{n}"\ntime = 900', n=[1, 2])
    assert "PartitionTimeLimit" in site.refuse()
    assert site.runs == []


def test_a_stuck_job_from_before_the_resources_were_mended_is_replaced(site):
    keep_pending(site, "Priority", "time=900")
    site.setup(SLURM + 'command = "true {n}"\ntime = 900', n=[1])
    assert "jobs go on" in site.measure().err
    site.write("queue", "1|N/A|PENDING|PartitionTimeLimit|name\n")
    site.edit("900", "5")
    assert [run.extra["job"] for run in site.succeed()] == ["2"]


@pytest.mark.parametrize(
    ("reason", "asked", "said", "cancelled"),
    [
        ("Priority", "", False, False),
        ("QOSMaxJobsPerUserLimit", "", False, False),
        ("JobHeldAdmin", "", True, False),
        ("AssocGrpCPUMinutesLimit", "", True, False),
        ("ReqNodeNotAvail, UnavailableNodes:n[1-4]", "", True, False),
        ("PartitionNodeLimit", "Partition=long NumNodes=8-8 TimeLimit=00:05:00", True, False),  # nodes are down
        ("PartitionNodeLimit", "Partition=long NumNodes=9-9 TimeLimit=00:05:00", True, True),
        pytest.param("PartitionNodeLimit", f"Partition=long NumNodes={'9' * 5000}", True, True, id="5000 digits"),
        ("PartitionTimeLimit", "Partition=short,long NumNodes=1 TimeLimit=1-00:00:00", True, False),
        ("PartitionTimeLimit", "Partition=short,long NumNodes=1 TimeLimit=3-00:00:00", True, True),
    ],
)
def test_a_job_that_may_yet_start_is_waited_for_and_an_unusual_reason_is_named(site, reason, asked, said, cancelled):
    keep_pending(site, reason)
    site.write("job-1", asked)
    site.write("partition-short", "MaxNodes=UNLIMITED MaxTime=00:30:00 MinNodes=0 TotalNodes=4")
    site.write("partition-long", "MaxNodes=8 MaxTime=2-00:00:00 MinNodes=0 TotalNodes=64")
    site.setup(SLURM + 'command = "true {n}"', n=[1])
    assert (reason.partition(",")[0] in site.measure().err, bool(site.lines("cancelled"))) == (said, cancelled)


@pytest.mark.parametrize(("other", "cancelled"), [("RUNNING", False), ("COMPLETED", True)])
def test_a_limit_per_user_is_final_only_while_none_of_their_jobs_runs(site, monkeypatch, other, cancelled):
    monkeypatch.setattr(executor, "_STALE_REASON_SECONDS", 0)
    keep_pending(site, "QOSMaxCpuPerUserLimit")
    site.write("queue", f"99|N/A|{other}|None|other\n")
    site.setup(SLURM + 'command = "true {n}"', n=[1])
    site.measure()
    assert bool(site.lines("cancelled")) == cancelled


@pytest.mark.parametrize("named_by", ["cluster", "clusters", "SBATCH_CLUSTERS", "SLURM_CLUSTERS"])
def test_jobs_on_another_cluster_are_watched_and_cancelled_there(site, monkeypatch, named_by):
    keep_pending(site, "Priority")
    monkeypatch.setenv(named_by, "b")
    site.setup(SLURM + 'command = "true {n}"\n' + f'sbatch = {{ {named_by} = "b" }}' * named_by.islower(), n=[1])
    assert "To end them: scancel --clusters=b 1\n" in site.measure().err
    assert (len(site.lines("submitted")), len(site.lines("queueb"))) == (1, 1)

    monkeypatch.delenv(named_by)
    site.setup(SLURM + 'command = "true {n}"', n=[1])
    site.write("queueb", "1|N/A|PENDING|BadConstraints|name\n")
    site.measure()
    assert site.lines("cancelled") == ["--clusters=b --state=PENDING 1"]


@pytest.mark.parametrize(("task", "job", "preempted"), [("0", "9", True), ("1", "8", False)])
def test_an_array_task_is_judged_by_its_own_pre_emption(site, monkeypatch, task, job, preempted):
    records = [
        "JobId=9 ArrayJobId=8 ArrayTaskId=0\n   PreemptTime=2026-01-01T10:05:00\n",
        "JobId=8 ArrayJobId=8 ArrayTaskId=1\n   PreemptTime=None\n",
    ]
    for name, text in {"8": "\n".join(records), "9": records[0], "8_0": records[0], "8_1": records[1]}.items():
        site.write(f"job-{name}", text)
    for name, value in {"JOB_ID": job, "ARRAY_JOB_ID": "8", "ARRAY_TASK_ID": task}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert executor._is_preempted() == preempted


def queued():
    return subprocess.check_output(["squeue", "--noheader", "--states=PENDING"], text=True)


@slurm
def test_a_time_past_the_partitions_stops_the_study_until_it_is_mended(lab):
    lab.setup(SLURM + 'command = "true {n}"\npartition = "short"\ntime = 5', n=[1, 2])
    assert "PartitionTimeLimit" in lab.refuse("--jobs", 2)
    assert (lab.runs, queued()) == ([], "")
    lab.edit('"short"', '"short,debug"\nsbatch = { begin = "now+4" }')
    assert [run.status for run in lab.succeed()] == ["ok", "ok"]


@slurm
def test_too_many_tasks_or_too_much_memory_fail_their_runs_alone(lab):
    lab.setup(SLURM + 'command = "true"\ntasks = "{n}"\nsbatch = { mem = "{m}" }', n=[1, 9, 1], m=[1, 1, 9999])
    assert [(run.status, run.cause) for run in lab.succeed()][1:] == [("failed", "submit")] * 2
    assert queued() == ""


@slurm
def test_a_siblings_pre_emption_does_not_discard_a_run(lab):
    lab.write("p.sh", 'echo "$1 $SLURM_JOB_ID" >> ledger; until [ -e go ]; do sleep 0.1; done')
    lab.setup(SLURM + 'command = "sh p.sh {n}"\npartition = "warned"\ncpus_per_task = 2', n=[1, 2])
    driver = lab.start("--jobs", 2)
    lab.until(lambda: len(lab.lines()) == 2)
    array = read_tickets(lab.out)[0].submission["job"].partition("_")[0]
    # Slurm spares the job with the higher priority: here, the task that has the array's own id.
    subprocess.run(["scontrol", "update", f"job={array}_0", "priority=1"], check=True)
    subprocess.run(["sbatch", "--partition=urgent", "--ntasks=2", "--output=/dev/null", "--wrap=true"], check=True)
    while "PreemptTime=2" not in subprocess.check_output(["scontrol", "show", "job", f"{array}_0"], text=True):
        assert "PreemptTime=2" not in subprocess.check_output(["scontrol", "show", "job", f"{array}_1"], text=True)
        time.sleep(0.2)
    lab.write("go", "")
    driver.join()
    assert sorted(line.split()[0] for line in lab.lines()) == ["1", "1", "2"]


@slurm
def test_prepare_runs_inside_the_job_before_each_run_and_off_the_clock(lab):
    lab.write("prepare.sh", 'sleep 2; echo "prepare $SLURM_JOB_ID" >> ledger; [ "$1" = 1 ]')
    lab.write("p.sh", 'echo "run $SLURM_JOB_ID" >> ledger')
    lab.setup(SLURM + 'command = "srun sh p.sh {n}"\nprepare = "sh prepare.sh {n}"\nwarmup = 1', n=[1, 2])
    good, bad = lab.succeed()
    steps = [f"{step} {good.extra['job']}" for step in ("prepare", "run")]
    assert lab.lines() == [*steps, *steps, f"prepare {bad.extra['job']}"]
    assert good.metrics["time"] < 2 < good.other_seconds / 2
    assert (bad.status, bad.cause) == ("failed", "prepare")


def jobs_left():
    return subprocess.check_output(["squeue", "--noheader", "--states=PENDING,RUNNING"], text=True)


@slurm
@pytest.mark.parametrize("jobs", [1, 3], ids=["limit-in-the-ticket", "limit-given-while-running"])
def test_by_default_a_job_that_cannot_win_is_cut_short(lab, jobs):
    lab.write("p.sh", 'sleep "$1" && echo "$1" >> ledger')
    lab.setup(SLURM + 'command = "srun sh p.sh {s}"', s=[0, 500, 600])
    assert lab.cli("tune", lab.study, "--jobs", jobs, "--json").json["best"]["configuration"] == {"s": 0}
    slow = [run for run in lab.runs if run.configuration["s"]]
    assert {(run.configuration["s"], run.status, run.cause) for run in slow} == {
        (seconds, "stopped", "cutoff") for seconds in (500, 600)
    }
    assert all(run.metrics["time"] <= run.seconds < 60 for run in slow)
    assert set(lab.lines()) == {"0"} and not jobs_left()


@slurm
def test_a_study_ends_by_its_time_with_a_result_though_a_run_hangs(lab):
    lab.write("p.sh", '[ "$1" -ge 30 ] && sleep 600; echo "time: $((100 - $1))"')
    lab.setup(SLURM + 'command = "srun sh p.sh {n}"\ncutoff = false' + PRINTED, n=range(60))
    began = time.time()
    best = lab.cli("tune", lab.study, "--time", "60s", "--jobs", 2, "--json").json["best"]["configuration"]
    assert best["n"] == max(run.configuration["n"] for run in lab.runs if run.status == "ok")
    assert any(run.cause == "deadline" for run in lab.runs)
    assert max(run.started + run.seconds for run in lab.runs) < began + 60
    assert (lab.out / "report.html").exists() and not jobs_left()


@slurm
def test_a_job_that_is_still_queued_when_the_time_is_up_is_picked_up_later(lab):
    lab.write("p.sh", 'echo "$1" >> ledger; echo "time: $((1 + $1))"')
    held = 'sbatch = { begin = "now+{n}days" }'
    lab.setup(SLURM + f'command = "sh p.sh {{n}}"\n{held}' + PRINTED, n=[0, 1])
    call = lab.cli("tune", lab.study, "--time", "30s", "--json")
    (job,) = (ticket.submission["job"] for ticket in read_tickets(lab.out))
    assert call.json["best"]["configuration"] == {"n": 0}
    assert "The time was up" in call.err and f"scancel {job}" in call.err

    subprocess.run(["scontrol", "update", f"job={job}", "StartTime=now"], check=True)
    lab.edit("now+{n}days", "now")
    assert lab.cli("tune", lab.study, "--time", "10m").code == 0
    assert [run.extra["job"] for run in lab.runs if run.configuration["n"] == 1][:1] == [job]
