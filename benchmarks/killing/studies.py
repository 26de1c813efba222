"""The studies that are killed. Each program appends the start and the end of its runs to a log of its own."""

import itertools
import json
import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LOG, OUT, RESULT = "runs.txt", "out", "result.json"

_TILES, _METHODS, _SIZES = (1, 2, 3, 4, 5, 6, 7, 8), (0, 1, 2), (1, 2)
_OPTIONS = f"[options]\ntile = {list(_TILES)}\nmethod = {list(_METHODS)}\n"
_INPUT = f'size = {{ values = {list(_SIZES)}, role = "input" }}\n'
_PRINTED = "[metrics]\ntime = { pattern = 'took (\\S+)', unit = 'ms' }\n"

# Tile 8 is slow enough to be cut short, and one configuration crashes. The last three digits of the time are noise.
# Each run leaves a process behind, in a session of its own if the tile is odd.
_PROGRAM = """\
run=${1##*/} log=$2 tile=$3 method=$4 size=$5
echo "start $run $tile $method $size" >> "$log"
if [ -n "${BUILT:-}" ]; then
    read built < "$BUILT" && read prepared < "$1/prepared" && [ "$built $prepared" = "whole yes" ] ||
        echo "unready $run $tile $method $size" >> "$log"
    echo no > "$1/prepared"
fi
[ $((tile % 2)) = 0 ] || apart=setsid
$apart sleep 600 > /dev/null 2>&1 &
ms=$((size * (20 + 3 * (tile - 4) * (tile - 4) + 4 * method) + (tile == 8) * 700))
sleep "${ms}e-3"
echo "took $ms.$((100 + $$ % 900))"
echo "end $run $tile $method $size" >> "$log"
[ "$tile $method" != "2 2" ]
"""
_BUILD = 'echo half > "$1"; sleep 0.03; echo whole > "$1"\n'
_STEPS = """\
shell = true
build = "sh build.sh {build_dir}/program {method}"
env = { BUILT = "{build_dir}/program" }
prepare = "sleep 0.01; echo yes > {run_dir}/prepared"
check = "sleep 0.3; grep -q took"
"""


@dataclass(frozen=True)
class CommandStudy:
    """`budget` counts configurations, or the rows of the plan. A run's id in the log is that of its folder."""

    name: str
    command: str
    flags: tuple[str, ...] = ()
    run: str = ""
    printed: bool = True
    inputs: bool = False
    repeats: int = 1
    budget: int = 16
    in_python = False

    def write(self, folder: Path) -> None:
        line = f"sh program.sh {{run_dir}} {LOG} {{tile}} {{method}} {'{size}' if self.inputs else 1}"
        run = f'[run]\ncommand = "{line}"\nrepeats = {self.repeats}\n{self.run}\n'
        rows = itertools.islice(itertools.product(_TILES, _METHODS), self.budget)
        files = {
            "study.toml": _OPTIONS + _INPUT * self.inputs + run + _PRINTED * self.printed,
            "plan.csv": "tile,method\n" + "".join(f"{tile},{method}\n" for tile, method in rows),
            "program.sh": _PROGRAM,
            "build.sh": _BUILD,
            LOG: "",
        }
        for name, text in files.items():
            (folder / name).write_text(text)

    def carry_out(self, seed: int, ended: Callable[[], None]) -> None:
        from influence.cli.app import main

        work = ("plan.csv",) if self.command == "measure" else ("--budget", str(self.budget))
        main([self.command, "study.toml", *work, "--out", OUT, "--seed", str(seed), "--json", *self.flags])

    def key(self, run: dict[str, Any]) -> str:
        return f"{run['id']:06d}"


@dataclass(frozen=True)
class PythonStudy:
    """`at_once` configurations are asked for before they are told; with 0, `optimize` calls the function.

    A run's id in the log is the value that it gives, which its noise makes unique.
    """

    name: str
    at_once: int = 0
    inputs: bool = False
    budget: int = 16
    command, repeats, in_python = "tune", 1, True

    def write(self, folder: Path) -> None:
        (folder / "space.toml").write_text(_OPTIONS + _INPUT * self.inputs)
        (folder / LOG).touch()

    def carry_out(self, seed: int, ended: Callable[[], None]) -> None:
        from influence import Space, Stopped, Study

        study = Study(Space.load("space.toml"), budget=self.budget, seed=seed, folder=OUT, repeatable=True)
        log, noise = os.open(LOG, os.O_WRONLY | os.O_APPEND), random.Random()

        def program(configuration: dict[str, int]) -> float | Stopped:
            tile, method, size = (configuration.get(name, 1) for name in ("tile", "method", "size"))
            ms = size * (20 + 3 * (tile - 4) ** 2 + 4 * method) + (tile == 8) * 700 + noise.random()
            limit = study.limit(configuration) or ms
            value = min(ms, limit + noise.random())
            result = Stopped(value) if value < ms else value
            os.write(log, f"start {value} {tile} {method} {size}\n".encode())
            time.sleep(value / 1000)
            ended()
            os.write(log, f"end {value} {tile} {method} {size}\n".encode())
            return result

        if not self.at_once:
            study.optimize(program, progress=False)
        while asked := list(itertools.islice(iter(study.ask, None), self.at_once)):
            for configuration in asked:
                study.tell(configuration, program(configuration))
        study.report(f"{OUT}/report.html")
        print(json.dumps({"best": {"configuration": study.best}}))

    def key(self, run: dict[str, Any]) -> str:
        return str(run["metrics"]["value"])


Study = CommandStudy | PythonStudy

STUDIES: tuple[Study, ...] = (
    CommandStudy("`tune` of the wall time, with default cut-offs", "tune", printed=False),
    CommandStudy("`tune`, 2 jobs, with builds, `prepare` and a check", "tune", ("--jobs", "2"), _STEPS),
    CommandStudy(
        "`tune` across inputs, 3 jobs, `cutoff = 3`",
        "tune",
        ("--jobs", "3", "--across", "geomean"),
        "cutoff = 3",
        inputs=True,
        budget=24,
    ),
    CommandStudy("`measure`, 2 jobs, 3 repeats", "measure", ("--jobs", "2"), repeats=3, budget=21),
    PythonStudy("`Study.optimize`, with inputs and `limit`", inputs=True),
    PythonStudy("`ask` and `tell`, 3 at a time, with `limit`", at_once=3),
)
