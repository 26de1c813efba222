"""Slurm. It needs sbatch and squeue, and no accounting."""

import io
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from typing import NamedTuple

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from influence.core import InfluenceError, Notice, located
from influence.measure.executors import Site
from influence.measure.executors.batch import LOGS, Allocation, BatchExecutor, Refused, State
from influence.measure.executors.batch_job import run_ticket
from influence.measure.executors.slurm_commands import answer, cluster_flags, show
from influence.measure.executors.slurm_pending import final_reason, is_request_at_fault, is_user_limit, waits_its_turn
from influence.measure.settings.resources import OUR_OPTIONS, checked_cluster
from influence.measure.worker.store import Document

_USUAL_ARRAY = 1001
_SHARED_DISK_SECONDS = 60.0  # the longest that NFS caches a folder by default
_STALE_REASON_SECONDS = 600.0  # a pending job keeps its reason until the scheduler looks at it again

# Every other state, such as PENDING, SUSPENDED or COMPLETING, means that the job may still deliver.
_ENDED = {
    "CANCELLED": State("lost", "was cancelled"),
    "PREEMPTED": State("lost", "was pre-empted"),
    "NODE_FAIL": State("lost", "lost its node"),
    "BOOT_FAIL": State("lost", "lost its node"),
    "DEADLINE": State("lost", "missed its deadline"),
    "TIMEOUT": State("timeout", "reached its time limit", 5.0),
    "OUT_OF_MEMORY": State("failed", "ran out of memory", 5.0),
    "FAILED": State("lost", "failed before its run ended", 5.0),
    "COMPLETED": State("lost", "ended without an outcome", _SHARED_DISK_SECONDS),
}
_FORGOTTEN = State("lost", "left the queue without an outcome", _SHARED_DISK_SECONDS)

_BUSY = re.compile(r"MaxSubmit|GrpSubmit|temporarily|timed out|Unable to contact", re.IGNORECASE)
_TOO_LARGE = re.compile(
    r"node configuration|Node count|More processors|CPU count|Memory specification|time limit is invalid|PerJob",
    re.IGNORECASE,
)
_ABOUT_TIME = re.compile(r"time ?limit|WallDuration", re.IGNORECASE)

_VARIABLE_OF = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX"}  # others are spelt as the option is
_SITE_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_MPI_TYPE")
_CLUSTER_VARIABLES = ("SBATCH_CLUSTERS", "SLURM_CLUSTERS")

# Unlike `set -e`, this lets commands fail inside the scripts that a line sources.
_STOP_ON_FAILURE = (
    """trap 'code=$?; [ ${#BASH_SOURCE[@]} -gt 1 ] || { echo "setup failed ($code): $BASH_COMMAND"; exit 1; }' ERR"""
)
# After sbatch --export=NONE, which sites set by SBATCH_EXPORT, srun would drop the job's environment too.
_PASS_ENVIRONMENT = "export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL"


class _QueueEntry(NamedTuple):
    """A line of squeue."""

    id: str
    task: str
    state: str
    reason: str
    name: str


