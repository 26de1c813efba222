"""A user's file as the readers see it: unpacked, decoded, and parsed as JSON or XML, all within limits."""

import gzip
import io
import json
import os
import re
import unicodedata
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from influence.core import (
    CHUNK,
    MAX_BYTES,
    InfluenceError,
    PathLike,
    brief,
    decode,
    load_json,
    located,
    read_bytes,
    read_chunks,
    within_memory,
)
from influence.formats.limits import check_cells

MAX_MODEL_BYTES = 64 << 20
MAX_NESTING = 1000

_HEAD = 1 << 16
# A code fence or a comment in front is an error in these formats, but no reason to take the file for a table.
_LEAD = r"\s*+(?:(?:```|//).*+\s*+)?"
_XML_START = re.compile(_LEAD + r"<(?:\?xml|!--|!DOCTYPE|[A-Za-z_][\w.:-]*(?:\s*/?>|\s+[\w:.-]+\s*=))")
_JSON_START = re.compile(_LEAD + r'(?:\{\s*["}]|\[\s*[\[{])')
_NO_TEXT_TABLE = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[<]|PK\x03\x04|SQLite format")
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<([A-Za-z_][\w.:-]*)", re.DOTALL)
_JSON_WORDS: dict[type, str] = {dict: "an object", list: "a list", str: "text"}


class Source:
    """The content of one file. Readers tell their format from it, never from the file's name."""

    def __init__(self, path: PathLike, limit: int = MAX_BYTES) -> None:
        self.path = Path(path)
        # A pipe can be read only once.
        piped = None if os.path.isfile(path) else read_bytes(path, limit)
        chunks = self._chunks(piped, limit)
        first = next(chunks, b"")
        if len(first) == CHUNK and not _NO_TEXT_TABLE.match(first):
            check_cells(self.path, chain([first], chunks))
            first, chunks = b"", self._chunks(piped, limit)
        with within_memory(path):
            self.data = b"".join(chain([first], chunks))

    def _chunks(self, piped: bytes | None, limit: int) -> Iterator[bytes]:
        """The file's content, unpacked if it is gzip."""
        held = piped or b""
        chunks = (held[at : at + CHUNK] for at in range(0, len(held), CHUNK))
        stored = read_chunks(self.path, limit) if piped is None else chunks
        if not (first := next(stored, b"")).startswith(b"\x1f\x8b"):
            yield from chain([first], stored)
            return
        size = 0
        try:
            with gzip.open(self.path if piped is None else io.BytesIO(piped)) as file:
                while size <= limit and (chunk := file.read(CHUNK)):
                    size += len(chunk)
                    yield chunk
        except (OSError, EOFError, zlib.error) as error:
            raise InfluenceError(f"the gzip data is damaged ({error})", where=self.path, fix="Copy it again.") from None
        if size > limit:
            cause = f"unpacks to more than the limit of {limit >> 20:,} MB"
            raise InfluenceError(cause, where=self.path, fix="Use a smaller file.")

    @cached_property
    def text(self) -> str:
        with within_memory(self.path):
            return unicodedata.normalize("NFC", decode(self.data))

    @cached_property
    def head(self) -> str:
        """The start of the text, which is enough to tell most formats."""
        return self.text[:_HEAD]

    @property
    def is_xml(self) -> bool:
        return _XML_START.match(self.head) is not None

    @property
    def is_json(self) -> bool:
        return _JSON_START.match(self.head) is not None

    @cached_property
    def json(self) -> Any:
        return parse_json(self.text)

    def has_keys(self, outermost: str, *others: str) -> bool:
        """Whether this is a JSON object, or a list of them, that has the first key and anywhere inside it the others.

        In JSON that is damaged or cut short, each may stand anywhere.
        """
        if not self.is_json or not all(re.search(rf'"{key}"\s*:', self.text) for key in (outermost, *others)):
            return False
        try:
            with within_memory(self.path):
                top = self.json[0] if isinstance(self.json, list) else self.json
        except InfluenceError:
            return True
        return isinstance(top, dict) and outermost in top

    @cached_property
    def xml(self) -> Element:
        from defusedxml import DefusedXmlException
        from defusedxml.ElementTree import DefusedXMLParser

        parser = DefusedXMLParser(target=_ShallowTree())
        try:
            with located(self.path):
                parser.feed(self.text.lstrip())
                return parser.close()
        except ParseError as error:
            raise InfluenceError(f"not valid XML ({error})", where=self.path, fix="Correct that place.") from None
        except DefusedXmlException:
            refuse_entities(self.path)

    def has_root(self, *tags: str) -> bool:
        """Whether this is XML with such an outermost element. The XML is not parsed yet."""
        found = (match[1] for match in _TAG.finditer(self.head) if match[1])
        return self.is_xml and next(found, "").rpartition(":")[2] in tags


