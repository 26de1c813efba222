"""Slurm. It needs sbatch and squeue, and no accounting."""

import io
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from influence.core.errors import InfluenceError
from influence.core.notices import Notice
from influence.measure.executors import Site
from influence.measure.executors.batch import LOGS, Allocation, BatchExecutor, Refused, State
from influence.measure.executors.batch_job import run_ticket
from influence.measure.settings.resources import OUR_OPTIONS
from influence.measure.worker.store import Document

_USUAL_ARRAY = 1001
_SHARED_DISK_SECONDS = 60.0  # the longest that NFS caches a folder by default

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
_STUCK = re.compile(r"Partition(Node|Time)Limit|PartitionConfig|Partition(Down|Inactive)|PerJob|Held|held")

_VARIABLE_OF = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX"}  # others are spelt as the option is
_SITE_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_MPI_TYPE")


class Slurm:
    def __init__(self, site: Site) -> None:
        for tool in ("sbatch", "squeue", "srun"):
            if not shutil.which(tool):
                fix = 'Start it on a login node of the cluster, or set executor = "local".'
                raise InfluenceError(f"the executor is Slurm, but {tool} is not on the PATH", where="[run]", fix=fix)
        self._site = site
        configuration = _answer("scontrol", "show", "config") or ""
        limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", configuration)
        self.largest_array = max(1, min(map(int, limits), default=_USUAL_ARRAY))

    def submit(self, name: str, allocation: Allocation, paths: Sequence[str]) -> list[str]:
        executor = submitit.SlurmExecutor(self._site.out / LOGS)
        # Since Slurm 22.05, srun does not inherit this from its job.
        cores = [f"export SRUN_CPUS_PER_TASK={allocation['cpus-per-task']}"] if "cpus-per-task" in allocation else []
        executor.update_parameters(
            job_name=name,
            time=None,  # else submitit's five minutes; likewise its accounting key
            wckey=None,
            use_srun=False,  # one worker for the job, and srun is left for the user's command
            stderr_to_stdout=True,
            array_parallelism=len(paths),
            setup=[*cores, *self._site.settings.resources.setup],
            # submitit's warning signal would kill a program under srun, and its requeueing would have no bound.
            additional_parameters={"signal": "CONT@0", "no-requeue": True, **allocation},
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
        if _TOO_LARGE.search(reason) and self._site.settings.resources.named:
            return Refused(f"Slurm cannot offer its resources: {reason}", for_now=False)
        fix = "Check partition, account, time and the other resources, then run the same command again."
        return InfluenceError(f"sbatch refused the job: {reason}", where="[run]", fix=fix)

    def states(self, submissions: Sequence[Document]) -> list[State] | None:
        flags = ("--noheader", "--all", "--array", "--states=all", f"--user={os.getuid()}", "--format=%i|%K|%T|%r|%j")
        listing = _answer("squeue", *flags)
        if listing is None:
            self._site.tell(Notice("scheduler", "squeue did not answer at times.", "Jobs were left as they were."))
            return None
        rows = [row for line in listing.splitlines() if len(row := line.strip().split("|", 4)) == 5]
        known = {(name, index if index.isdigit() else "0"): (state, reason) for _, index, state, reason, name in rows}
        known |= {(job, ""): (state, reason) for job, _, state, reason, _ in rows}
        return [self._state(known.get((s["job"], "")) or known.get((s["name"], str(s["index"])))) for s in submissions]

    def _state(self, found: tuple[str, str] | None) -> State:
        if found is None:
            return _FORGOTTEN
        state, reason = found
        if state == "PENDING" and _STUCK.search(reason):
            advice = "It may never start: check the resources in [run]."
            self._site.tell(Notice("job-stuck", f"Slurm keeps a job waiting because of {reason}.", advice))
        return _ENDED.get(state, State("alive"))

    def how_to_cancel(self, jobs: Sequence[str]) -> str:
        return f"scancel {' '.join(dict.fromkeys(job.partition('_')[0] for job in jobs))}"


@contextmanager
def _without_variables(options: Iterable[str]) -> Iterator[None]:
    """Hide what would overrule a job's script: sbatch's variables for these options, and those of a job around us."""
    names = {"SBATCH_" + _VARIABLE_OF.get(option, option.upper().replace("-", "_")) for option in options}
    if "SLURM_JOB_ID" in os.environ:
        names |= {name for name in os.environ if name.startswith(("SLURM_", "SRUN_")) and name not in _SITE_VARIABLES}
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _is_preempted() -> bool:
    """Asked inside a job. Where a partition has a GraceTime, only the tasks under srun are signalled at first."""
    description = _answer("scontrol", "show", "job", os.environ["SLURM_JOB_ID"], seconds=10)
    return bool(re.search(r"\bPreemptTime=(?!None)", description or ""))


def _answer(*command: str, seconds: float = 120) -> str | None:
    # A user's SQUEUE_PARTITION and the like would hide our jobs.
    env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", timeout=seconds)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def open_executor(site: Site) -> BatchExecutor:
    return BatchExecutor(site, Slurm(site))