class Slurm:
    def __init__(self, site: Site) -> None:
        for tool in ("sbatch", "squeue", "srun"):
            if not shutil.which(tool):
                fix = 'Start it on a login node of the cluster, or set executor = "local".'
                raise InfluenceError(f"the executor is Slurm, but {tool} is not on the PATH", where="[run]", fix=fix)
        self._site = site
        self.cluster = site.settings.resources.cluster or _usual_cluster()
        configuration = answer("scontrol", "show", "config", cluster=self.cluster) or ""
        limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", configuration)
        self.largest_array = max(1, min(map(int, limits), default=_USUAL_ARRAY))

    def submit(self, name: str, allocation: Allocation, paths: Sequence[str]) -> list[str]:
        executor = submitit.SlurmExecutor(self._site.out / LOGS)
        # Since Slurm 22.05, srun does not inherit this from its job.
        cores = [f"export SRUN_CPUS_PER_TASK={allocation['cpus-per-task']}"] if "cpus-per-task" in allocation else []
        where = {"clusters": self.cluster} if self.cluster and "cluster" not in allocation else {}
        executor.update_parameters(
            job_name=name,
            time=None,  # else submitit's five minutes; likewise its accounting key
            wckey=None,
            use_srun=False,  # one worker for the job, and srun is left for the user's command
            stderr_to_stdout=True,
            array_parallelism=len(paths),
            setup=[*cores, _STOP_ON_FAILURE, *self._site.settings.resources.setup, "trap - ERR", _PASS_ENVIRONMENT],
            # submitit's warning signal would kill a program under srun, and its requeueing would have no bound.
            additional_parameters={"signal": "CONT@0", "no-requeue": True, **allocation, **where},
        )
        try:
            with redirect_stderr(io.StringIO()), _without_variables([*OUR_OPTIONS, *allocation]):
                jobs = executor.map_array(run_ticket, paths, [name] * len(paths), [_is_preempted] * len(paths))
        except (FailedJobError, FailedSubmissionError) as error:
            raise self._refusal(" ".join(str(error).replace("sbatch: error:", "").split())) from None
        return [job.job_id for job in jobs]

    def _refusal(self, reason: str) -> Exception:
        if _BUSY.search(reason):
            return Refused(f"sbatch says {reason!r}", for_now=True)
        if _TOO_LARGE.search(reason) and self._depends_on_options(reason):
            return Refused(f"Slurm cannot offer its resources: {reason}", for_now=False)
        fix = "Check partition, account, time and the other resources, then run the same command again."
        return InfluenceError(f"sbatch refused the job: {reason}", where="[run]", fix=fix)

    def _depends_on_options(self, reason: str) -> bool:
        """Whether another configuration would ask for something else in the respect that Slurm objects to."""
        varying = self._site.settings.resources.varying
        return bool(varying & {"time", "partition", "qos"} if _ABOUT_TIME.search(reason) else varying)

    def states(self, submissions: Sequence[Document]) -> list[State] | None:
        flags = ("--noheader", "--all", "--array", "--states=all", f"--user={os.getuid()}", "--format=%i|%K|%T|%r|%j")
        states = {}
        for cluster in {submission["cluster"] for submission in submissions}:
            listing = answer("squeue", *flags, cluster=cluster)
            if listing is None:
                self._site.tell(Notice("scheduler", "squeue did not answer at times.", "Jobs were left as they were."))
                return None
            jobs = [_QueueEntry(*row) for line in listing.splitlines() if len(row := line.strip().split("|", 4)) == 5]
            known = {(job.name, job.task if job.task.isdigit() else "0"): job for job in jobs}
            known |= {(job.id, ""): job for job in jobs}
            idle = all(job.state == "PENDING" or job.state in _ENDED for job in jobs)
            for at, asked in enumerate(submissions):
                if asked["cluster"] == cluster:
                    job = known.get((asked["job"], "")) or known.get((asked["name"], str(asked["index"])))
                    states[at] = self._state(job, cluster, idle) if job else _FORGOTTEN
        return [states[at] for at in range(len(submissions))]

    def _state(self, job: _QueueEntry, cluster: str, idle: bool) -> State:
        """`idle` says that none of the user's jobs is running."""
        reason = job.reason.partition(",")[0]  # a list of nodes may follow
        if job.state != "PENDING" or waits_its_turn(reason):
            return _ENDED.get(job.state, State("alive"))
        if final := final_reason(reason, job.id, cluster):
            return self._never(final)
        advice = "The study waits too. If the cause will not pass, press Ctrl-C, cancel the jobs and change [run]."
        self._site.tell(Notice("job-stuck", f"Slurm keeps a job waiting because of {reason}.", advice))
        if idle and is_user_limit(reason):
            return self._never(reason, _STALE_REASON_SECONDS)
        return State("alive")

    def _never(self, reason: str, delay: float = 0.0) -> State:
        blamed = is_request_at_fault(reason) and self._depends_on_options(reason)
        detail = f"can never start with the resources in [run] ({reason}), and was cancelled"
        return State("unfit" if blamed else "blocked", detail, delay)

    def withdraw(self, submission: Document) -> None:
        job = submission["job"] or f"--name={submission['name']}"
        answer("scancel", "--state=PENDING", job, cluster=submission["cluster"])

    def how_to_cancel(self, submissions: Sequence[Document]) -> str:
        commands: dict[str, list[str]] = {}
        for submission in submissions:
            words = commands.setdefault(submission["cluster"], ["scancel", *cluster_flags(submission["cluster"])])
            words.append(submission["job"].partition("_")[0])
        return "; ".join(" ".join(dict.fromkeys(words)) for words in commands.values())


def _usual_cluster() -> str:
    """The one that sbatch would take from the environment."""
    for variable in _CLUSTER_VARIABLES:
        if name := os.environ.get(variable):
            with located(variable):
                return checked_cluster(name)
    return ""


@contextmanager
def _without_variables(options: Iterable[str]) -> Iterator[None]:
    """Hide what would overrule a job's script: sbatch's variables for these options, and those of a job around us."""
    names = {"SBATCH_" + _VARIABLE_OF.get(option, option.upper().replace("-", "_")) for option in options}
    names |= set(_CLUSTER_VARIABLES)
    if "SLURM_JOB_ID" in os.environ:
        names |= {name for name in os.environ if name.startswith(("SLURM_", "SRUN_")) and name not in _SITE_VARIABLES}
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _is_preempted() -> bool:
    """Asked inside a job. Where a partition has a GraceTime, only the tasks under srun are signalled at first."""
    job = os.environ["SLURM_JOB_ID"]
    if "SLURM_ARRAY_TASK_ID" in os.environ:  # one task has the array's own id, which stands for them all
        job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    return show("job", job, seconds=10).get("PreemptTime", "None") != "None"


def open_executor(site: Site) -> BatchExecutor:
    return BatchExecutor(site, Slurm(site))
