"""What the benchmarks share: their arguments, a way to run a command, and the layout of a report."""

import argparse
import contextlib
import io
import json
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

REPORTS = Path(__file__).resolve().parent.parent / "reports"


def parser(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    """A parser with `--out` and, unless the benchmark makes its own data, `--data`."""
    result = argparse.ArgumentParser(description=description)
    if data:
        result.add_argument("--data", type=_folder, required=True, metavar="DIR", help="the folder of public data")
    result.add_argument("--out", type=Path, default=REPORTS, metavar="DIR", help="where the report goes")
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
                with self._file.open("a") as file:
                    print(json.dumps({"place": place, "result": self._kept[key]}), file=file)
        return self._kept[key]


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
