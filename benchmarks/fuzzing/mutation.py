"""Random changes to a file: to its bytes, words and lines, and to the values of JSON, TOML and XML."""

import copy
import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Any
from xml.etree import ElementTree

import tomli_w

_WORD = re.compile(rb"[-+]?[0-9][0-9.]*|\w+|\s+|.", re.DOTALL)
_NUMBERS = ["0", "-1", "1", "2", "0.5", "-0.0", "1e308", "1e-320", "1e999", "nan", "inf", "1,5", "1000000000000"]
_NUMBERS += ["9" * 30, "9" * 5000, "9**9**9", "²", "٣"]
_SIGNS = [*"\"'`()[]{}<>,;:=|&!*/+-.#\\%@$~ \t\n\r\0", "é", "\u2028", "\ufeff", "😀", "\\ud800", "true", "null", "NA"]
_VALUES: list[Any] = [
    None,
    True,
    0,
    -1,
    0.5,
    1e308,
    10**30,
    10**400,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    [None],
    {},
    {"x": 1},
]
_LARGEST = 1 << 18


def mutate(data: bytes, others: Sequence[bytes], rng: Random) -> bytes:
    for _ in range(rng.choice((1, 1, 1, 2, 2, 4))):
        change = rng.choice((_bytes, _word, _word, _word, _line, _tree, _tree, _tree))
        data = change(data or b" ", rng.choice(others) or b" ", rng)[:_LARGEST]
    return data


def _bytes(data: bytes, other: bytes, rng: Random) -> bytes:
    start = rng.randrange(len(data))
    end, cut = start + rng.choice((1, 2, 5, 20)), rng.randrange(len(other))
    middle = (b"", rng.randbytes(1), rng.choice(_SIGNS).encode(), other[cut : cut + 30], data[start:end] * 2)
    if rng.random() < 0.05:
        return data[:start] if rng.random() < 0.7 else data[:start] + data[start:end] * 10_000 + data[end:]
    return data[:start] + rng.choice(middle) + data[end:]


def _word(data: bytes, other: bytes, rng: Random) -> bytes:
    """Numbers mostly give way to numbers and names to names, so that the file stays nearly right."""
    words = _WORD.findall(data)
    at = rng.choice([at for at, word in enumerate(words) if word[-1:].isalnum()] or [0])
    if words[at][-1:].isdigit() and rng.random() < 0.7:
        words[at] = rng.choice(_NUMBERS).encode()
    else:
        names = re.findall(rb"\w+", rng.choice((data, other))) or [b""]
        words[at] = rng.choice((rng.choice(names), rng.choice(names), b"", words[at] + rng.choice(_SIGNS).encode()))
    return b"".join(words)


def _line(data: bytes, other: bytes, rng: Random) -> bytes:
    lines = data.split(b"\n")
    line = lines.pop(rng.randrange(len(lines)))
    added = rng.choice(([], [line], [line, line], [line.lstrip()], [line, rng.choice(other.split(b"\n"))]))
    at = rng.randint(0, len(lines))
    return b"\n".join([*lines[:at], *added, *lines[at:]])


def _tree(data: bytes, other: bytes, rng: Random) -> bytes:
    """Change one value and keep the syntax, so that the change gets past the library that reads that."""
    for change in (_xml,) if data.startswith(b"<") else (_json, _json_line, _toml):
        with suppress(ValueError, TypeError, IndexError, OverflowError, RecursionError, ElementTree.ParseError):
            return change(data, rng)
    return _word(data, other, rng)


def _json(data: bytes, rng: Random) -> bytes:
    return json.dumps(_changed(json.loads(data), rng)).encode()


def _json_line(data: bytes, rng: Random) -> bytes:
    line = rng.choice(data.splitlines())
    return data.replace(line, _json(line, rng), 1)


def _toml(data: bytes, rng: Random) -> bytes:
    return tomli_w.dumps(_changed(tomllib.loads(data.decode()), rng)).encode()


def _changed(document: Any, rng: Random) -> Any:
    places = list(_places(document))
    holder, key = rng.choice(places)
    alike = [source[name] for source, name in places if type(source[name]) is type(holder[key])]
    if type(holder[key]) in (int, float):
        alike += [holder[key] + 1, holder[key] - 1, -holder[key], holder[key] * 1000] * len(alike)
    if rng.random() < 0.2:
        del holder[key]
    else:
        source, name = rng.choice(places)
        holder[key] = copy.deepcopy(rng.choice(rng.choice((_VALUES, _VALUES, alike, alike, [source[name]]))))
    return document


def _xml(data: bytes, rng: Random) -> bytes:
    root = ElementTree.fromstring(data.decode())
    parent = rng.choice([element for element in root.iter() if len(element)])
    element, source = rng.choice(parent), rng.choice(list(root.iter()))
    if (kind := rng.randrange(5)) == 0:
        parent.remove(element)
    elif kind == 1:
        parent.append(copy.deepcopy(source))
    elif kind == 2 and element.attrib:
        element.set(rng.choice(list(element.attrib)), rng.choice([*source.attrib.values(), rng.choice(_NUMBERS)]))
    else:
        element.text = _word((element.text or "x").encode(), data, rng).decode() if kind == 3 else source.text
    return ElementTree.tostring(root)


def _places(item: Any) -> Iterator[tuple[Any, Any]]:
    """Only the start of a list, as long lists would get all the attention."""
    keys = list(item) if isinstance(item, dict) else range(min(len(item), 4)) if isinstance(item, list) else ()
    for key in keys:
        yield item, key
        yield from _places(item[key])
