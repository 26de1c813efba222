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

_METHOD = (
    "Each input is a good file with one to four random changes to its bytes, words, lines or JSON values. It must "
    "be read, or refused with an `InfluenceError`. What is read is used, written and read again, and must not change; "
    f"for an expression, the solver and the evaluator must agree. All of that may take {CPU_SECONDS} CPU seconds and "
    f"{MEGABYTES:,} MB. A script is cut to {SCRIPT_LINES} lines, since each line may ask for real work, such as a fit. "
    "A misreading that survives such a round trip is left to the tests. CPU time counts only reading and "
    "checking. With `--keep DIR`, a later run tries the inputs that failed again and goes on from where this one "
    "stopped, so the counts may span fixes, and the faults are those that remain."
)


def _fuzz(name: str, args: argparse.Namespace) -> None:
    fuzz(Progress(args.keep, name), args.seconds, args.seed)


def _report(args: argparse.Namespace, parsers: list[Progress]) -> None:
    header = ["parser", "inputs", "accepted", "CPU s", "slowest input, CPU s", "kinds of fault"]
    rows = [
        [p.name, p.counts.tried, p.counts.accepted, int(p.counts.cpu), f"{p.counts.slowest:.2f}", len(p.faults())]
        for p in parsers
    ]
    faults = [[progress.name, fault] for progress in parsers for fault in progress.faults()]
    sections = [_METHOD, table(header, rows), table(["parser", "fault"], faults) if faults else "No fault remains."]
    write_report(args.out, "fuzz", "Fuzzing the parsers", sections, f"--seconds {args.seconds} --seed {args.seed}")


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("targets", nargs="*", metavar="PARSER", help=f"any of {', '.join(TARGETS)}; all by default")
    arguments.add_argument(
        "--seconds", type=int, default=600, help="CPU seconds for each parser, earlier runs' included"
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
