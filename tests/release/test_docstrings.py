"""Every public name has a docstring with its arguments and an example that runs."""

import doctest
import inspect

import numpy as np
import pandas as pd
import pytest
from reference import PAGE, public_names, python_reference

import influence

NAMES = {f"{module}.{name}": thing for module, name, thing in public_names()}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = {"np": np, "pd": pd} | {one: getattr(influence, one) for one in influence.__all__}
    known[name.rpartition(".")[2]] = NAMES[name]
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(NAMES[name]) or "", known, name, None, None)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(test)
    assert result.attempted and not result.failed


@pytest.mark.parametrize(
    "name", [name for name, thing in NAMES.items() if callable(thing) and not inspect.isclass(thing)]
)
def test_every_argument_is_explained(name):
    arguments = set(inspect.signature(NAMES[name]).parameters) - {"self"}
    assert not {argument for argument in arguments if argument not in inspect.getdoc(NAMES[name])}


def test_the_reference_is_current():
    assert python_reference() == PAGE.read_text(), "run: python tests/release/test_surface.py"
