"""Options with a flag for each value, and groups of three-state flags."""

import pytest

from influence import InfluenceError, Space
from influence.measure.settings.command import CommandLine
from influence.measure.settings.placeholders import Placeholders, Values


def arguments(options, line, shell=False, **chosen):
    space = Space.from_dict(Space.from_dict({"options": options}).to_dict())
    configuration = space.normalise(space.default | {name.replace("_", "."): value for name, value in chosen.items()})
    return CommandLine.read(line, shell, Placeholders(space.options)).argv(Values(configuration, {}))


def test_each_value_has_its_flag_however_the_values_are_sorted():
    options = {
        "unroll": {"values": ["default", "on", "off"], "flag": ["", "-funroll-loops", "-fno-unroll-loops"]},
        "width": {"values": [256, 128], "flag": ["-mavx2 -DW={}", "-msse2"]},
        "lto": {"values": [True, False], "flag": ["-flto", "-fno-lto"], "when": "unroll != 'off'"},
    }
    line = "cc {unroll} {width} {lto}"
    assert arguments(options, line) == ["cc", "-mavx2", "-DW=256", "-flto"]
    assert arguments(options, line, unroll="on", width=128, lto=False) == ["cc", "-funroll-loops", "-msse2", "-fno-lto"]
    assert arguments(options, line, unroll="off", width=128) == ["cc", "-fno-unroll-loops", "-msse2"]


def test_a_group_is_written_and_passed_as_one():
    options = {
        "cc": {"flags": "-fivopts\n-fno-plt -mfma --cache"},
        "vm": {"flags": ["UseG1GC"], "on": "-XX:+{}", "off": "-XX:-{}"},
    }
    assert arguments(options, "x {cc} {vm} y") == ["x", "y"]
    chosen = {"cc_ivopts": "off", "cc_plt": "on", "cc_cache": "off", "vm_UseG1GC": "off"}
    words = ["x", "-fno-ivopts", "-fplt", "--no-cache", "-XX:-UseG1GC", "y"]
    assert arguments(options, "x {cc} {vm} y", **chosen) == words
    assert arguments(options, "x {cc} {vm} y", shell=True, **chosen)[-1].split() == words
    assert arguments(options, "x {cc.fma}", cc_fma="on") == ["x", "-mfma"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"values": ["a", "b"], "flag": ["-a"]}, "as many listed values"),
        ({"min": 1, "max": 2, "flag": ["-a", "-b"]}, "as many listed values"),
        ({"flags": ["-fplt", "-fno-plt"]}, "'plt' twice"),
        ({"flags": ["-O2"]}, "no known opposite"),
        ({"flags": ["-falign-loops=8"]}, "no known opposite"),
        ({"flags": []}, "has no flags"),
        ({"flags": ["a"], "on": "+{}"}, "each need a pattern"),
        ({"flags": ["-fplt"], "values": [1]}, "both flags and values"),
        ({"values": [1], "on": "+{}"}, "no flags"),
    ],
)
def test_mistakes_are_named(entry, message):
    with pytest.raises(InfluenceError, match=message):
        Space.from_dict({"options": {"x": entry}})
