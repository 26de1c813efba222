"""From ping-pong times, measured now or read from a file, to a machine's profile."""

import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from influence.calibrate import pingpong
from influence.calibrate.hierarchy import MAX_PROCESSES
from influence.calibrate.profile import Profile, fit_profile
from influence.core import SECONDS_IN, SHORTEST_TIME, InfluenceError, Notice, brief, listed, located, require
from influence.formats import Table, read_quantities, read_table

_SOURCE = ("source", "src", "sender", "from")
_TARGET = ("target", "dst", "dest", "destination", "receiver", "to")
_SIZE = ("bytes", "size")
_TIME = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}


def calibrate(times: Path, *, launcher: str | None, tolerance: float) -> tuple[Profile, list[Notice]]:
    if not tolerance > 0:
        raise InfluenceError(f"--tolerance is {tolerance}", fix="Give a share, such as 0.3.")
    if launcher is not None:
        _measure(times, launcher)
    elif not times.exists():
        raise InfluenceError("no such file", where=times, fix='To measure the times, add --launcher "mpirun -np 8".')
    table = read_table(times)
    notices = list(table.notices)
    source, target, sizes = (_counts(table, names) for names in (_SOURCE, _TARGET, _SIZE))
    seconds = _seconds(table, _column(table, tuple(_TIME)))
    apart = source != target
    pairs = np.column_stack([source, target])[apart].astype(np.int64)
    with located(times):
        if not 2 <= len(np.unique(pairs)) <= MAX_PROCESSES:
            cause = f"there are times between {len(np.unique(pairs)):,} ranks, not 2 to {MAX_PROCESSES:,}"
            raise InfluenceError(cause, fix="Give one row for each pair of ranks and size.")
        if (instant := apart & (seconds < SHORTEST_TIME)).any():
            place = table.where_first(instant)
            raise InfluenceError("a message took no time", where=place, fix="Write more digits, or remove the row.")
        profile = fit_profile(pairs, sizes[apart], seconds[apart], tolerance)
    if pingpong.REDUCTION in table.cells:
        profile = replace(profile, reduce_per_byte=float(np.median(_seconds(table, pingpong.REDUCTION))))
    else:
        message = f"There is no column {pingpong.REDUCTION}, so the additions in an allreduce count as free."
        notices.append(Notice("no-reduction", message))
    if flat := [at for at, level in enumerate(profile.levels) if not any(p.seconds_per_byte for p in level.pieces)]:
        message = f"The times show no bandwidth at level {listed(flat)}."
        notices.append(Notice("no-bandwidth", message, "Measure larger messages between its ranks."))
    return profile, notices


def _column(table: Table, names: tuple[str, ...]) -> str:
    """The column that has one of these names."""
    found = [column for column in table.cells if column.lower() in names]
    if len(found) != 1:
        raise InfluenceError(
            f"there must be one column named {names[0]}, and the columns are {listed(table.cells)}",
            where=table.path,
            fix=f"Name the columns {listed(pingpong.COLUMNS)}.",
        )
    return found[0]


def _counts(table: Table, names: tuple[str, ...]) -> np.ndarray:
    column = _column(table, names)
    read = read_quantities(table, column)
    _require(table, column, _in_range(read.values) & (read.values % 1 == 0) & (read.unit in ("", "B")), "whole number")
    return read.values


def _seconds(table: Table, column: str) -> np.ndarray:
    """A unit in the cells wins over the column's name."""
    read = read_quantities(table, column)
    _require(table, column, _in_range(read.values) & (read.unit in ("", *SECONDS_IN)), "number")
    return read.values * (SECONDS_IN[read.unit] if read.unit else _TIME.get(column.lower(), 1.0))


def _in_range(values: np.ndarray) -> np.ndarray:
    return (values >= 0) & (values < 2**53)


def _require(table: Table, column: str, sound: np.ndarray, wanted: str) -> None:
    if not sound.all():
        row = sound.argmin()
        cause, fix = f"{column} is {brief(table.cells[column][row])}", f"Write a plain {wanted} of 0 or more."
        raise InfluenceError(cause, where=table.where(table.lines[row]), fix=fix)


def _measure(times: Path, launcher: str) -> None:
    if times.exists():
        fix = "Name a new file, or leave --launcher out to use these times."
        raise InfluenceError("measuring would overwrite this file", where=times, fix=fix)
    if not os.access(times.resolve().parent, os.W_OK):
        raise InfluenceError("cannot be written", where=times, fix="Check that its folder exists and is writable.")
    require("mpi4py", "mpi")
    program = [sys.executable, "-m", "mpi4py", "-m", pingpong.__name__, str(times.resolve())]
    try:
        command = [*shlex.split(launcher), *program]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except (OSError, ValueError) as error:
        cause = f"the launcher {brief(launcher)} cannot be started ({error})"
        raise InfluenceError(cause, fix="Install MPI, or check the command.") from None
    if done.returncode or not times.exists():
        raise InfluenceError(
            f"the ping-pong program failed under {brief(launcher)}:\n{(done.stdout + done.stderr).strip()[-2000:]}",
            fix="The launcher must start 2 or more ranks that share this Python and this folder.",
        )
