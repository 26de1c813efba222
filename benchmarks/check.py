"""How often `influence check` raises a false alarm, and how often it catches a winner that is 50% slower."""

import contextlib
import io
import json
import math
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from common import influence, parser, table, write_report
from systems import DEVELOPED_SHARE, stretch

from influence.cli.app import main as command_line
from influence.core import Metric
from influence.study.regression import MOST_RUNS
from influence.study.regression.slowdown import Baseline, is_settled, judge
from influence.trials import Trial

SLOWER = 1.5
SAMPLES = 8  # of a recording in one run: two seconds
PAIRS = 5  # of the winner and the default in the study
PLAIN_RUNS, PLAIN_LIMIT = 5, 1.25
MISMATCH = 0.1  # the deviation, in logarithms, of a program's speed from the probe's on another processor
TIME = Metric("time", "min", "s")


@dataclass(frozen=True)
class Scenario:
    """`computes` is the program's share on an idle machine, and `pace` that of the check's processor."""

    label: str
    study: str
    check: str
    computes: float = 1.0
    pace: float = 1.0
    queues: bool = True
    probed: bool = True


CASES = (
    *(Scenario("computes", study, check) for study in ("quiet", "busy") for check in ("quiet", "busy")),
    Scenario("sleeps", "quiet", "busy", computes=0.01),
    Scenario("half of each", "quiet", "quiet", computes=0.5),
    Scenario("half of each", "quiet", "busy", computes=0.5),
    Scenario("half of each", "busy", "quiet", computes=0.5),
    Scenario("computes; another processor, 1.5 times slower", "quiet", "quiet", pace=1.5),
    Scenario("computes; another processor, 1.5 times faster", "quiet", "quiet", pace=1 / 1.5),
    Scenario("computes; the load inflates CPU time too", "busy", "busy", queues=False),
    Scenario("computes; the study has no probe", "quiet", "quiet", probed=False),
    Scenario("computes; the study has no probe", "quiet", "busy", probed=False),
)


@cache
def recording(path: Path, developed: bool) -> np.ndarray:
    return stretch(pd.read_csv(path).milliseconds.to_numpy(), developed)


class Machines:
    def __init__(self, noise: Path, developed: bool, case: Scenario, seed: int) -> None:
        quiet, busy = (recording(noise / f"{name}.csv", developed) for name in ("quiet", "busy"))
        self.case, self.seed = case, seed
        self.quiet, self.busy = quiet / np.median(quiet), busy / np.median(quiet)

    def runs(self, in_study: bool, work: float = 1.0) -> Iterator[Trial]:
        """A run meets the mean of eight samples, and its probe only the one after them."""
        case, rng = self.case, np.random.default_rng([self.seed, in_study])
        is_busy = (case.study if in_study else case.check) == "busy"
        pace = 1.0 if in_study else case.pace
        own = pace * math.exp(rng.normal(0, MISMATCH)) if pace != 1 else 1.0
        steps = np.arange(SAMPLES + 1) + rng.integers(10**6)
        while True:
            slow, queue = self.quiet.take(steps, mode="wrap"), np.ones(len(steps))
            if is_busy:
                busy = self.busy.take(steps, mode="wrap")
                slow, queue = (slow, np.maximum(busy / slow, 1)) if case.queues else (busy, queue)
            cpu, wall = (work * case.computes * own * one[:-1].mean() for one in (slow, slow * queue))
            wall += work * (1 - case.computes)
            probe = {"pace": pace * slow[-1], "load": queue[-1], "width": 1, "cpu_time": cpu}
            extra = {"probe": probe} if case.probed or not in_study else {}
            yield Trial({}, "ok", {"time": wall}, seconds=wall, extra=extra)
            steps = steps + len(steps)

    def verdict(self, work: float) -> tuple[bool, int, bool]:
        """That of the check, its runs, and that of a plain comparison of medians."""
        study, today = list(islice(self.runs(True), 2 * PAIRS)), list(islice(self.runs(False, work), MOST_RUNS))
        baseline = Baseline(TIME, study[::2], [study[::2], study[1::2]], "wall_time", self.case.pace == 1)
        count = next((n for n in range(1, MOST_RUNS) if is_settled(baseline, today[:n], None)), MOST_RUNS)
        before, now = (statistics.median(run.seconds for run in runs) for runs in (study[::2], today[:PLAIN_RUNS]))
        return judge(baseline, today[:count], None).worse, count, now > PLAIN_LIMIT * before


