"""What a parser is to the fuzzer, and the pieces that several of them share."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from influence import InfluenceError, Space

T = TypeVar("T")
Seeds = Callable[[Path], list[bytes]]

TESTS = Path(__file__).resolve().parents[2] / "tests"
FIXTURES = TESTS / "formats" / "fixtures"


@dataclass(frozen=True)
class Target:
    """`seeds` gives good inputs, and may put files into the folder. `check` gets the path of a changed one in it.

    A failed `assert` in `check` is a misread.
    """

    reads: str
    seeds: Seeds
    check: Callable[[Path], None]
    file: str = "input"


def fixtures(*patterns: str) -> Seeds:
    """The tests' files, and those in `seeds/`, which use the rest of each format."""
    folders = (FIXTURES, Path(__file__).with_name("seeds"))
    return lambda _: [path.read_bytes() for glob in patterns for one in folders for path in sorted(one.glob(glob))]


def texts(*given: str) -> Seeds:
    return lambda _: [text.encode() for text in given]


def beside_press(seeds: Seeds) -> Seeds:
    def with_files(folder: Path) -> list[bytes]:
        press(folder)
        return seeds(folder)

    return with_files


def press(folder: Path) -> pd.DataFrame:
    """Put a feature model into the folder, with measurements and a formula."""
    space = Space.load(shutil.copy(FIXTURES / "press.xml", folder))
    frame = space.frame(space.listing(100)[::3]).astype(int)
    frame["time"] = 50 + 20 * frame.verify + 3 * frame.level - 2 * frame.jobs + np.arange(len(frame)) % 3 / 10
    frame.to_csv(folder / "press.csv", index=False)
    (folder / "terms.txt").write_text("2 * root\n3 * jobs * verify\n")
    return frame


def text_of(path: Path) -> str:
    return path.read_text(errors="replace")


def is_sampled(path: Path) -> bool:
    """A round trip costs several readings, so one input in four makes it."""
    return path.stat().st_size % 4 == 0


def again(read: Callable[[], T]) -> T:
    """What we wrote ourselves must never be refused."""
    try:
        return read()
    except InfluenceError as error:
        raise AssertionError(f"our own output is refused: {error}") from None
