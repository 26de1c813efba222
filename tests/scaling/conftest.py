import itertools

import numpy as np
import pandas as pd
import pytest

from influence import Space
from influence.select.selector import Selector
from influence.space.options.discrete import DiscreteOption

SIZES = [4**power for power in range(2, 11)]


@pytest.fixture(scope="session")
def runs_of():
    """A grid of runs, from a function for each algorithm. None leaves a run out, and text is a failure."""

    def build(algorithms, counts=(2, 4, 6, 8, 12, 16), noise=0.01, seed=0):
        rng, rows = np.random.default_rng(seed), []
        for (name, time_of), count, size in itertools.product(algorithms.items(), counts, SIZES):
            time = time_of(count, size)
            if time is not None:
                rows.append((name, count, size, time if isinstance(time, str) else time * rng.lognormal(0, noise)))
        return pd.DataFrame(rows, columns=["algorithm", "ranks", "bytes", "time"])

    return build


@pytest.fixture
def saved_selector(tmp_path):
    """Save a tree that a test wrote, over ranks, bytes and any further options."""

    def save(tree, algorithms, *others):
        space = Space([DiscreteOption("ranks", (2, 4, 8)), DiscreteOption("bytes", tuple(SIZES)), *others])
        Selector(space, tree, tuple(algorithms), "default", "ranks", "bytes").save(tmp_path / "selector.json")
        return tmp_path / "selector.json"

    return save
