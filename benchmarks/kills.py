"""Kill studies at random moments and resume them: is a finished run lost or made twice, or a process left?"""

import gc
import math
import random
import shutil
import statistics
import tempfile
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from io import StringIO
from itertools import count
from pathlib import Path
from typing import Any

from common import Trials, parser, table, write_report
from killing.audit import FAULTS, LOST, kill_study
from killing.moments import PHASES, WAYS, draw_kills
from killing.studies import STUDIES, Study

KILLS_PER_STUDY = 32


def load_modules() -> None:
    """Run two studies in this process, so that the forked ones need not import anything."""
    for study in (STUDIES[0], STUDIES[-1]):
        with tempfile.TemporaryDirectory() as folder, chdir(folder), suppress(SystemExit):
            study.write(Path(folder))
            with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
                replace(study, budget=12).carry_out(0, lambda: None)
    gc.freeze()


def trial(study: Study, seed: int, most: int) -> dict[str, Any]:
    """The folder of a study with a fault is kept."""
    folder = Path(tempfile.mkdtemp(prefix="kills-")).resolve()
    result = kill_study(study, folder, seed, draw_kills(study, most, random.Random(seed)))
    for fault, detail in result["faults"]:
        print(f"{folder}: {fault}: {detail}")
    if not result["faults"]:
        shutil.rmtree(folder)
    return result


def sections(results: list[tuple[Study, dict[str, Any]]]) -> list[str]:
    kills = [kill for _, result in results for kill in result["kills"]]
    faults = Counter(fault for _, result in results for fault, _ in result["faults"])
    in_window = sum(kill.get("in_window", 0) for kill in kills)
    hits = Counter((kill["phase"], kill["way"]) for kill in kills)
    by_phase = [[phase, *(hits[phase, way] for way in WAYS)] for phase in PHASES]
    by_phase.append(["all", *(sum(hits[phase, way] for phase in PHASES) for way in WAYS)])
    by_study, windows = [], []
    for study in STUDIES:
        own = [result for one, result in results if one is study]
        its = [kill for result in own for kill in result["kills"]]
        by_study.append([study.name, len(own), len(its), *(sum(r[key] for r in own) for key in ("finished", "cut"))])
        for name, hard in (("SIGKILL", True), ("the other signals", False)) if study.in_python else ():
            near = [kill["in_window"] for kill in its if "in_window" in kill and ("KILL" in kill["way"]) == hard]
            width = statistics.median([width for result in own for width in result["widths"]] or [math.nan])
            windows.append([study.name, f"{1000 * width:.1f}", name, len(near), sum(near)])
    return [
        f"{len(kills):,} kills of {len(results)} studies, each of which was resumed until it ended. The measured "
        "program logs the start and the end of each of its runs, and the journal is held against that log. "
        "Each run of a command also leaves a sleeping process behind, for the worker to end.",
        f"**{faults[LOST] + in_window} finished runs were lost**, {in_window} of them in the window that a function "
        "in Python leaves open.",
        table(["fault, outside the window below", "count"], [(fault, faults[fault]) for fault in FAULTS]),
        "The repeats that a study asks for, such as those of the race and of a resumed study's recheck, do not count "
        "as made twice. Each must be in the journal like any other run. Not covered: a check that goes on "
        "for more than 10 s after the kill loses its run, and SIGKILL of the worker too leaves its program running.",
        "## The window in Python\n\nA command's outcome is saved by a worker that outlives the kill. A Python function "
        "runs in the process that is killed, so SIGKILL loses a run between the function's last line and the journal's "
        "write. Other signals wait, from the function's return under `optimize`, and else once `tell` has set its "
        "handlers. These losses are not in the table above. Kills were aimed at this phase, so far more fell in it "
        "than would by chance.",
        table(["study", "window, median ms", "signal", "kills while a run was recorded", "runs lost"], windows),
        "## When and how\n\nThe seed chooses the signal, a phase and a point in it; the table has the phase in which "
        "each kill fell. A study is forked from a process that has its modules loaded, so no kill falls in Python's "
        "own start, before the folder is touched. After half of the kills the study is started again at once, and "
        "after the others its processes are first given time to go.",
        table(["phase", *WAYS, "all"], [[*row, sum(row[1:])] for row in by_phase]),
        "## The studies",
        table(["study", "studies", "kills", "finished runs", "runs cut short"], by_study),
    ]


def main() -> None:
    arguments = parser(__doc__, data=False, resume="FILE")
    arguments.add_argument("--kills", type=int, default=1000, metavar="N")
    arguments.add_argument("--seed", type=int, default=0, metavar="N", help="that of the first study")
    given = arguments.parse_args()
    load_modules()
    trials, results, left = Trials(given.resume), [], given.kills
    for seed in count(given.seed):
        if left <= 0:
            break
        study = STUDIES[seed % len(STUDIES)]
        result = trials.result({"seed": seed}, partial(trial, study, seed, min(left, KILLS_PER_STUDY)))
        results.append((study, result))
        left -= len(result["kills"])
    write_report(given.out, "kills", "Killing studies", sections(results), flags="")


if __name__ == "__main__":
    main()
