"""The multigrid demo three times beside a real load that comes and goes, and once without. Needs an idle machine."""

import multiprocessing
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
from common import REPORTS, influence, parser, table, work_folder, write_report
from scipy import stats

from influence.measure import read_journal
from influence.report.analysis.subject import Subject
from influence.study import Outcome, load_outcome
from influence.trials import identity

DEMO = REPORTS.parent / "case_studies" / "multigrid"
PHASE_SECONDS = 5, 25
LEADING = 3
ROUNDS = 15


def burn(seed: int, began: float) -> None:
    """Stream through memory, which also costs a neighbour its caches. Burners with one seed come and go together."""
    rng, block, until = np.random.default_rng(seed), np.ones(1 << 22), began
    while (parent := multiprocessing.parent_process()) and parent.is_alive():
        until += rng.uniform(*PHASE_SECONDS)
        while time.time() < until:
            block *= 1.0
        until += rng.uniform(*PHASE_SECONDS)
        time.sleep(max(until - time.time(), 0))


@contextmanager
def load(seed: int) -> Iterator[None]:
    """One burner for each core."""
    job = (seed, time.time())
    burners = [multiprocessing.Process(target=burn, args=job, daemon=True) for _ in range(os.cpu_count() or 1)]
    for burner in burners:
        burner.start()
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.join()


def measure_idle(folder: Path, outcomes: Sequence[Outcome]) -> np.ndarray:
    """Each study's winner in shuffled rounds: (studies, rounds)."""
    winners = [outcome.finding.leaders[0].configuration for outcome in outcomes]
    study = folder / "winners.toml"
    study.write_text((folder / "study.toml").read_text().replace("[run]\n", f"[run]\nrepeats = {ROUNDS}\n"))
    pd.DataFrame(winners, dtype=object).to_csv(folder / "winners.csv", index=False)
    influence("measure", study, folder / "winners.csv", "--out", folder / "winners")
    results = read_journal(folder / "winners").by_identity
    return np.array([results[identity(winner)].values(outcomes[0].metric.name) for winner in winners])


def rows(names: Sequence[str], outcomes: Sequence[Outcome], times: np.ndarray) -> Iterator[list[object]]:
    gaps = np.log(times / times[np.median(times, axis=1).argmin()])
    for name, outcome, own, gap in zip(names, outcomes, times, gaps, strict=True):
        machine, margin = outcome.model.machine_, stats.t.ppf(0.975, ROUNDS - 1) * stats.sem(gap)
        leading = [f"{option} {share:.0%}" for option, share in Subject(outcome).influence.items()][:LEADING]
        winner = ", ".join(f"{k}={v}" for k, v in outcome.finding.leaders[0].configuration.items() if v is not None)
        behind = f"{np.expm1(gap.mean() - margin):+.0%} to {np.expm1(gap.mean() + margin):+.0%}" if gap.any() else None
        noise = [f"{value:.0%}" for value in ((machine.scatter, machine.drift) if machine else (0, 0))]
        tied = "yes" if gap.mean() <= margin else "no"
        yield [
            name,
            len(outcome.measurements),
            *noise,
            ", ".join(leading),
            winner,
            f"{np.median(own):.1f}",
            behind,
            tied,
        ]


def main() -> None:
    args = parser(__doc__, data=False, resume="DIR").parse_args()
    with work_folder(args.resume) as folder:
        shutil.copytree(DEMO, folder, ignore=shutil.ignore_patterns("*.influence"), dirs_exist_ok=True)
        names = ["busy 1", "busy 2", "busy 3", "idle"]
        for seed, name in enumerate(names):
            with nullcontext() if name == "idle" else load(seed):
                print(name, influence("tune", folder / "study.toml", "--seed", seed, "--out", folder / name)["best"])
        outcomes = [load_outcome(folder / name) for name in names]
        found = list(rows(names, outcomes, measure_idle(folder, outcomes)))
    header = ["study", "runs", "repeats differ by", "drift removed", "leading options", "winner"]
    header += ["its time, idle (ms)", "behind the fastest, 95% interval", "tied"]
    method = (
        "Each study is `influence tune` on the multigrid demo, with a seed of its own. The load is one process for "
        f"each core, which all stream through memory and then sleep, for {PHASE_SECONDS[0]} to {PHASE_SECONDS[1]} "
        f"seconds each time. Afterwards the winners are measured without load, in {ROUNDS} shuffled rounds."
    )
    write_report(args.out, "busy_demo", "The multigrid demo beside a real load", [method, table(header, found)], "")


if __name__ == "__main__":
    main()
