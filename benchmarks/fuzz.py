"""Feed each parser randomly changed files, and report every crash, hang, runaway allocation and failed round trip."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from common import parser, table, write_report
from fuzzing.progress import Progress
from fuzzing.targets import TARGETS
from fuzzing.typed import SCRIPT_LINES
from fuzzing.worker import CPU_SECONDS, MEGABYTES, fuzz

_AIM = 300
_METHOD = (
    "Each input is a good file with one to four random changes to its bytes, words or lines, or to a value of its "
    "JSON, TOML or XML. It must be read, or refused with an `InfluenceError`. What is read is used. Where it can be "
    "written, it is read again and must not change (of spaces and tables, one in four); for an expression, the solver "
    f"and the evaluator must agree. All of that may take {CPU_SECONDS} CPU seconds and {MEGABYTES:,} MB. A script is "
    f"cut to {SCRIPT_LINES} lines, since each line may ask for real work. "
    "A misreading that survives such a round trip is left to the tests. CPU time is that of making an input, "
    "reading it and checking it. With `--keep DIR`, a later run tries the inputs that failed again and goes on from "
    "where this one stopped, so the counts may span fixes, and the faults are those that remain."
)


def _fuzz(name: str, args: argparse.Namespace) -> None:
    fuzz(Progress(args.keep, name), args.seconds, args.seed)


def _report(args: argparse.Namespace, parsers: list[Progress]) -> None:
    header = ["parser", "reads", "CPU s", "of those, reading and checking", "inputs", "accepted", "slowest input, s"]
    rows = [
        [p.name, TARGETS[p.name].reads, int(c.cpu), int(c.reading), c.tried, c.accepted, f"{c.slowest:.2f}"]
        for p in parsers
        for c in [p.counts]
    ]
    seconds = [int(progress.counts.cpu) for progress in parsers]
    summary = (
        f"{sum(spent >= _AIM for spent in seconds)} of the {len(parsers)} parsers have had {_AIM} CPU seconds or more. "
        f"The least that one has had is {min(seconds)}, and all together have had {sum(seconds) // 60} minutes."
    )
    faults = [[progress.name, fault] for progress in parsers for fault in progress.faults()]
    found = table(["parser", "fault"], faults) if faults else "No fault remains."
    sections = [summary, _METHOD, table(header, rows), found]
    write_report(args.out, "fuzz", "Fuzzing the parsers", sections, f"--seconds {min(seconds)} --seed {args.seed}")


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("targets", nargs="*", metavar="PARSER", help=f"any of {', '.join(TARGETS)}; all by default")
    arguments.add_argument(
        "--seconds", type=int, default=_AIM, help="CPU seconds for each parser, earlier runs' included; 0 only reports"
    )
    arguments.add_argument("--jobs", type=int, default=1, help="how many parsers are fuzzed at a time")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument(
        "--keep", type=Path, metavar="DIR", help="the counts and the inputs that fail, to go on from"
    )
    args = arguments.parse_args()
    if unknown := set(args.targets) - set(TARGETS):
        arguments.error(f"unknown parser {unknown.pop()}")
    args.keep = args.keep or Path(tempfile.mkdtemp(prefix="influence-fuzz-"))
    print(f"to go on from this run, add --keep {args.keep}")
    names = args.targets or list(TARGETS)
    with ProcessPoolExecutor(args.jobs) as pool:
        for _ in pool.map(_fuzz, names, [args] * len(names)):
            _report(args, [Progress(args.keep, name) for name in TARGETS])
    parsers = [Progress(args.keep, name) for name in names]
    if failed := [p.name for p in parsers if p.faults() or p.counts.cpu < args.seconds]:
        sys.exit(f"faults in {', '.join(failed)}; their inputs are in {args.keep}")


if __name__ == "__main__":
    main()
