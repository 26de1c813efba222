"""Replacing a file in one step. The worker uses this too, so it must stay quick to import."""

import os
from contextlib import suppress


def replace_file(path: str | os.PathLike[str], data: bytes, *, sync: bool = True) -> None:
    """Make the file appear whole, or raise OSError. Without `sync` it survives a killed process, not a power cut."""
    scratch = os.path.join(os.path.dirname(path), f".{os.urandom(16).hex()}.tmp")
    try:
        with open(scratch, "xb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        with suppress(OSError):
            os.chmod(scratch, os.stat(path).st_mode & 0o7777)  # a file shared with a group stays so
        os.replace(scratch, path)
    finally:
        with suppress(OSError):
            os.unlink(scratch)
