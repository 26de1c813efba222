"""Killing one study until it ends, and holding its folder against the program's own log."""

import csv
import json
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from killing.moments import JOURNAL, MESSAGES, MODELS, REPORT, WAYS, Kill, Launcher
from killing.studies import LOG, OUT, RESULT, Study

LOST, TWICE, INVENTED, UNREADY, UNOPENED, UNCLEAN, RESTARTED, UNFINISHED, PROCESSES, LITTER = FAULTS = (
    "finished runs that the journal lacks",
    "runs made or recorded twice",
    "runs in the journal that never finished",
    "runs on half a build, or without their preparation",
    "folders that did not open after a kill",
    "starts that hung, ignored the signal or ended in an error",
    "studies that started again as if the program had changed",
    "studies that ended without a result",
    "processes left",
    "files left over at the end",
)

_PATIENCE = 20  # seconds for the workers of a killed study to go
_DELIBERATE = ("confirm", "race", "final", "reference", "recheck")  # the purposes of repeats that a study asks for

Fault = tuple[str, str]
Logged = tuple[str, ...]  # a run's id, tile, method and size


def kill_study(study: Study, folder: Path, seed: int, kills: Sequence[Kill]) -> dict[str, Any]:
    """Make the kills that the study reaches, and then let it end. Half of the next starts do not wait for its workers.

    `in_window` counts the runs of a Python function whose process was killed after the function's last line and
    before the journal had them. No design can keep those, so they are no `faults`.
    """
    study.write(folder)
    launcher, rng = Launcher(study, folder, seed), random.Random(seed)
    made, faults, in_window = [], list[Fault](), set[Logged]()
    left, widths = list(kills), []
    while True:
        kill = left.pop(0) if left else None
        before = len(_logged(folder, "end"))
        status, phase = launcher.start(kill)
        widths += filter(None, [launcher.window.value])
        number = WAYS[kill.way][0] if kill and phase else 0
        messages = (folder / MESSAGES).read_text()
        if status not in ((-number, 128 + number) if number else (0,)) or "Traceback" in messages:
            faults.append((UNCLEAN, f"{kill} in {phase}: status {status}\n{messages[-3000:]}"))
        if kill and phase:
            made.append({"way": kill.way, "phase": phase})
            faults += _unopened(folder / OUT)
        if study.in_python and phase == JOURNAL:
            in_window |= set(_logged(folder, "end")[before:][-1:]) - set(_recorded(study, _runs(folder)))
            made[-1]["in_window"] = len(in_window) - sum(one.get("in_window", 0) for one in made)
        if not phase or rng.random() < 0.5:
            faults += _processes(folder)
        if not phase:
            break
        if phase in (MODELS, REPORT):
            left = [later for later in left if later.phase in (MODELS, REPORT)]
    runs = _runs(folder)
    faults += [*audit_runs(study, folder, in_window), *_result(study, folder, runs)]
    finished, cut = len(_logged(folder, "end")), sum(run["status"] == "stopped" for run in runs)
    return {"kills": made, "faults": faults, "finished": finished, "cut": cut, "widths": widths}


def audit_runs(study: Study, folder: Path, excused: set[Logged]) -> Iterator[Fault]:
    """The journal is read as plain JSON here, so that nothing rests on the code that is being checked."""
    runs, ended = _runs(folder), Counter(_logged(folder, "end"))
    recorded = _recorded(study, runs)
    yield from ((LOST, str(run)) for run in ended.keys() - set(recorded) - excused)
    yield from ((TWICE, str(run)) for counts in (ended, Counter(recorded)) for run in counts if counts[run] > 1)
    whole = [(logged, run) for logged, run in zip(recorded, runs, strict=True) if run["status"] != "stopped"]
    yield from ((INVENTED, str(run)) for logged, run in whole if logged not in ended)
    firsts = Counter(logged[1:] for logged, run in whole if run["purpose"] not in _DELIBERATE)
    yield from ((TWICE, f"{one}: {count} runs") for one, count in firsts.items() if count > study.repeats)
    yield from ((UNREADY, str(run)) for run in _logged(folder, "unready"))
    yield from ((RESTARTED, str(entry)) for entry in _entries(folder) if entry["type"] == "revision")


def _logged(folder: Path, event: str) -> list[Logged]:
    lines = map(str.split, (folder / LOG).read_text().splitlines())
    return [tuple(words[1:]) for words in lines if words[0] == event]


def _entries(folder: Path) -> list[dict[str, Any]]:
    path = folder / OUT / "journal.jsonl"
    return list(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else []


def _runs(folder: Path) -> list[dict[str, Any]]:
    return [entry for entry in _entries(folder) if entry["type"] == "run"]


def _recorded(study: Study, runs: Sequence[dict[str, Any]]) -> list[Logged]:
    names = ("tile", "method", "size")
    return [(study.key(run), *(str(run["configuration"].get(name, 1)) for name in names)) for run in runs]


def _unopened(out: Path) -> Iterator[Fault]:
    from influence.study.folder.status import read_status

    try:
        for path in out.glob("[!.]*.json"):
            json.loads(path.read_text())
        if _entries(out.parent):
            read_status(out)
    except Exception as error:
        yield UNOPENED, repr(error)


def _processes(folder: Path) -> Iterator[Fault]:
    """All that a study starts works in its folder, and nothing else does."""

    def inside(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return Path(process.cwd()).is_relative_to(folder)
        return False

    end = time.monotonic() + _PATIENCE
    while (left := list(filter(inside, psutil.process_iter()))) and time.monotonic() < end:
        time.sleep(0.1)
    for process in left:
        with suppress(psutil.Error):
            yield PROCESSES, " ".join(process.cmdline())
            process.kill()


def _result(study: Study, folder: Path, runs: Sequence[dict[str, Any]]) -> Iterator[Fault]:
    out = folder / OUT
    tried = {tuple(sorted(run["configuration"].items())) for run in runs}
    try:
        result = json.loads((folder / RESULT).read_text())
        with open(out / "measurements.csv", newline="") as file:
            assert [int(row["run_id"]) for row in csv.DictReader(file)] == [run["id"] for run in runs], "the table"
        if study.command == "measure":
            good = Counter(str(run["configuration"]) for run in runs if run["status"] == "ok")
            assert len(tried) == study.budget and min(good.values()) >= study.repeats, "the plan is not measured"
        else:
            best = result["best"]["configuration"].items()
            assert any(run["status"] == "ok" and best <= run["configuration"].items() for run in runs), "the winner"
            assert len(tried) == study.budget, f"{len(tried)} configurations"
            assert (out / "report.html").read_text().rstrip().endswith("</html>"), "the report"
    except (AssertionError, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        yield UNFINISHED, repr(error)
    for pattern in ("pending/*", "**/.*.tmp", "*.kept-*", ".reserve"):
        yield from ((LITTER, str(path.relative_to(out))) for path in out.glob(pattern))
