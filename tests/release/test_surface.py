"""What a release offers must stay. Run this file to add new names to the snapshot and rewrite both references."""

import ast
import importlib.metadata
import inspect
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import typer
from reference import MEMBERS, MODULES, PAGE, python_reference

import influence
from influence.cli.app import build_app
from influence.formats.schema import schema_text
from influence.model.learners import LEARNERS
from influence.search.sampling import SAMPLERS
from influence.search.strategies import STRATEGIES
from influence.selective import Estimate

SNAPSHOT = Path(__file__).with_name("surface.json")
DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = DOCS / "reference" / "commands.md"
COMMANDS = typer.main.get_command(build_app()).commands


def arguments(thing):
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return []
    return [f"{'*' if p.kind is p.KEYWORD_ONLY else at} {p.name}{default(p)}" for at, p in enumerate(parameters)]


def default(parameter):
    if parameter.default is parameter.empty:
        return ""
    return "=..." if repr(parameter.default).startswith("<") else f"={parameter.default!r}"


def mpi_surface():
    """Read from the source, since importing it needs MPI."""
    body = ast.parse((Path(influence.__file__).parent / "selective" / "mpi" / "__init__.py").read_text()).body
    (names,) = (ast.literal_eval(node.value) for node in body if ast.unparse(node).startswith("__all__"))
    functions = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    return {f"influence.selective.mpi.{name}": [ast.unparse(functions[name].args)] for name in names}


def returned_surface():
    """The members of objects that users get from a function, and never name."""
    profile = influence.load_profile(next(SNAPSHOT.with_name("stored").glob("*/machine.json")))
    guide = (DOCS / "guides" / "calibrate.md").read_text()
    found = {f"profile.{name}": arguments(getattr(profile, name)) for name in re.findall(r"`profile\.(\w+)", guide)}
    return found | {"influence.selective.Estimate()": list(vars(Estimate()))}


def surface():
    found = {"learners": list(LEARNERS), "strategies": [*STRATEGIES, *SAMPLERS], **mpi_surface(), **returned_surface()}
    for module in (importlib.import_module(name) for name in MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{module.__name__}.{name}"] = [] if name == "Space" else arguments(thing)
            for member in sorted(MEMBERS.get(name, "").split()):
                found[f"{module.__name__}.{name}.{member}"] = arguments(getattr(thing, member))
    for name, command in COMMANDS.items():
        found[f"influence {name}"] = [
            flag if flag[0] == "-" else one.metavar for one in command.params for flag in one.opts
        ]
    sections = json.loads(schema_text())["properties"]
    found["study file"] = list(sections)
    for name, section in sections.items():
        entry = section.get("additionalProperties") or section
        found[f"study file {name}"] = list(entry.get("oneOf", [entry])[-1].get("properties", ()))
    return {name: parts for name, parts in found.items() if parts or not name.startswith("study file")}


def command_reference():
    """The page's own introduction, and then the help of each command."""
    lines = [REFERENCE.read_text().partition(f"\n## {next(iter(COMMANDS))}\n")[0].rstrip()]
    for name, command in COMMANDS.items():
        about = " ".join(command.paragraphs).replace("[tune]", "`[tune]`").replace("[run]", "`[run]`")
        lines += ["", f"## {name}", "", textwrap.fill(about, 120, break_on_hyphens=False), ""]
        lines += ["```sh", command.example, "```", "", "| argument | meaning |", "|---|---|"]
        lines += [f"| `{spelt}` | {meaning} |" for spelt, meaning in command.rows if spelt != "--json"]
    return "\n".join(lines) + "\n"


def test_nothing_released_has_gone_or_changed():
    now = surface()
    lost = {name: set(parts) - set(now.get(name, ())) for name, parts in json.loads(SNAPSHOT.read_text()).items()}
    assert not {name: parts for name, parts in lost.items() if parts or name not in now}


def test_nothing_is_offered_by_accident():
    assert surface() == json.loads(SNAPSHOT.read_text()), f"if the additions are meant, run: python {__file__}"


def test_the_command_reference_is_current():
    assert command_reference() == REFERENCE.read_text(), f"run: python {__file__}"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_help_loads_no_heavy_library():
    code = """
import atexit, sys
from influence.cli.app import main
atexit.register(lambda: print(*sys.modules))
main(["--help"])
"""
    loaded = set(python(code).splitlines()[-1].split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "sklearn", "matplotlib", "ortools", "pysat", "statsmodels"}


def test_importing_changes_no_global_state():
    code = """
import logging, os, random, signal, warnings
import matplotlib, numpy, pandas, sklearn.base, scipy.stats
def state():
    plots = {key: dict.__getitem__(matplotlib.rcParams, key) for key in matplotlib.rcParams}
    return (list(logging.root.handlers), logging.root.level, list(warnings.filters), random.getstate(), plots,
            numpy.random.get_state()[1].tolist(), numpy.geterr(), dict(os.environ), signal.getsignal(signal.SIGINT))
before = state()
from influence import *
import influence.cli.app, influence.report.plots, influence.report.export, influence.selective
print([old == new for old, new in zip(before, state())])
"""
    assert python(code).strip() == str([True] * 9)


def test_version_and_completion(cli, monkeypatch):
    assert cli("--version").out.strip() == f"influence {importlib.metadata.version('influence')}"
    for name, value in {
        "_INFLUENCE_COMPLETE": "complete_bash",
        "COMP_WORDS": "influence tu",
        "COMP_CWORD": "1",
    }.items():
        monkeypatch.setenv(name, value)
    assert cli().out.split() == ["tune"]


if __name__ == "__main__":
    entries = (f" {json.dumps(name)}: {json.dumps(parts)}" for name, parts in surface().items())
    SNAPSHOT.write_text("{\n" + ",\n".join(entries) + "\n}\n")
    REFERENCE.write_text(command_reference())
    PAGE.write_text(python_reference())
