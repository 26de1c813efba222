"""One job, step by step: build, prepare, warm up, run, read the metrics, check the answer, probe the machine.

measure/planner.py writes the job. The outcome's status is a measurement's, or one of two that blame no
configuration: `lost` (run it again) and `error` (the machine needs attention).
"""

import errno
import math
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from influence.measure.worker import store
from influence.measure.worker.output import Capture
from influence.measure.worker.probe import probe
from influence.measure.worker.process import Abandoned, Ending, Supervisor
from influence.measure.worker.readers import Reader, Unreadable
from influence.measure.worker.store import Document

SUSPENDED = "it was suspended, which spoils its time"

_NOT_STARTED = (126, 127)  # the shell's exit codes for a program that it cannot run
_ENDED_FROM_OUTSIDE = (-signal.SIGTERM, 128 + signal.SIGTERM)
_OUTSIDE_SECONDS = 0.5  # by which the same signal may reach us later
_PROBE_BYTES = 1 << 16
_AGE_NS = 10 * 10**9
_START_HINTS = {errno.ENOEXEC: "; a script needs a first line such as #!/bin/sh", errno.EACCES: "; try chmod +x"}


class Failure(Exception):
    def __init__(self, cause: str, detail: str, status: str = "failed") -> None:
        self.fields = {"status": status, "cause": cause, "detail": detail}


def perform(job: Document, supervisor: Supervisor) -> Document:
    supervisor.suspended = False
    try:
        return _Job(job, supervisor).perform()
    except Abandoned:
        supervisor.linger(job["linger"])  # Slurm also sends CONT just before TERM
        suspended = supervisor.suspended and not supervisor.told_to_stop
        return {"status": "lost", "detail": SUSPENDED if suspended else "it was told to stop"}
    except OSError as error:
        return {"status": "error", "detail": f"{error.strerror} ({error.filename or job['run_dir']})"}


