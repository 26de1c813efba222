"""What users type: expressions, durations, orderings, commands, templates, terms, formulas and scripts."""

import itertools
import math
import shutil
from functools import cache
from pathlib import Path

import numpy as np

from fuzzing.target import FIXTURES, Target, again, beside_press, text_of, texts
from influence import Space
from influence.core import duration_text, read_duration
from influence.formats.measurement_readers import read_table
from influence.formats.tables.filters import matching_rows
from influence.formats.tables.table import Table
from influence.measure.settings.command import CommandLine
from influence.measure.settings.placeholders import BUILD_DIR, PYTHON, RUN_DIR, Placeholders, Values
from influence.measure.settings.resources import seconds_in
from influence.model.fitting import split_terms
from influence.model.hybrid.terms import read_terms, term_values
from influence.report.privacy.commands import hide_in_line
from influence.splconqueror.formats.formula_reader import read_formula
from influence.splconqueror.formats.formula_writer import formula_text
from influence.splconqueror.formats.layout import OptionLayout
from influence.splconqueror.script.interpreter import run_script

SCRIPT_LINES = 200

_SMALL = {
    "a": [False, True],
    "kind": ["cg", "mg"],
    "n": [0, 1, 4],
    "w": {"values": [-0.5, 2], "when": "kind == 'mg'"},
    "order": {"permutation": ["i", "j", "k"]},
}
_EXPRESSIONS = [
    "a implies n % 2 == 0 and kind in ['cg']",
    "not (1 <= n * w < 8) or active(w) && `a`",
    "max(n, 2) ** 2 // 3 - log2(1 + abs(w)) != (1 if a else floor(n / 3))",
    "before(order, 'i', 'k') => position(order, 'j') < n || order[2] not in ['i', 'k'] or !(order == 'k,i,j')",
]
_CONDITIONS = ["solver=cg", "solver == 'größe' and omega > 1", "threads=4", "time < 1e3 or `simd` in [0]"]
# One that starts with S is for Slurm.
_DURATIONS = [
    "90m",
    "1h 30min",
    "1-12:00:00",
    "02:00:00",
    "2 days 4.5 hours 250ms",
    ".5",
    "S10:30",
    "S3-4:5",
    "S1-02:03:04",
]
# The items, then a value.
_ORDERINGS = ["i,j,k\nk,i,j", "0,1,2,3\n(2, 0, 3, 1)", "a b,c,d,e,f,g,h\n['h', 'a b', 'c', 'g', 'e', 'f', 'd']"]
_AWKWARD = "a b'\"; $(c) `d`"
_OPTIONS = {
    "simd": {"values": [False, True], "flag": "--simd"},
    "kind": [_AWKWARD, "mg"],
    "p": {"values": [1, 4], "flag": "-n {}"},
    "w": {"values": [0.5, 2], "when": "kind == 'mg'"},
    "size": [0, 4096],
    "order": {"permutation": ["i", "j"]},
    "gcc": {"flags": ["-ftracer"]},
}
# A line that starts with S is for the shell.
_COMMANDS = [
    "solve {simd} {p} --kind={kind} '{w:.2f} x' \"{size:04d}\" {{p}} -o {run_dir}/out \\\n {python}",
    "S./solve {simd} {kind} \"$(echo {kind} '{kind}')\" `echo {p}` ${HOME} | awk '{print $1}' > {build_dir}/{w:g}",
    "cc {gcc} {gcc.tracer} -DORDER={order} -DFIRST={order[0]} '{order[-1]}'",
    'Scc {gcc} "{order[1]}" $(( {size} + 1 )) <<EOF # {kind}\n{kind}\nEOF',
]
_TEMPLATES = [
    '{ "kind": "{kind}", "n": {{ size }}, "w": {w:+.1e} }\nint f() {return {simd:d};} ${HOME}',
    "for ({order[0]} = 0;;) {{order}} {gcc} {run_dir}\r\n",
]
_SHELL_LINES = [
    "A=1 env -u B C='x y' mpirun -x D=2 -genv E 3 ./solve --api-key=4 --token 5 ftp://me:6@example.invalid # F=7",
    'export A="$(B=1 cat `C=2 ls`)"; sh -c \'D=3 ./a\' && srun --export=ALL,E=4,F=5 ./b \\\n | (eval "G=6 ./c")',
]
_TERMS = [
    "size ** 3 / p, size * log2(p), max(w, 1) * (kind == 'mg'), simd * sqrt(size)",
    "2 * bcast_binomial(p, 8 * (size + 1)), allreduce_ring(p, size), ceil(size / p) if active(w) else 1",
    "size * (order == 'i,j'), p * (`gcc.tracer` == 'on')",
]
_FORMULAS = [
    "12.5 * root + -3 * verify + 0.4 * tight * jobs * jobs + 2 * log10(jobs)",
    "7 * 1 / jobs + 1.5E-05 * ( 8 - jobs ) * Enabledlevel + 2 * log10( level * jobs ) + 3 / ( 1 + level )",
]
# None of them learns: a fit would take the time of hundreds of inputs.
_SCRIPTS = [
    "log out.log\nvm press.xml\nall press.csv\nnfp time\nbinary twise t:2\nnumeric factorial n:2\n"
    "printconfigs a.txt run in\nclean-sampling # a comment\nselect-all-measurements true",
    "mlsettings abortError:1 numberOfRounds:3 learn-logFunction:true blacklisted:jobs lossFunction:ABSOLUTE\n"
    "vm press.xml\nhybrid distribution-aware numConfigs:4 seed:1 [jobs,verify]\noptionorder jobs\nprintconfigs a.csv",
    "vm press.xml\nall press.csv\ntruemodel terms.txt t.csv\nevaluate-model terms.txt\nmeasurementstocsv m.csv\n"
    "binary random numConfigs:asTW2 validation\nnumeric hypersampling precision:50\nclean-global",
]


