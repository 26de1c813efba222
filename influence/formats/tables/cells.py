"""What the text in one cell of a table means."""

import json
import math
import re
import unicodedata

import numpy as np

UNSIGNED = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
NUMBER = rf"[+-]?{UNSIGNED}"
_NUMBER = re.compile(NUMBER)
_DATE = re.compile(r"(?:19|20)[0-9]{2}-[01][0-9]-[0-3][0-9](?:[T ][0-9]{2}:[0-9]{2}.*)?")
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00\u200b\ufeff]")
_ABSENT = frozenset({"", "na", "n/a", "nan", "null", "<na>", "#n/a"})
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def clean(text: str) -> str:
    """Drop padding and invisible characters, and give accents one spelling."""
    if text.isascii() and text.isprintable():
        return text.strip()
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    return plain if is_number(plain) and not re.search("[²³¹⁰-₉]", text) else text


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def is_finite_number(text: str) -> bool:
    return is_number(text) and math.isfinite(float(text))


def is_date(text: str) -> bool:
    """As ISO 8601 spells it, which is what programs and workbooks give, with or without a time of day."""
    return _DATE.fullmatch(text) is not None


def is_absent(text: str) -> bool:
    """Whether the cell is empty, or holds what R, pandas or a spreadsheet writes for an empty cell."""
    return text.casefold() in _ABSENT


def truth(text: str) -> bool | None:
    """The value of a word such as TRUE, no or on; None for any other text."""
    return _TRUTH.get(text.casefold())


def number(text: str) -> int | float:
    """The number in a cell; `12.0` is the integer 12."""
    if len(text) < 20 and text.lstrip("+-").isdigit():
        return int(text)
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def canonical(text: str) -> str:
    """One spelling for `1`, `1.00` and NumPy's `1.000e+00`. Other text stays as it is."""
    return str(number(text)) if is_finite_number(text) else text


def cell_text(value: object) -> str:
    """A Python value as the text of a cell."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # by name, to spare the import of pandas
        return ""
    if isinstance(value, bool | np.bool_):
        return "1" if value else "0"
    if isinstance(value, float | np.floating):
        real = float(value)
        return "" if real != real else str(int(real)) if real.is_integer() and abs(real) < 1e15 else repr(real)
    if isinstance(value, list | dict):
        return json.dumps(value, default=str)
    return str(value)
