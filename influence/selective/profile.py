"""The kernel statistics that pass from one run to the next, and their file."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from influence.selective.errors import SelectiveError

FORMAT = "influence-profile"
VERSION = 1
MAX_BYTES = 64 << 20
MAX_ENTRIES = 100_000
# Old samples count as at most this many, so that new ones can still move the mean.
MAX_WEIGHT = 200

FilePath = str | os.PathLike[str]


class Timing(NamedTuple):
    """A summary of samples, in seconds."""

    samples: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def merged(self, other: "Timing") -> "Timing":
        """The summary of both sets of samples. With one new sample this is Welford's update."""
        if not self.samples or not other.samples:
            return self if self.samples else other
        samples = self.samples + other.samples
        gap = other.mean - self.mean
        squares = self.variance * (self.samples - 1) + other.variance * (other.samples - 1)
        squares += gap * gap * self.samples * other.samples / samples
        return Timing(samples, self.mean + gap * other.samples / samples, squares / (samples - 1))


class Entry(NamedTuple):
    """One signature's samples, and its calls on the critical path of the last run that had it there."""

    timing: Timing = Timing()
    path_calls: int = 0


Profile = dict[str, Entry]


def this_machine() -> str:
    """The hardware, without the host's name: equal nodes of a cluster share a profile."""
    system = os.uname()
    return f"{_processor() or 'unknown processor'}, {os.cpu_count()} CPUs, {system.sysname} {system.machine}"


def _processor() -> str:
    wanted = ("model name", "cpu family", "model", "cpu", "CPU implementer", "CPU part")
    found = {}
    try:
        with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as file:
            for line in file:
                if not line.strip():
                    break
                field, _, value = line.partition(":")
                found[field.strip()] = value.strip()
    except OSError:
        return ""
    return " ".join(found[field] for field in wanted if field in found)


def read_profile(path: FilePath, machine: str | None) -> tuple[str | None, Profile]:
    """The machine and the entries of a profile, which must be `machine`'s if one is given. No file is no entries."""
    fix = "Delete it, and the kernels are timed afresh."
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"larger than the limit of {MAX_BYTES >> 20} MB")
        document = json.loads(data)
    except FileNotFoundError:
        return machine, {}
    except (OSError, ValueError, RecursionError) as error:
        raise SelectiveError(f"{path}: cannot be read as a kernel profile ({error}). {fix}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SelectiveError(f"{path}: not an Influence profile. Move it, or name another file.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise SelectiveError(
            f"{path}: this profile has format version {version}, and this Influence reads up to version {VERSION}. "
            "Upgrade Influence."
        )
    owner, kernels = document.get("machine"), document.get("kernels")
    if type(version) is not int or version < 1 or not isinstance(owner, str) or not isinstance(kernels, dict):
        raise SelectiveError(f"{path}: the profile's version, machine or kernels are damaged. {fix}")
    if machine is not None and owner != machine:
        raise SelectiveError(f"{path}: this profile is from another machine ({owner}), and this is {machine}. {fix}")
    for signature, fields in kernels.items():
        if not _sound(fields):
            raise SelectiveError(f"{path}: the entry for {signature[:200]!r} is damaged. {fix}")
    return owner, {
        signature: Entry(Timing(fields["samples"], fields["mean"], fields["variance"]), fields["path_calls"])
        for signature, fields in kernels.items()
    }


def _sound(fields: Any) -> bool:
    kinds = {"samples": (int,), "mean": (int, float), "variance": (int, float), "path_calls": (int,)}
    return isinstance(fields, dict) and all(
        type(fields.get(name)) in kind and 0 <= fields[name] < 1e18 for name, kind in kinds.items()
    )


def write_profile(path: FilePath, machine: str, profile: Profile) -> None:
    kernels = {
        signature: {
            **entry.timing._replace(samples=min(entry.timing.samples, MAX_WEIGHT))._asdict(),
            "path_calls": entry.path_calls,
        }
        for signature, entry in list(profile.items())[-MAX_ENTRIES:]
    }
    write_json(path, {"format": FORMAT, "version": VERSION, "machine": machine, "kernels": kernels}, sync=True)


def write_json(path: FilePath, document: Mapping[str, Any], *, sync: bool) -> None:
    """Replace a file wholly or not at all."""
    scratch = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(scratch, "x", encoding="utf-8") as file:
            json.dump(document, file)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError as error:
        if os.path.exists(scratch):
            os.unlink(scratch)
        raise SelectiveError(
            f"{path}: cannot be written ({error.strerror}). Check the path, its permissions and free space."
        ) from None
