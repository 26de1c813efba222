"""Text for a terminal's standard error."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str) -> None:
    """Print anything that is not the result."""
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """Spell out control characters, so that a name or a program's output cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
