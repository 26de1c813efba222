"""What the benchmarks share: their arguments, a way to run a command, and the layout of a report."""

import argparse
import contextlib
import io
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

REPORTS = Path(__file__).resolve().parent.parent / "reports"

_PLACES = ("out", "resume", "cache")  # they have no effect on a report
_STAND_INS = {"data": "DIR", "peers": "PYTHON"}


class _Parser(argparse.ArgumentParser):
    def parse_args(self, *given: Any) -> argparse.Namespace:
        """The result has `flags`: those that rebuild the same report."""
        args, words = super().parse_args(*given), []
        for name, value in vars(args).items():
            if name not in _PLACES and value != self.get_default(name):
                values = [] if value is True else value if isinstance(value, list) else [_STAND_INS.get(name, value)]
                words += [f"--{name.replace('_', '-')}", *map(str, values)]
        args.flags = shlex.join(words)
        return args


def parser(
    description: str | None,
    *,
    data: bool = True,
    resume: Literal["FILE", "DIR"] | None = None,
    left_out: bool = False,
    peers: str | None = None,
) -> argparse.ArgumentParser:
    """The shared flags. `left_out` says that some systems are, and `peers` names the file of the peers' packages."""
    result = _Parser(description=description)
    if data:
        result.add_argument("--data", type=_folder, required=True, metavar="DIR", help="the folder of public data")
    result.add_argument("--out", type=Path, default=REPORTS, metavar="DIR", help="where the report goes")
    if resume:
        result.add_argument("--resume", type=Path, metavar=resume, help="keep Influence's results here, and reuse them")
    if left_out:
        result.add_argument("--developed", action="store_true", help="skip the systems left out of development")
    if peers:
        result.add_argument("--peers", metavar="PYTHON", help=f"a Python that has benchmarks/{peers}")
        cache = REPORTS.parent / "build" / "peers"
        result.add_argument("--cache", type=Path, default=cache, metavar="DIR", help="where the peers' results stay")
    return result


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder; docs/benchmarks.md says what it should hold")
    return Path(text)


class Trials:
    """Results by their place, such as a system and a seed. With a file, a benchmark goes on where it stopped."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        lines = file.read_text().splitlines() if file and file.exists() else []
        self._kept = {json.dumps(one["place"]): one["result"] for one in map(json.loads, lines)}

    def result(self, place: dict[str, Any], run: Callable[[], Any]) -> Any:
        if (key := json.dumps(place)) not in self._kept:
            self._kept[key] = run()
            print(place, flush=True)
            if self._file:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                with self._file.open("a") as file:
                    print(json.dumps({"place": place, "result": self._kept[key]}), file=file)
        return self._kept[key]


@contextlib.contextmanager
def work_folder(kept: Path | None) -> Iterator[Path]:
    """The folder of `--resume`, or a temporary one."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = (kept or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def error_pct(predicted: Any, true: Any) -> float:
    """The mean relative error."""
    return 100 * float(np.mean(np.abs(np.asarray(predicted) / np.asarray(true) - 1)))


def geometric_mean(values: Any) -> Any:
    return np.exp(np.log(values).mean())


def influence(*arguments: object) -> dict[str, Any]:
    """Run an `influence` command in this process, and return its `--json` result."""
    from influence.cli.app import main

    out, err = io.StringIO(), io.StringIO()
    try:
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            main([*map(str, arguments), "--json"])
    except SystemExit as ended:
        if ended.code:
            raise RuntimeError(f"influence {' '.join(map(str, arguments))} failed:\n{err.getvalue()}") from None
    return json.loads(out.getvalue())


class Timed(NamedTuple):
    out: str
    wall: float
    cpu: float


def timed(*arguments: object, cwd: Path | None = None) -> Timed:
    """Run an `influence` command in a process of its own, so that its start counts too."""
    # As in an installation, Python may keep its bytecode. Otherwise every start would compile SciPy again.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-m", "influence", *map(str, arguments)]
    began, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"influence {' '.join(command[3:])} failed:\n{done.stderr}")
    return Timed(done.stdout, time.perf_counter() - began, sum(os.times()[2:4]) - used)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table. Format floats yourself; integers get thousands separators, and None is a dash."""
    lines = [[_cell(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    if value is None:
        return "–"
    return f"{value:,}" if type(value) is int else str(value).replace("|", r"\|")


def hardware() -> str:
    """The processor, its cores, the system and the Python version, in one line."""
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*:\s*(.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def write_report(folder: Path, name: str, title: str, sections: Iterable[str], flags: str = "--data DIR") -> Path:
    """Write NAME.md: the title, the sections, then the command that rebuilds it and the hardware."""
    command = f"python benchmarks/{name}.py {flags}".strip()
    parts = [f"# {title}", *(section.strip() for section in sections), f"Command: `{command}`. Hardware: {hardware()}."]
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.md"
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    print(f"wrote {path}")
    return path