class _Job:
    def __init__(self, job: Document, supervisor: Supervisor) -> None:
        self._job = job
        self._supervisor = supervisor
        self._outcome: Document = {"status": "ok", "started": time.time(), **job.get("about", {})}
        self._last: Sequence[Capture] = ()
        self._spent = 0.0  # seconds, in all steps so far

    def perform(self) -> Document:
        job = self._job
        os.chdir(job["folder"])
        os.environ["PWD"] = job["folder"]
        if job["uses_run_dir"]:
            os.makedirs(job["run_dir"], exist_ok=True)
        try:
            if job["build"]:
                self._build(job["build"])
            _write_files(job["run"]["files"])
            for _ in range(job["warmup"]):
                self._measure(job["run"])  # never cut short: a cold start says nothing of the timed run
            timed = job["run"] | {"env": job["run"]["env"] | job["timed_env"]}
            self._measure(timed, job["sources"], job["cutoff"] or math.inf)
            if job["check"] and not os.path.exists(os.path.join(job["run_dir"], "unchecked")):
                self._check(job["check"])
            self._note_errors()
            if asked := job.get("probe"):
                self._outcome["probe"] = probe(self._outcome["wall_time"], self._outcome["cpu_time"], asked["width"])
        except Failure as failure:
            if failure.fields["status"] == "stopped":
                self._note_errors()
            self._rule_out_the_machine()
            self._outcome |= failure.fields | {"output": self._last_output()}
            if failure.fields["cause"] == "build":
                self._stamp(job["build"])
        untimed = self._spent - self._outcome.get("build_seconds", 0.0) - self._outcome.get("wall_time", 0.0)
        return self._outcome | {"other_seconds": max(round(untimed, 6), 0.0)}

    def _rule_out_the_machine(self) -> None:
        # A scheduler signals the program and us in no fixed order.
        self._supervisor.linger(self._job["linger"])
        self._supervisor.raise_if_disturbed()
        _demand_room(self._job["outcome"] + ".probe")

    def _note_errors(self) -> None:
        """Where the study has a check, that alone says whether a run went well."""
        if not self._job["check"]:
            self._outcome["errors"] = {
                words: line for capture in self._last for words, line in capture.errors().items()
            }

    def _last_output(self) -> str:
        return "\n".join(filter(None, (capture.last_lines() for capture in self._last)))

    def _build(self, build: Document) -> None:
        os.makedirs(build["dir"], exist_ok=True)
        _write_files(build["files"])
        if build["argv"]:
            try:
                self._demand_success("build", self._execute(build, os.path.join(build["dir"], "build.")), build)
            except Failure as failure:
                raise Failure("build", failure.fields["detail"]) from None
            finally:
                self._outcome["build_seconds"] = self._spent
        self._stamp(build)

    def _stamp(self, build: Document) -> None:
        store.save(build["stamp"], self._outcome, sync=True)

    def _measure(self, step: Document, sources: Sequence[Document] = (), cutoff: float | None = None) -> None:
        job = self._job
        if prepare := job.get("prepare"):
            try:
                ending = self._execute(prepare, os.path.join(job["run_dir"], "prepare."))
                self._demand_success("preparation", ending, prepare)
            except Failure as failure:  # a timeout here says nothing of the run's time
                raise Failure("prepare", failure.fields["detail"]) from None
        ages = {path: _age(path) for path in {source["file"] for source in sources if not source.get("built")} if path}
        printed = [source for source in sources if not source["file"]]
        self._outcome["started"] = time.time()
        later = self._later_cutoff if cutoff is not None and job.get("ticket") else None
        ending = self._execute(step, os.path.join(job["run_dir"], ""), printed, cutoff or math.inf, later_limit=later)
        self._outcome["wall_time"] = ending.wall_time
        cutoff = (job["cutoff"] or math.inf) if cutoff else math.inf
        if ending.code is None and cutoff <= ending.wall_time and cutoff < (step["timeout"] or math.inf):
            raise Failure("cutoff", "it was cut short", "stopped")
        self._demand_success("command", ending, step)
        self._outcome |= {"cpu_time": ending.cpu_time, "peak_memory": ending.peak_memory}
        self._outcome["values"] = {source["name"]: self._value(source, ages) for source in sources}

    def _later_cutoff(self) -> float | None:
        """A run that began before any other had finished gets its limit through its ticket."""
        cutoff = (store.load(self._job["ticket"]) or {}).get("job", {}).get("cutoff")
        if cutoff in (None, self._job["cutoff"]):
            return None
        self._job["cutoff"] = cutoff
        return cutoff

    def _value(self, source: Document, ages: dict[str, int | None]) -> float:
        try:
            if source["file"]:
                return _read_file(source, ages.get(source["file"]))
            for capture in self._last:
                capture.finish()
            readers = [reader for capture in self._last for reader in capture.readers if reader.source is source]
            return next((reader for reader in readers if reader.count), readers[0]).value()
        except Unreadable as reason:
            raise Failure("metric", f"metric {source['name']!r}: {reason}") from None

    def _check(self, step: Document) -> None:
        folder = self._job["run_dir"]
        answer = os.path.join(folder, "stdout.txt") if self._last[0].size else os.devnull
        ending = self._execute(step, os.path.join(folder, "check."), stdin=answer)
        self._demand_success("check", ending, step)

    def _execute(
        self,
        step: Document,
        prefix: str,
        sources: Sequence[Document] = (),
        cutoff: float = math.inf,
        stdin: str = os.devnull,
        later_limit: Callable[[], float | None] | None = None,
    ) -> Ending:
        """Run one step, and keep its output in files whose paths start with `prefix`."""
        self._last = [Capture([Reader(source) for source in sources]) for _ in range(2)]
        env = {name: value for name, value in {**os.environ, **step["env"]}.items() if value is not None}
        limit = min(step["timeout"] or math.inf, cutoff, (self._job["deadline"] or math.inf) - time.time())
        sinks, is_check = [capture.feed for capture in self._last], step is self._job["check"]
        try:
            ending = self._supervisor.run(
                step["argv"], env, stdin, sinks, limit, self._job["grace"], later_limit, is_check
            )
        except OSError as error:
            hint = _START_HINTS.get(error.errno or 0, "")
            raise Failure("start", f"cannot start {step['argv'][0]!r}: {error.strerror}{hint}") from None
        self._spent += ending.wall_time
        if ending.code in _ENDED_FROM_OUTSIDE:  # such as the end of a batch job that holds the whole study
            self._supervisor.linger(_OUTSIDE_SECONDS)
        for capture, name in zip(self._last, ("stdout.txt", "stderr.txt"), strict=True):
            if capture.size:
                self._keep(prefix + name, capture.kept())
        return ending

    def _keep(self, path: str, data: bytes) -> None:
        try:
            _write(path, data)
        except OSError:
            if self._job["check"]:  # it reads the output; otherwise the measurement matters more than its log
                raise
            with suppress(OSError):
                os.unlink(path)

    @staticmethod
    def _demand_success(what: str, ending: Ending, step: Document) -> None:
        if ending.code is None:
            own = step["timeout"] and ending.wall_time >= step["timeout"]
            limit = f"its timeout of {step['timeout']:g} s" if own else "the job's time limit"
            raise Failure("timeout", f"the {what} reached {limit}", "timeout")
        if ending.code not in step.get("success_codes", [0]):
            how = f"exited with status {ending.code}"
            if ending.code < 0:
                how = f"was killed by signal {-ending.code} ({signal.strsignal(-ending.code)})"
            cause = "start" if ending.code in _NOT_STARTED else "check" if what == "check" else "exit"
            raise Failure(cause, f"the {what} {how}")


def _write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)


def _demand_room(path: str) -> None:
    """Only writing tells: a disk that reports free space may be read-only, or past the user's quota."""
    try:
        with open(path, "wb") as file:
            file.write(os.urandom(_PROBE_BYTES))  # zeros would be compressed
    finally:
        with suppress(OSError):
            os.unlink(path)


def _write_files(files: Sequence[Document]) -> None:
    for entry in files:
        _write(entry["path"], entry["text"].encode(errors="surrogateescape"))
        if entry["executable"]:
            os.chmod(entry["path"], 0o755)


def _age(path: str) -> int | None:
    """Date an old result file back, so that even a coarse file-system clock shows whether the run wrote it.

    Its own date never stays: a compressor gives each output that of the input.
    """
    with suppress(OSError):
        found = os.stat(path)
        os.utime(path, ns=(found.st_atime_ns, min(found.st_mtime_ns, time.time_ns()) - _AGE_NS))
        return os.stat(path).st_mtime_ns
    return None


def _read_file(source: Document, age: int | None) -> float:
    reader, path = Reader(source), source["file"]
    capture = Capture([reader])
    try:
        if not os.path.isfile(path) or os.stat(path).st_mtime_ns == age:
            raise Unreadable(f"the {'build' if source.get('built') else 'run'} did not write {path}")
        if source.get("size"):
            return os.path.getsize(path)
        with open(path, "rb") as file:
            while data := file.read(1 << 20):
                capture.feed(data)
    except OSError as error:
        raise Unreadable(f"{path} cannot be read ({error.strerror})") from None
    capture.finish()
    return reader.value()
