"""The small files that Influence writes and reads back: selectors, profiles, `tune.json` and tickets."""

import ast
import json
import math
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from influence import InfluenceError, load_profile
from influence.core.files import stored_kind
from influence.measure.journal.reader import JOURNAL
from influence.measure.tickets import PENDING, Ticket, ticket_path
from influence.select.export.functions import c_function, python_function
from influence.select.export.openmpi import Layout, openmpi_rules
from influence.select.export.rules import rules_text
from influence.select.selector import load_selector
from influence.selective import SelectiveError
from influence.selective.profile import read_profile, write_profile
from influence.study.findings.outcome import load_outcome
from influence.study.folder.status import read_status
from influence.trials import Purpose, Trial

STORED = Path(__file__).resolve().parents[2] / "tests" / "release" / "stored" / "0.1.0"
_MIXED = {"options": {"processes": [2, 64], "bytes": [1, 4096], "net": ["ib", "tcp"], "pinned": [False, True]}}
_BRANCH = {"if": ["net", "==", 1], "then": "ring", "else": {"if": ["pinned", "==", 0], "then": "ring", "else": "tree"}}


def seeds(folder: Path) -> list[bytes]:
    shutil.copy(STORED / "folder" / JOURNAL, folder)
    outcome = load_outcome(folder)
    outcome.model.save(folder / "model.json")  # so that reading the folder fits nothing
    task = Trial(outcome.space.default, purpose=Purpose.SEARCH, id=999)
    Ticket(folder / "ticket.json", task, {"sync": False, "build": None}, {"job": "17"}).save()
    selector = json.loads((STORED / "selector.json").read_text())
    selector |= {"space": _MIXED, "tree": {"if": ["processes", "power of two", 0], "then": _BRANCH, "else": "tree"}}
    measured = {"points": [[2, 1, 0, 0], [64, 4096, 1, 1]], "losses": [[0.5, 0], [0, "failed"]], "margin": 0.05}
    selector |= {"version": 2, "default": "ring", "metric": {"name": "time", "goal": "min"}, "measured": measured}
    files = [STORED / name for name in ("selector.json", "machine.json", "profile.json", "folder/tune.json")]
    return [*(path.read_bytes() for path in (*files, folder / "ticket.json")), json.dumps(selector).encode()]


def check(path: Path) -> None:
    """A file that has lost its kind goes to any one reader, the same each time."""
    readers = list(_CHECKS.values())
    _CHECKS.get(stored_kind(path) or "", readers[path.stat().st_size % len(readers)])(path)


def _selector(path: Path) -> None:
    selector, again = load_selector(path), path.with_name("again.json")
    selector.save(again)
    assert load_selector(again).tree == selector.tree, "saving changes the rules"
    selector.choose(np.array([selector.space.defaults]))
    rules_text(selector)
    c_function(selector)
    ast.parse(python_function(selector))
    with suppress(InfluenceError):
        names = dict.fromkeys(selector.algorithms[:1], "chain") | dict.fromkeys(selector.algorithms[1:], "binomial")
        openmpi_rules(selector, Layout("bcast", algorithms=names))
        openmpi_rules(selector, Layout("gather", algorithms=names | {"ring": "0"}))


def _calibration(path: Path) -> None:
    profile = load_profile(path)
    for collective in ("bcast", "allreduce"):
        assert not any(map(math.isnan, profile.costs(collective, 1e6).values())), "a cost is not a number"
        profile.choose(collective, 8)
    profile.save(path.with_name("again.json"))
    assert load_profile(path.with_name("again.json")) == profile, "saving changes the profile"


def _kernels(path: Path) -> None:
    try:
        machine, kernels = read_profile(path, None)
    except SelectiveError as error:
        raise InfluenceError(str(error)) from None
    write_profile(path.with_name("again.json"), machine or "", kernels)
    assert read_profile(path.with_name("again.json"), machine)[1].keys() == kernels.keys(), "a kernel is lost"


def _tuning(path: Path) -> None:
    shutil.copy(path, path.with_name("tune.json"))
    load_outcome(path.parent)


def _ticket(path: Path) -> None:
    path.with_name(PENDING).mkdir(exist_ok=True)
    shutil.copy(path, ticket_path(path.parent, 999))
    try:
        read_status(path.parent)
    finally:
        shutil.rmtree(path.with_name(PENDING))


_CHECKS: dict[str, Callable[[Path], None]] = {
    "selector": _selector,
    "calibration": _calibration,
    "profile": _kernels,
    "tuning": _tuning,
    "ticket": _ticket,
}
