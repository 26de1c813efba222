"""Fuzzing one parser in a process of its own, under caps on time and memory."""

import faulthandler
import multiprocessing
import resource
import signal
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from random import Random

import psutil

from fuzzing.mutation import mutate
from fuzzing.progress import Progress
from fuzzing.target import Target
from fuzzing.targets import TARGETS
from influence import InfluenceError

CPU_SECONDS = 20  # an input is read twice, and may be a valid model of 10,000 options
MEGABYTES = 1024
_MOST_KEPT = 400


class Hang(BaseException):
    """Not an Exception, so that no parser can catch it."""


def fuzz(progress: Progress, seconds: int, seed: int) -> None:
    """Try the inputs that failed before, then go on to `seconds`, with a new process whenever an input kills one."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / TARGETS[progress.name].file
        if _in_process(_retry, progress, path):
            return
        while progress.counts.cpu < seconds:
            tried = progress.counts.tried
            if status := _in_process(_work, progress, path, seconds, seed):
                if progress.counts.tried == tried:
                    return
                progress.record(f"the process ended with status {status}", path.read_bytes())
            progress.save()


def _in_process(*call: object) -> int | None:
    worker = multiprocessing.get_context("fork").Process(target=call[0], args=call[1:])
    worker.start()
    worker.join()
    return worker.exitcode


def _prepare(target: Target, path: Path) -> list[bytes]:
    """The good files, which must pass. They load the libraries, so the cap on memory comes after them."""
    warnings.simplefilter("ignore")
    room = Path(tempfile.mkdtemp(dir=path.parent))
    seeds = target.seeds(room)
    for made in room.iterdir():
        if made.is_file():
            made.replace(path.with_name(made.name))
    for data in seeds:
        path.write_bytes(data)
        target.check(path)
    signal.signal(signal.SIGPROF, _hang)
    faulthandler.register(signal.SIGXCPU, chain=True)  # prints where the kernel's limit struck
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    memory = psutil.Process().memory_info().vms + (MEGABYTES << 20)
    resource.setrlimit(resource.RLIMIT_AS, (memory, resource.RLIM_INFINITY))
    return seeds


def _retry(progress: Progress, path: Path) -> None:
    target = TARGETS[progress.name]
    if failed := progress.failed_inputs():
        _prepare(target, path)
    for saved in failed:
        data = saved.read_bytes()
        kind, detail = _try(progress, path, data, time.process_time())
        progress.forget(saved)
        if kind == "fault":
            progress.record(detail, data)
        progress.save()


def _work(progress: Progress, path: Path, seconds: int, seed: int) -> None:
    """Inputs that are accepted, or refused in a new place, become starting points themselves."""
    target, counts = TARGETS[progress.name], progress.counts
    rng, seen = Random(f"{seed} {progress.name} {counts.tried}"), set()
    seeds = _prepare(target, path)
    kept, largest = list(seeds), 2 * max(map(len, seeds))
    while counts.cpu < seconds:
        began = time.process_time()
        data = mutate(rng.choice(rng.choice((seeds, kept))), seeds, rng)
        kind, detail = _try(progress, path, data, began)
        if kind == "fault":
            progress.record(detail, data)
        elif (kind == "accepted" or detail not in seen) and len(data) < largest:
            seen.add(detail)
            kept = [*kept[-_MOST_KEPT:], data]


def _try(progress: Progress, path: Path, data: bytes, began: float) -> tuple[str, str]:
    path.write_bytes(data)
    progress.counts.tried += 1
    started = time.process_time()
    kind, detail = _outcome(TARGETS[progress.name], path)
    progress.count(data, started - began, time.process_time() - started, accepted=kind == "accepted")
    return kind, detail


def _hang(*_: object) -> None:
    raise Hang


def _outcome(target: Target, path: Path) -> tuple[str, str]:
    """`accepted`, `refused` or `fault`, and what tells this case from others."""
    # The timer cannot interrupt native code, so the kernel ends the process a little later.
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 2 * CPU_SECONDS, resource.RLIM_INFINITY))
    try:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            target.check(path)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except (Exception, Hang) as error:
        calls = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        code, line = next(c for c in reversed(calls) if c[0].co_name != "_hang" and "/lib/" not in c[0].co_filename)
        place = f"{Path(code.co_filename).name}:{line}"
        if isinstance(error, InfluenceError):
            return "refused", place
        return "fault", f"{type(error).__name__} at {place}: {str(error)[:150]}"
    return "accepted", ""
