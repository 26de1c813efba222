"""Reading users' files within limits, and writing files so that a crash cannot tear them."""

import codecs
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from influence.core.atomic import replace_file
from influence.core.errors import InfluenceError, brief, located

PathLike = str | os.PathLike[str]

MAX_BYTES = 1 << 30
CHUNK = 1 << 22

_FOREIGN_WORD = re.compile(rb"(?<![^\s,;])[^\s,;\x80-\xff]*+[\x80-\xff][^\s,;]*+")
_LEAST_CONFIDENCE = 0.03  # below it lie guesses from a single sign, as in `m²`
_FORMAT = re.compile(r'"format"\s*:\s*"influence-(\w+)"')


def read_chunks(path: PathLike, limit: int = MAX_BYTES) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            # A pipe reports no size, so the read is bounded as well.
            size, read = os.fstat(file.fileno()).st_size, 0
            while max(size, read) <= limit and (chunk := file.read(CHUNK)):
                read += len(chunk)
                yield chunk
    except FileNotFoundError:
        raise InfluenceError("no such file", where=path, fix="Check the path.") from None
    except IsADirectoryError:
        raise InfluenceError("this is a folder", where=path, fix="Name a file.") from None
    except (OSError, ValueError) as error:
        cause = f"cannot be read ({getattr(error, 'strerror', error)})"
        raise InfluenceError(cause, where=path, fix="Check the path.") from None
    if max(size, read) > limit:
        raise InfluenceError(f"larger than the limit of {limit >> 20:,} MB", where=path, fix="Use a smaller file.")


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    return b"".join(read_chunks(path, limit))


def decode(data: bytes) -> str:
    """Text in any common encoding, with plain line ends. Valid UTF-8 is never taken for anything else."""
    is_wide = b"\0" in data[:4]  # UTF-16 of plain letters would pass for UTF-8
    try:
        text = data.decode(_encoding(data) if is_wide else "utf-8-sig", "replace" if is_wide else "strict")
    except UnicodeDecodeError:
        # In a table, digits would drown the few words that tell the code page.
        words = islice(_FOREIGN_WORD.finditer(data), 10_000)
        is_marked = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode(_encoding(data if is_marked else b" ".join({word[0]: 0 for word in words})), "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(sample: bytes) -> str:
    import chardet

    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    return found["encoding"] if found["encoding"] and found["confidence"] >= _LEAST_CONFIDENCE else "cp1252"


def read_text(path: PathLike, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, limit))


def load_json(text: str, first_line: int = 1, fix: str | None = None) -> Any:
    """`json.loads`, with errors that name the line. `fix` replaces their advice."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno + first_line - 1}"
        raise InfluenceError(f"not valid JSON ({error.msg})", where=where, fix=fix or "Correct that place.") from None
    except RecursionError:
        raise InfluenceError("the JSON is nested too deeply", fix=fix or "Flatten it.") from None
    except ValueError:
        raise InfluenceError("a number has thousands of digits", fix=fix or "Shorten it.") from None


def write_atomic(path: PathLike, content: str | bytes) -> None:
    """Replace `path` with `content`, wholly or not at all."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe must not be replaced
            Path(path).write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, data)
    except OSError as error:
        cause = "a part of its path is a file" if isinstance(error, FileExistsError) else error.strerror
        fix = "Check the path, its permissions and free space."
        raise InfluenceError(f"cannot be written ({cause})", where=path, fix=fix) from None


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
    with located(path):
        document: Any = load_json(text, fix=fix) if text.lstrip().startswith("{") else None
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
