"""Reading users' files within limits, and writing files so that a crash cannot tear them."""

import codecs
import json
import os
import re
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from influence.core.errors import InfluenceError, brief

PathLike = str | os.PathLike[str]

MAX_BYTES = 1 << 30

_FORMAT = re.compile(r'"format"\s*:\s*"influence-(\w+)"')


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            # A pipe reports no size, so the read is bounded as well.
            too_large = os.fstat(file.fileno()).st_size > limit
            chunks: list[bytes] = []
            while not too_large and (chunk := file.read(1 << 24)):
                chunks.append(chunk)
                too_large = sum(map(len, chunks)) > limit
    except FileNotFoundError:
        raise InfluenceError("no such file", where=path, fix="Check the path.") from None
    except IsADirectoryError:
        raise InfluenceError("this is a folder", where=path, fix="Name a file.") from None
    except (OSError, ValueError) as error:
        cause = f"cannot be read ({getattr(error, 'strerror', error)})"
        raise InfluenceError(cause, where=path, fix="Check the path.") from None
    if too_large:
        raise InfluenceError(f"larger than the limit of {limit >> 20:,} MB", where=path, fix="Use a smaller file.")
    return b"".join(chunks)


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16 with a byte-order mark, or the Windows code page, with plain line ends."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", errors="replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: PathLike, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, limit))


def write_atomic(path: PathLike, content: str | bytes) -> None:
    """Replace `path` with `content`, wholly or not at all."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe must not be replaced
            Path(path).write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(scratch, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(target, scratch)  # a file shared with a group stays so
        os.replace(scratch, target)
    except OSError as error:
        cause = "a part of its path is a file" if isinstance(error, FileExistsError) else error.strerror
        fix = "Check the path, its permissions and free space."
        raise InfluenceError(f"cannot be written ({cause})", where=path, fix=fix) from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_versioned(path: PathLike, kind: str, version: int, body: Mapping[str, Any]) -> None:
    """Write JSON that opens with its format's name and version."""
    document = {"format": f"influence-{kind}", "version": version, **body}
    write_atomic(path, json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n")


def stored_kind(path: PathLike) -> str | None:
    """What a file that Influence wrote says it is, such as `model`. None for anything else, readable or not."""
    if not os.path.isfile(path):  # a pipe can be read only once
        return None
    with suppress(OSError), open(path, "rb") as file:
        if found := _FORMAT.search(decode(file.read(1 << 20))):
            return found[1]
    return None


def read_versioned(path: PathLike, kind: str, newest: int) -> dict[str, Any]:
    fix, text = f"Name a {kind} file that Influence wrote.", read_text(path)
    try:
        document: Any = json.loads(text) if text.lstrip().startswith("{") else None
    except json.JSONDecodeError as error:
        raise InfluenceError(f"not valid JSON ({error.msg})", where=f"{path}, line {error.lineno}", fix=fix) from None
    except RecursionError:
        raise InfluenceError("the JSON is nested too deeply", where=path, fix=fix) from None
    except ValueError:
        raise InfluenceError("the JSON holds a number with thousands of digits", where=path, fix=fix) from None
    check_version(document, kind, newest, path)
    return document


def check_version(document: object, kind: str, newest: int, where: object) -> int:
    """Return the version of a stored document, refusing other formats and newer versions."""
    name = document.get("format") if isinstance(document, dict) else None
    if not isinstance(document, dict) or name != f"influence-{kind}":
        other = isinstance(name, str) and re.fullmatch(r"influence-([a-z]{1,20})", name)
        cause = f"not an Influence {kind}" + (f" but a {other[1]} file" if other else "")
        raise InfluenceError(cause, where=where, fix=f"Name a {kind} file that Influence wrote.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InfluenceError(f"the {kind}'s version is {brief(version)}", where=where, fix="Restore it from a copy.")
    if version > newest:
        raise InfluenceError(
            f"this {kind} has format version {version}, and this Influence reads up to version {newest}",
            where=where,
            fix="Upgrade Influence.",
        )
    return version