@cache
def _settings() -> tuple[Space, np.ndarray, list[Values]]:
    space = Space.from_dict({"options": _OPTIONS})
    rows, paths = space.listing(500), dict.fromkeys((BUILD_DIR, RUN_DIR, PYTHON), "/a folder")
    return space, rows, [Values(configuration, paths) for configuration in space.decode(rows[::29])]


@cache
def _runs() -> Table:
    return read_table(FIXTURES / "runs.csv")


@cache
def _press() -> tuple[OptionLayout, np.ndarray]:
    space = Space.load(FIXTURES / "press.xml")
    return OptionLayout(space), space.listing(100)


def _expression(path: Path) -> None:
    """The solver and the evaluator must agree on which configurations are valid."""
    text = text_of(path)
    space = Space.from_dict({"options": _SMALL, "constraints": {"rule": text}})
    rows = np.array(list(itertools.product([0, 1], [0, 1], [0, 1, 4], [-0.5, 2], range(6))))
    rows = space.settle(rows)[len(text) % 11 :: 11 * (1 + len(text) // 2000)]  # the cap on time is meant for one use
    for configuration, valid in zip(space.decode(rows), space.valid(rows), strict=True):
        assert (space.complete(configuration) is not None) == valid, "the solver and the evaluator disagree"


def _condition(path: Path) -> None:
    assert matching_rows(_runs(), [text_of(path)], ["time"]).any(), "no row is left, and nothing says so"


def _duration(path: Path) -> None:
    text = text_of(path)
    if text.startswith("S"):
        assert seconds_in(text[1:]) % 60 == 0, "Slurm counts whole minutes"
        return
    seconds = read_duration(text)
    assert 0 < seconds < math.inf, "this is no length of time"
    if seconds > 1e-6:
        back = again(lambda: read_duration(duration_text(seconds).replace(",", "")))
        assert math.isclose(back, seconds, rel_tol=0.05), "printing changes the duration"


def _ordering(path: Path) -> None:
    items, _, cell = text_of(path).partition("\n")
    option = Space.from_dict({"options": {"order": {"permutation": items.split(",")}}})["order"]
    value = option.accept(cell)
    assert option.value(option.code(value)) == value == option.accept(value), "its code changes the ordering"


def _command(path: Path) -> None:
    text, (space, _, settings) = text_of(path), _settings()
    command = CommandLine.read(text.removeprefix("S"), text.startswith("S"), Placeholders(space.options))
    for values in settings:
        words = command.argv(values)
        assert not any("\0" in word for word in (*words, command.line(values))), "an argument holds a NUL"
        if not command.shell and "kind" in command.whole.options:
            assert any(values.configuration["kind"] in word for word in words), "a value is torn apart"


def _template(path: Path) -> None:
    text, (space, _, settings) = text_of(path), _settings()
    template = Placeholders(space.options).file(text)
    assert all(template.render(values) == text or template.slots for values in settings), "plain text is changed"


def _shell_line(path: Path) -> None:
    hide_in_line(text_of(path), lambda *_: "(hidden)")


def _terms(path: Path) -> None:
    space, rows, _ = _settings()
    values = term_values(read_terms(split_terms(text_of(path)), space), space, rows)
    assert (np.isfinite(values) & (values >= 0)).all(), "a term is no cost"


def _formula(path: Path) -> None:
    layout, rows = _press()
    formula = read_formula(text_of(path), layout)
    wanted, text = formula.predict(rows), formula_text(formula, layout)
    if text is not None and np.abs(formula.weights).max() < 1e100:
        allowed = max(1e-6 * np.abs(wanted).max(), 1e-300)  # floats near 0 have few digits
        back = again(lambda: read_formula(text, layout).predict(rows))
        assert np.allclose(back, wanted, atol=allowed), "writing changes the formula"


def _script(path: Path) -> None:
    """A script writes the files that it names, so without slashes and in a folder of its own."""
    room = path.with_name("room")
    shutil.rmtree(room, ignore_errors=True)
    room.mkdir()
    for name in ("press.xml", "press.csv", "terms.txt"):
        shutil.copy(path.with_name(name), room)
    lines = path.read_bytes().replace(b"/", b"_").replace(b"\\", b"_").splitlines(keepends=True)
    (room / "script.a").write_bytes(b"".join(lines[:SCRIPT_LINES]))
    run_script(room / "script.a")


TARGETS = {
    "expression": Target("a constraint", texts(*_EXPRESSIONS), _expression),
    "where": Target("`--where` and `FILE::CONDITION`", texts(*_CONDITIONS), _condition),
    "duration": Target("`--time`, and Slurm's time limit", texts(*_DURATIONS), _duration),
    "permutation": Target("items and an ordering", texts(*_ORDERINGS), _ordering),
    "command": Target("a command with placeholders", texts(*_COMMANDS), _command),
    "template": Target("a file with placeholders", texts(*_TEMPLATES), _template),
    "shell-line": Target("a line whose secrets a report hides", texts(*_SHELL_LINES), _shell_line),
    "terms": Target("`--terms`", texts(*_TERMS), _terms),
    "splconqueror-formula": Target("a formula", texts(*_FORMULAS), _formula),
    "splconqueror-script": Target("a script", beside_press(texts(*_SCRIPTS)), _script),
}
