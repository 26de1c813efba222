"""The case study's program against an alignment in Python, and its study file against gcc."""

import shutil
import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from influence import Space

CASE = Path(__file__).parents[2] / "case_studies" / "gcc_flags"
pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")


def problems():
    """The program's query with each of its sequences."""
    state = 1

    def draw(limit):
        nonlocal state
        state = (state * 1664525 + 1013904223) % 2**32
        return (state >> 8) % limit

    query = [draw(20) for _ in range(300)]
    while True:
        sequence = [draw(20) for _ in range(100 + draw(401))]
        if draw(8) == 0:
            source = draw(150)
            for at in range(draw(len(sequence) // 2), len(sequence)):
                if source >= 300:
                    break
                source += draw(4) if draw(20) == 0 else 0
                if source < 300 and draw(10) < 6:
                    sequence[at] = query[source]
                source += 1
        yield query, sequence


def local_score(query, sequence):
    """Smith and Waterman's own recurrence, which tries a gap of every length."""
    table = np.zeros((len(query) + 1, len(sequence) + 1), int)
    for i, a in enumerate(query, 1):
        above = (table[:i] - (10 + np.arange(i, 0, -1))[:, None]).max(axis=0)[1:]
        match = np.where(np.equal(sequence, a), 5, np.where(np.floor_divide(sequence, 4) == a // 4, 0, -2))
        row = np.maximum(np.maximum(table[i - 1, :-1] + match, above), 0)
        left = np.maximum.accumulate(row + np.arange(len(row)))[:-1] - np.arange(1, len(row)) - 10
        table[i, 1:] = np.maximum(row, np.append(0, left))
    return table.max()


def test_the_program_aligns_rightly_and_prints_what_the_check_expects(tmp_path):
    subprocess.run(["gcc", "-O2", CASE / "align.c", "-o", tmp_path / "align"], check=True)
    few, whole = (subprocess.check_output([tmp_path / "align", count], text=True) for count in ("8", "400"))
    assert few.splitlines()[-1] == f"total {sum(local_score(*pair) for pair in islice(problems(), 8))}"
    assert whole == (CASE / "expected.txt").read_text()
    assert len(Space.load(CASE / "study.toml").options) == 163
