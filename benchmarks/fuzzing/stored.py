"""The files that Influence writes and reads back, in each of their versions."""

import ast
import json
import math
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from fuzzing.target import TESTS, Seeds, Target, again, is_sampled
from influence import InfluenceError, load_model, load_profile
from influence.formats.measurement_readers import read_dataset
from influence.measure.journal.reader import JOURNAL, read_journal
from influence.measure.tickets import PENDING, ticket_path
from influence.select.export.functions import c_function, python_function
from influence.select.export.openmpi import Layout, openmpi_rules
from influence.select.export.rules import rules_text
from influence.select.selector import load_selector
from influence.selective import SelectiveError
from influence.selective.profile import read_profile, write_profile
from influence.study.findings.outcome import load_outcome
from influence.study.folder.record import read_record
from influence.study.folder.status import read_status, summarise

_STORED = TESTS / "release" / "stored"
_MIXED = {"options": {"processes": [2, 64], "bytes": [1, 4096], "net": ["ib", "tcp"], "pinned": [False, True]}}
_AGREEMENT = {"name": "old.csv", "size": 6, "tried": 12, "usable": True, "concordance": 0.5, "status": "ok", "place": 1}
_BRANCH = {"if": ["net", "==", 1], "then": "ring", "else": {"if": ["pinned", "==", 0], "then": "ring", "else": "tree"}}


def _examples(*patterns: str, beside: str | None = None) -> Seeds:
    """The stored examples of every release. `beside` names a folder whose files go with them."""

    def seeds(folder: Path) -> list[bytes]:
        if beside:
            shutil.copytree(_STORED / beside, folder, dirs_exist_ok=True)
        return [path.read_bytes() for pattern in patterns for path in sorted(_STORED.glob(f"**/{pattern}"))]

    return seeds


def _journals(folder: Path) -> list[bytes]:
    """Without most of their plain runs, which would get all the changes."""
    journals = [data.splitlines(keepends=True) for data in _examples(JOURNAL)(folder)]
    return [
        b"".join(line for at, line in enumerate(lines) if at % 5 == 3 or not line.startswith(b'{"type": "run"'))
        for lines in journals
    ]


def _journal(path: Path) -> None:
    journal = read_journal(path.parent)
    assert sum(len(result.runs) for result in journal.results) == len(journal.measurements), "a run is lost"
    list(journal.notices), journal.command_line(journal.space.decode(journal.space.defaults[None])[0])
    if is_sampled(path):
        summarise(journal)
        read_dataset(path.parent).observed()


def _ticket(path: Path) -> None:
    path.with_name(PENDING).mkdir(exist_ok=True)
    shutil.copy(path, ticket_path(path.parent, 999))
    read_status(path.parent)


def _tuning(path: Path) -> None:
    read_record(path.parent)
    if is_sampled(path):
        read_status(path.parent)
        load_outcome(path.parent)


def _tunings(folder: Path) -> list[bytes]:
    """Each goes with the one journal, whose saved model spares the fit."""
    seeds = _examples("across/folder/tune.json", beside="0.2.0/across/folder")(folder)
    configuration = {"order": "k,j,i", "unroll": "on", "size": 2}
    forecast = {"configuration": configuration, "predicted": 2.5, "low": None, "high": 3.0}
    aimed = json.loads(seeds[0]) | {"across": "each", "target": {"size": 2}, "fix": {"unroll": "on"}}
    aimed |= {"where": ["steps < 100"], "agreements": [_AGREEMENT], "earlier": ["../old.csv"], "forecasts": [forecast]}
    first = {key: value for key, value in aimed.items() if key not in ("across", "target", "time", "agreements")}
    return [*seeds, json.dumps(aimed).encode(), json.dumps(first | {"version": 1}).encode()]


def _model(path: Path) -> None:
    model = load_model(path)
    rows = model.space_.settle(np.tile(model.space_.defaults, (2, 1)))
    rows[1, [option.kind == "numeric" for option in model.space_.options]] += 10_000  # beyond the measured range
    str(model), model.interval_codes(rows)
    model.save(path.with_name("again.json"))
    back = again(lambda: load_model(path.with_name("again.json")).predict_codes(rows))
    assert np.allclose(back, model.predict_codes(rows), equal_nan=True), "saving changes the predictions"


def _selectors(folder: Path) -> list[bytes]:
    seeds = _examples("selector*.json")(folder)
    selector = json.loads(seeds[0])
    selector |= {"space": _MIXED, "tree": {"if": ["processes", "power of two", 0], "then": _BRANCH, "else": "tree"}}
    measured = {"points": [[2, 1, 0, 0], [64, 4096, 1, 1]], "losses": [[0.5, 0], [0, "failed"]], "margin": 0.05}
    selector |= {"version": 2, "default": "ring", "metric": {"name": "time", "goal": "min"}, "measured": measured}
    return [*seeds, json.dumps(selector).encode()]


def _selector(path: Path) -> None:
    selector, copy = load_selector(path), path.with_name("again.json")
    selector.save(copy)
    assert load_selector(copy).tree == selector.tree, "saving changes the rules"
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


_MODELS = ("*model.json", "stepwise.json", "blend.json", "tensor.json", "hybrid.json")
TARGETS = {
    "journal": Target("`journal.jsonl`", _journals, _journal, JOURNAL),
    "ticket": Target(
        "a run in flight", _examples("pending/*.json", "ticket.json", beside="0.1.0/in-flight/folder"), _ticket
    ),
    "tuning": Target("`tune.json`", _tunings, _tuning, "tune.json"),
    "model": Target("a saved model of each learner", _examples(*_MODELS), _model),
    "selector": Target("a selector, with its exports", _selectors, _selector),
    "calibration": Target("a machine's profile", _examples("machine.json"), _calibration),
    "profile": Target("a profile of kernels", _examples("profile.json"), _kernels),
}
