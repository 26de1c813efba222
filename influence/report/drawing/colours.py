"""Okabe and Ito's colours, which readers with any common colour blindness can tell apart, and greys."""

from collections.abc import Sequence

import numpy as np

BLUE, ORANGE, PINK, AMBER = "#0072b2", "#d55e00", "#cc79a7", "#e69f00"
SERIES = BLUE, ORANGE, "#009e73", PINK, "#56b4e9", AMBER
INK, MUTED, GREY, RULE, PALE, WHITE = "#1c2430", "#566070", "#8f98a5", "#e3e6eb", "#f1f3f6", "#ffffff"


def shades(stops: Sequence[str], places: np.ndarray, missing: str = WHITE) -> list[str]:
    """The colours at places from 0 to 1, between evenly spaced stops."""
    known = np.array([list(bytes.fromhex(stop[1:])) for stop in stops])
    mixed = np.column_stack([np.interp(places, np.linspace(0, 1, len(stops)), channel) for channel in known.T])
    return [missing if np.isnan(colour[0]) else f"#{bytes(map(round, colour)).hex()}" for colour in mixed.tolist()]


def is_dark(colour: str) -> bool:
    red, green, blue = bytes.fromhex(colour[1:])
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.52 * 255
