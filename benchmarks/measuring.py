"""What measuring costs: wall time beside hyperfine, our own cost for each run, and reopening a long journal."""

import csv
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import influence, parser, table, timed, write_report

# It ends 10 ms after it starts, whatever the processor's speed, so any difference is the timer's.
PROGRAM = """
#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + 1e-9 * t.tv_nsec; }
int main(void) { for (double end = now() + 0.01; now() < end;); }
"""
ROUNDS, RUNS = 8, 50
FEW, MANY = 50, 550
GROWTH = (200, 2000)
JOURNAL_RUNS, OPTIONS = 100_000, 10


def write_study(folder: Path, command: str, options: dict[str, list[int]], rows: int) -> tuple[Path, Path]:
    """A study, and a plan that counts through its first option."""
    study, plan = folder / "study.toml", folder / "plan.csv"
    listed = "".join(f"{name} = {values}\n" for name, values in options.items())
    study.write_text(f'[options]\n{listed}[run]\ncommand = "{command}"\nreference_every = 0\n')
    rest = ",0" * (len(options) - 1)
    plan.write_text(",".join(options) + "\n" + "".join(f"{row}{rest}\n" for row in range(rows)))
    return study, plan


def measure(folder: Path, runs: int) -> tuple[list[float], float]:
    """The measured times of the program, and how long the whole command took."""
    files, out = (
        write_study(folder, "./program {n}", {"n": list(range(MANY))}, runs),
        Path(tempfile.mkdtemp(dir=folder)),
    )
    began = time.perf_counter()
    influence("measure", *files, "--out", out)
    elapsed = time.perf_counter() - began
    with open(out / "measurements.csv", newline="") as file:
        return [float(row["time"]) for row in csv.DictReader(file)], elapsed


def hyperfine(folder: Path) -> list[float]:
    command = ["hyperfine", "--shell=none", "--runs", str(RUNS), "--export-json", "times.json", "./program 0"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return json.loads((folder / "times.json").read_text())["results"][0]["times"]


def agreement(folder: Path) -> str:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours += measure(folder, RUNS)[0]
        theirs += hyperfine(folder)
    rows = [
        (name, *(f"{1000 * of(times):.3f}" for times in (ours, theirs)), f"{100 * (of(ours) / of(theirs) - 1):+.1f}%")
        for name, of in (("median", statistics.median), ("mean", statistics.fmean), ("least", min))
    ]
    version = subprocess.run(["hyperfine", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    return (
        f"## Wall time\n\nA C program that spins for 10 ms, in {ROUNDS} alternating rounds of {RUNS} runs under "
        f"`influence measure` and under {version} with `--shell=none`.\n\n"
        + table(["", "Influence, ms", "hyperfine, ms", "difference"], rows)
    )


def own_cost(folder: Path) -> str:
    (few, few_elapsed), (many, many_elapsed) = measure(folder, FEW), measure(folder, MANY)
    cost = ((many_elapsed - sum(many)) - (few_elapsed - sum(few))) / (MANY - FEW)
    return (
        f"## Cost of a run\n\n**{1000 * cost:.2f} ms**: the time that `influence measure` spends outside the program, "
        f"for {MANY} runs less that for {FEW}, divided by the difference. It includes syncing the journal, so it "
        "depends on the disk."
    )


def measure_many(folder: Path, command: str, runs: int) -> None:
    study, plan = write_study(folder, command, {"n": list(range(runs))}, runs)
    study.write_text(study.read_text().replace("reference_every = 0", "shell = true"))
    influence("measure", study, plan, "--out", tempfile.mkdtemp(dir=folder))


def tell_many(folder: Path, runs: int) -> None:
    from influence import Space, Study

    study = Study(Space.from_dict({"options": {"n": list(range(runs))}}), folder=tempfile.mkdtemp(dir=folder))
    for n in range(runs):
        study.tell({"n": n}, 1.0 + n)


def growth(folder: Path) -> str:
    jobs = {
        "`measure`, with reference runs": partial(measure_many, folder, "true {n}"),
        "the same, where every tenth run prints an error": partial(
            measure_many, folder, "case {n} in *0) echo cannot open the cache;; esac"
        ),
        "`Study.tell`, with a folder": partial(tell_many, folder),
    }

    def cost(job: Callable[[int], None], runs: int) -> str:
        began = time.process_time()
        job(runs)
        return f"{1000 * (time.process_time() - began) / runs:.1f}"

    measure_many(folder, "true {n}", FEW)  # loads the modules
    rows = [(name, *(cost(job, runs) for runs in GROWTH)) for name, job in jobs.items()]
    return (
        "## Growth\n\nMilliseconds of the driver's CPU time for each run of a program that ends at once.\n\n"
        + table(["", *(f"{runs:,} runs" for runs in GROWTH)], rows)
    )


def reopening(folder: Path) -> str:
    options = {f"option_{number}": list(range(10)) for number in range(OPTIONS)}
    files = write_study(folder, "./program " + " ".join(f"{{{name}}}" for name in options), options, 1)
    influence("measure", *files, "--out", folder / "long")
    path = folder / "long" / "journal.jsonl"
    run = next(entry for entry in map(json.loads, path.read_text().splitlines()) if entry["type"] == "run")
    with open(path, "a") as file:
        for number in range(1, JOURNAL_RUNS):
            configuration = dict(zip(options, map(int, f"{number:0{OPTIONS}d}"), strict=True))
            file.write(json.dumps(run | {"id": number + 1, "configuration": configuration}) + "\n")

    status, resumed, whole = [], [], []
    for trial in range(1, 4):
        status.append(timed("status", path.parent).wall)
        files[1].write_text(",".join(options) + f"\n{trial}" + ",0" * (OPTIONS - 1))
        began = time.time()
        whole.append(timed("measure", *files, "--out", path.parent).wall)
        last = json.loads(path.read_bytes().rsplit(b"\n", 3)[-3])
        resumed.append(last["started"] - began)
    rows = [
        ("`influence status`: read, check and sum up", f"{statistics.median(status):.2f}"),
        ("`influence measure`, until its first new run starts", f"{statistics.median(resumed):.2f}"),
        ("the same until it ends, with all of measurements.csv written", f"{statistics.median(whole):.2f}"),
    ]
    return (
        f"## Reopening a journal\n\n{JOURNAL_RUNS:,} runs of distinct configurations of {OPTIONS} options "
        f"({path.stat().st_size / 1e6:.0f} MB). Each time includes Python's start, and is the "
        "median of three.\n\n" + table(["command", "seconds"], rows)
    )


def main() -> None:
    out = parser(__doc__, data=False).parse_args().out
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["cc", "-O2", "-x", "c", "-", "-o", folder / "program"], input=PROGRAM, text=True, check=True)
        sections = [agreement(folder), own_cost(folder), growth(folder), reopening(folder)]
    write_report(out, "measuring", "The cost and accuracy of measuring", sections, flags="")


if __name__ == "__main__":
    main()