def split_condition(path: PathLike) -> tuple[PathLike, tuple[str, ...]]:
    """`runs.json::benchmark=sort` is a file, and a condition on its rows. A file of such a name is meant whole."""
    text = os.fspath(path)
    for mark in () if os.path.exists(text) else re.finditer("::", text):
        if os.path.exists(text[: mark.start()]):
            return Path(text[: mark.start()]), (text[mark.end() :],)
    return path, ()


class _ShallowTree(TreeBuilder):
    """Builds the tree without namespaces, and stops at the nesting limit."""

    _depth = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self._depth += 1
        check_nesting(self._depth)
        return super().start(tag.rpartition("}")[2], attrs)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag.rpartition("}")[2])


def refuse_entities(where: Path | None = None) -> NoReturn:
    fix = "Write their text out, and remove the ENTITY declarations."
    raise InfluenceError("XML entities are never expanded", where=where, fix=fix) from None


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise InfluenceError(f"nested deeper than the limit of {MAX_NESTING:,} levels", fix="Flatten it.")


def parse_json(text: str, first_line: int = 1) -> Any:
    document = load_json(text, first_line)
    try:
        if re.search(r"\\u[dD][89a-fA-F]", text):
            json.dumps(document, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InfluenceError("a \\u escape is half of a character", fix="Complete or remove it.") from None
    return document


def parse_yaml(text: str) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        """Also takes the tuples that Python programs write, as lists."""

    Loader.add_constructor("tag:yaml.org,2002:python/tuple", yaml.SafeLoader.construct_yaml_seq)
    try:
        document = yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}" if error.problem_mark else None
        raise InfluenceError(f"not valid YAML ({error.problem})", where=where, fix="Correct that place.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # also a value against its tag
        raise InfluenceError(f"not valid YAML ({' '.join(str(error).split())})", fix="Correct that place.") from None
    except RecursionError:
        raise InfluenceError("the YAML is nested too deeply", fix="Flatten it.") from None
    # Aliases let a few lines stand for a tree of any size, or for one that holds itself.
    waiting, budget = [(document, 0)], 10 * len(text) + 1000
    while waiting:
        item, depth = waiting.pop()
        parts = list(item.values()) if isinstance(item, dict) else item if isinstance(item, list | tuple) else []
        if (budget := budget - len(parts)) < 0 or depth > MAX_NESTING // 4:
            raise InfluenceError("the YAML is nested too deeply, or its aliases multiply it", fix="Write it out flat.")
        waiting += [(part, depth + 1) for part in parts]
    return document


def field(holder: object, key: str, kind: type = object, default: object = ...) -> Any:
    """A member of a JSON object, checked for its type. Without a default it must be there."""
    if not isinstance(holder, dict):
        raise InfluenceError(f"expected an object with {key!r}, but found {brief(holder)}", fix="Correct it.")
    value = holder.get(key)
    if value is None and default is not ...:
        return default
    if key not in holder:
        raise InfluenceError(f"{key!r} is missing from {brief(holder)}", fix="Add it.")
    if not isinstance(value, kind):
        raise InfluenceError(f"{key!r} must be {_JSON_WORDS[kind]}, not {brief(value)}", fix="Correct it.")
    return value