def simulated(noise: Path, developed: bool, seeds: int) -> str:
    rows = []
    for case in CASES:
        machines = [Machines(noise, developed, case, seed) for seed in range(seeds)]
        same, slower = (np.mean([one.verdict(work) for one in machines], axis=0) for work in (1, SLOWER))
        shares = (f"{100 * share:.1f}%" for share in (same[0], slower[0], same[2], slower[2]))
        rows.append([case.label, case.study, case.check, f"{same[1]:.1f}", *shares])
    header = ("program", "study", "check", "runs", "false alarms", "caught", "plain: false alarms", "plain: caught")
    return table(header, rows)


def check(study: Path) -> dict:
    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.suppress(SystemExit):
        command_line(["check", str(study), "--json"])
    return json.loads(out.getvalue())["winners"][0]


def real(count: int) -> str:
    rows = []
    words = " ".join(map(str, np.random.default_rng(0).integers(10**4, size=600_000)))
    for command in ("gzip -{level} -k -f data", "sh wait.sh {level}"):
        with tempfile.TemporaryDirectory() as name:
            folder, checks = Path(name), {1.0: [], SLOWER: []}

            def plant(work: float, folder: Path = folder) -> None:
                (folder / "data").write_text(words[: int(len(words) * work / SLOWER)])
                (folder / "wait.sh").write_text(f"sleep $(($1 * {int(100 * work)}))e-3")

            plant(1)
            (folder / "study.toml").write_text(f'[options]\nlevel = [3, 1, 2]\n[run]\ncommand = "{command}"')
            influence("tune", folder / "study.toml")
            for work in (1.0, SLOWER) * count:
                plant(work)
                checks[work].append(check(folder / "study.toml"))
        raw = [one["metrics"]["time"]["now"] / one["metrics"]["time"]["before"] for one in checks[1]]
        alarms = (f"{sum(one['verdict'] != 'holds' for one in group)} of {count}" for group in checks.values())
        runs = statistics.fmean(one["runs"] for one in checks[1])
        rows.append([f"`{command}`", f"{min(raw):.2f} to {max(raw):.2f}", f"{runs:.1f}", *alarms])
    return table(("program", "unchanged time, against the study's", "runs", "false alarms", "caught"), rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=200)
    arguments.add_argument("--real", type=int, default=6, metavar="N", help="checks of each real program")
    arguments.add_argument("--developed", action="store_true", help="use the stretch on which constants were chosen")
    given = arguments.parse_args()
    sections = [
        "[The check](../docs/guides/use.md) of a winner that is unchanged, and of one that takes 50% longer in all "
        "that it does. `runs` is the mean for the unchanged one.",
        "## Under recorded noise",
        f"Each row has {given.seeds} simulated studies, with {PAIRS} repeats of the winner and of the default. A run "
        "takes the mean of two seconds of a recording, and its probe the next quarter of a second. The quiet "
        "recording moves the speed of the cores. What the busy one adds to that is time in the queue for a core, "
        "except in the row that says otherwise: the recordings have no CPU times. On another processor the program's "
        f"speed departs from the probe's with a deviation of {MISMATCH:.0%}, which is an assumption. "
        f"The constants were chosen on runs of zstd and on the first {DEVELOPED_SHARE:.0%} of each recording; this is "
        f"{'that part' if given.developed else 'the rest'}. `plain` is for comparison: it fails where the median of "
        f"{PLAIN_RUNS} runs is {PLAIN_LIMIT} times the study's.",
        simulated(given.data / "noise", given.developed, given.seeds),
    ]
    if given.real:
        sections += [
            "## Real programs",
            "Each is tuned once, and checked on the same machine, beside whatever else ran there. The compressor is "
            "slowed by a larger file, and the script by a longer `sleep`. Both take 0.1 s or less when idle.",
            real(given.real),
        ]
    write_report(given.out, "check", "The gate for CI", sections, given.flags)


if __name__ == "__main__":
    main()
