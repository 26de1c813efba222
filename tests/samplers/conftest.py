import itertools

import numpy as np
import pandas as pd
import pytest

from influence import Space
from influence.core.metric import Metric
from influence.search.problem import Problem
from influence.search.sampling import draw, recipes
from influence.search.strategies import make_strategy
from influence.space.options.boolean import BooleanOption
from influence.trials import Result, Trial
from samplers import Recipe

FLAG = [False, True]


def _product(**values):
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]


def _mixed():
    values = {"simd": FLAG, "smoother": ["jacobi", "gs", "sor"], "pre": [0, 1, 2, 3], "post": [0, 1, 2]}
    options = values | {"omega": {"values": [0.5, 1.0, 1.5], "when": "smoother == 'sor'"}}
    space = Space.from_dict({"options": options, "constraints": {"a": "pre + post > 0", "b": "not simd or pre < 3"}})
    return space, [
        c
        for c in _product(**values, omega=[0.5, 1.0, 1.5, None])
        if c["pre"] + c["post"]
        and not (c["simd"] and c["pre"] == 3)
        and (c["omega"] is None) != (c["smoother"] == "sor")
    ]


def _features():
    names = ["root", "zip", "lz", "bw", "xz", "crc", "log", "net", "never"]
    rules = ["root", "lz + bw + xz == zip", "not bw or crc", "log or net", "not crc or not net or log", "not never"]
    options = [BooleanOption(name) for name in names]
    space = Space(options, {rule: rule for rule in rules}, groups=[("lz", "bw", "xz")])
    every = _product(**dict.fromkeys(names, FLAG))
    return space, [
        c
        for c in every
        if c["root"] and not c["never"] and c["lz"] + c["bw"] + c["xz"] == c["zip"] and c["bw"] <= c["crc"]
        if (c["log"] or c["net"]) and (c["crc"] and c["net"]) <= c["log"]
    ]


def _table():
    rows = [
        {"fixed": 1, "io_a": int(io == 0), "io_b": int(io == 1), "io_c": int(io == 2), "pin": pin, "cores": cores}
        for io, pin, cores in itertools.product(range(3), (0, 1), (1, 2, 4, 8, 16))
        if (io + pin + cores) % 5
    ]
    return Space.from_table(pd.DataFrame(rows)), rows


def _numbers():
    values = {"x": list(range(1, 41)), "y": [1, 2, 4, 8]}
    space = Space.from_dict({"options": values, "constraints": {"divides": "x % y == 0 and x % 3 == 1"}})
    return space, [c for c in _product(**values) if c["x"] % c["y"] == 0 and c["x"] % 3 == 1]


def _single():
    space = Space.from_dict({"options": {"a": FLAG, "n": [4]}, "constraints": {"on": "a"}})
    return space, [{"a": True, "n": 4}]


def _constant():
    return Space.from_dict({"options": {"n": [4]}}), [{"n": 4}]


_SMALL = (_mixed, _features, _table, _numbers, _single, _constant)


@pytest.fixture(scope="session", params=_SMALL, ids=lambda make: make.__name__[1:])
def small(request):
    """A space, and its valid configurations as plain Python finds them."""
    return request.param()


@pytest.fixture
def space_of():
    return lambda *rules, **options: Space.from_dict({"options": options, "constraints": {r: r for r in rules}})


@pytest.fixture(scope="session")
def plan():
    return lambda space, name, **settings: space.decode(draw(space, *recipes(Recipe(name, **settings))))


@pytest.fixture
def rounds():
    """Drive a sampler as a cluster would: ask for all that it has, then tell it all. `done` was measured before."""

    def run(space, name, measure, budget=None, done=()):
        def result(configuration):
            values = np.atleast_1d(measure(configuration)).tolist()
            trials = (
                Trial(configuration, "failed") if v is None else Trial(configuration, "ok", {"y": v}) for v in values
            )
            return Result(configuration, tuple(trials))

        strategy = make_strategy(name, Problem(space, (Metric("y"),), budget=budget))
        history, found = [*map(result, done)], []
        while True:
            batch = []
            while len(history) != budget and (trial := strategy.propose(history)):
                batch.append(trial.configuration)
                history.append(Result(trial.configuration, (trial,)))
            if not batch:
                return found
            found.append(batch)
            history[-len(batch) :] = map(result, batch)

    return run
