"""Whether the demo says the same with different seeds: its leading options, and how stable its printed terms are."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import parser, table, timed, work_folder, write_report

from influence.report import percent
from influence.study import Outcome, load_outcome

STUDY = Path(__file__).resolve().parent.parent / "case_studies" / "multigrid" / "study.toml"
HEADER = ("seed", "configurations", "failed", "leading options in the summary", "terms printed", "least stability")


def tune(folder: Path, seed: int, budget: int | None) -> None:
    """Run the demo, and keep what it printed. A run that has finished is not repeated."""
    if (printed := folder / f"seed-{seed}.txt").exists():
        return
    flags = ["--budget", budget] if budget else []
    done = timed("tune", STUDY, "--seed", seed, "--out", folder / f"seed-{seed}", "--full", *flags)
    printed.write_text(done.out, encoding="utf-8")
    print(f"seed {seed}: {done.wall:.0f} s", flush=True)


def named(summary: str) -> list[tuple[str, str]]:
    """The options under `What matters most`, each with its share."""
    return re.findall(r"^  (?:\d\.|-) (.+?) \((\S+) of the influence\)", summary, re.MULTILINE)


def stabilities(summary: str) -> list[int]:
    return [int(found) for found in re.findall(r" (\d+)% +\d+\.\d%$", summary, re.MULTILINE)]


def row(seed: int, summary: str, outcome: Outcome) -> list[object]:
    leading = ", ".join(f"{name} {share}" for name, share in named(summary)) or "too small to rank"
    stable = stabilities(summary)
    counts = [len(outcome.results), int(outcome.model.measured_.failed.sum())]
    least = f"{min(stable)}%" if stable else None
    largest = ", ".join(f"{one.options[0]} {one.share:.0%}" for one in outcome.model.ranking_.credits[:2])
    return [seed, *counts, leading, len(stable), least, percent(outcome.model.cv_error_pct_), largest]


def main() -> None:
    arguments = parser(__doc__, data=False, resume="DIR")
    arguments.add_argument("--seeds", type=int, default=5, help="how many, from 0")
    arguments.add_argument("--budget", type=int, help="in place of the demo's own")
    arguments.add_argument("--jobs", type=int, default=1, help="how many demos run at once")
    given = arguments.parse_args()
    seeds = range(given.seeds)
    with work_folder(given.resume) as folder, ThreadPoolExecutor(given.jobs) as pool:
        list(pool.map(lambda seed: tune(folder, seed, given.budget), seeds))
        summaries = [(folder / f"seed-{seed}.txt").read_text(encoding="utf-8") for seed in seeds]
        rows = [row(seed, summaries[seed], load_outcome(folder / f"seed-{seed}")) for seed in seeds]
    pairs = [frozenset(name for name, _ in named(summary)[:2]) for summary in summaries]
    usual = max((pair for pair in pairs if len(pair) == 2), key=pairs.count, default=None)
    agreeing = "No run names two leading options."
    if usual:
        names = " and ".join(f"`{name}`" for name in sorted(usual))
        agreeing = f"{pairs.count(usual)} of {len(pairs)} runs name {names} as the two leading options."
    method = (
        "Each row is `influence tune` on the [multigrid demo](../case_studies/multigrid) with another seed, as read "
        "from the summary that it printed. The targets: every run names the same two leading options, and prints no "
        "term with a stability under 50%. The summary names an option only if its lead holds when the runs are "
        "resampled; the last column has the first two, whether or not it does."
    )
    sections = [method, table([*HEADER, "model error", "largest shares in the model"], rows), agreeing]
    write_report(given.out, "demo", "The demo with different seeds", sections, given.flags)


if __name__ == "__main__":
    main()
