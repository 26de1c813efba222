"""The machine's speed, from a fixed piece of work of our own. Stored timings rest on it, so it must never change."""

import os
import time

from influence.measure.worker.store import Document

_SHORTEST, _LONGEST = 0.002, 0.2  # seconds
_SHORTEST_WIDE = 0.02  # below this, forking would be all that is timed
_WIDEST = 64
_MODULUS = 2**521 - 1
_KEYS = [n * n * 2654435761 % 1000003 / 7 for n in range(1000)]


def _unit() -> None:
    """Arithmetic and branches, in loops of C that depend little on the interpreter's version."""
    pow(_MODULUS // 3, 2**64 - 59, _MODULUS)
    sorted(_KEYS)


def probe(wall_time: float, cpu_time: float, width: int | None) -> Document:
    """Probe after a run, for half as long, in `width` processes: by default as many as the run kept busy.

    `pace` is the CPU time of one unit of work, and `load` the wall time that a second of CPU time takes.
    """
    seconds = max(_SHORTEST, min(wall_time / 2, 2 * cpu_time, _LONGEST))
    width = width or (max(1, min(round(cpu_time / wall_time), _WIDEST)) if seconds >= _SHORTEST_WIDE else 1)
    _unit()
    end, children, offered = time.perf_counter() + seconds, [], 0.0
    for _ in range(width - 1):
        offered += max(end - time.perf_counter(), 0)
        children.append(_fork_until(end))
    began, used = time.perf_counter(), time.process_time()
    units = _work_until(end)
    offered, used = offered + time.perf_counter() - began, time.process_time() - used
    usages = [os.wait4(child, 0)[2] for child in children]
    in_all = used + sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return {"pace": used / units, "load": max(offered / in_all, 1.0), "width": width, "cpu_time": cpu_time}


def _work_until(end: float) -> int:
    """At least until the CPU clock has moved, which on some systems is coarse."""
    units, used = 0, time.process_time()
    while time.perf_counter() < end or not units or time.process_time() == used:
        _unit()
        units += 1
    return units


def _fork_until(end: float) -> int:
    if child := os.fork():
        return child
    try:
        _work_until(end)
    finally:
        os._exit(0)
