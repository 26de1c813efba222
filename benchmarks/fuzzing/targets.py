"""For each parser: good files to start from, and what is done with a changed one. A failed `assert` is a misread."""

import itertools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from common import influence

from fuzzing import stored, typed
from influence import InfluenceError, InfluenceRegressor, Space, load_model
from influence.formats.measurement_readers import read_dataset, read_table
from influence.formats.space_readers import read_space
from influence.formats.study_file import read_study, study_text
from influence.formats.tables.writer import write_table
from influence.measure.journal.reader import JOURNAL, read_journal
from influence.space import quote_value
from influence.splconqueror.formats.formula_reader import read_formula
from influence.splconqueror.formats.formula_writer import formula_text
from influence.splconqueror.formats.layout import OptionLayout
from influence.splconqueror.formats.model_writer import splconqueror_text
from influence.splconqueror.script.interpreter import run_script

FIXTURES = Path(__file__).resolve().parents[2] / "tests" / "formats" / "fixtures"
_MODELS = ("press.xml", "bike*", "*.cnf", "kernel-t1.json", "solver-space.*")
_TABLES = ("runs.csv", "press-runs.xml", "cache.json", "results-t4.json", "hyperfine*", "extrap.*")
_PARAMETER_FILES = ("*.pcs", "irace.txt", "hypermapper.json")
_TOOL_RESULTS = ("gbench.*", "jmh.*", "pytest-benchmark.json", "gptune.json", "ytopt.*")
SCRIPT_LINES = 200
_OPTIONS = {
    "a": [False, True],
    "kind": ["cg", "mg"],
    "n": [0, 1, 4],
    "w": {"values": [-0.5, 2], "when": "kind == 'mg'"},
}
_EXPRESSIONS = [
    "a implies n % 2 == 0 and kind in ['cg']",
    "not (1 <= n * w < 8) or active(w) && `a`",
    "max(n, 2) ** 2 // 3 - log2(1 + abs(w)) != (1 if a else floor(n / 3))",
]
_STUDY = """version = 1
name = "demo"
[options]
simd = { values = [false, true], flag = "--simd" }
smoother = ["jacobi", "sor"]
pre = { min = 0, max = 6, default = 3 }
tile = { min = 8, max = 64, factor = 2 }
omega = { min = 0.5, max = 1.9, step = 0.1, when = "smoother == 'sor'" }
rate = { min = 0.1, max = 1.0, log = true }
size = { values = [128, 256], role = "input" }
[constraints]
fits = "not simd or tile % 16 == 0"
[run]
command = "solve {simd} --smoother {smoother} --omega {omega:.2f} {pre} {tile} {rate} {size}"
env = { THREADS = "{pre}" }
timeout = 60
repeats = 2
[metrics]
time = { pattern = 'time: (\\S+)', goal = "min", unit = "s" }
cost = { expression = "time * size" }
[tune]
budget = 60
bounds = ["cost < 100"]
"""
_REPLAY = 'space = "press.xml"\n[run]\ntable = "press.csv"\n[metrics]\ntime = {}\n'
_SAVED_TABLES = [
    'Runs of May;;;\r\n\r\n"";simd;n;Zeit (s);\r\n1;TRUE;2;1,5;\r\n2;no;4;NA;\r\n3;yes;8;1.200,25;\r\nTotal;;14;;\r\n',
    "rep\tkind\tenergy\ttime\tstatus\n1\ta b\t3.25\t1:02:03\tok\n2\ta b\t3.5\t12 ms\tok\n1\t'-x\t\t\ttimeout\n",
    "number,value,params_a,params_n,state\n0,1.5,x,1,COMPLETE\n1,,y,2,FAIL\n2,2.5,y,,COMPLETE\n3,,x,3,RUNNING\n",
    "command,mean,stddev,median,user,system,min,max,parameter_n\nf 1,2,0,2,1,1,2,2,1\nf 2,3,0,3,2,1,3,3,2\n",
    "n|began|Elapsed|ok|ExitCode\n2|2024-05-01|1-00:00:10|1|0:0\n4|2024-05-02|00:01:00|0|0:0\n4||1m2s|1|1:0\n",
    "root;fast;1,5\nroot;tight;verify;2.5\nroot;fast;verify;2\n",
]
_SCRIPTS = [
    "log out.log\nvm press.xml\nall press.csv\nnfp time\nbinary twise t:2\nnumeric factorial n:2\n"
    "printconfigs a.txt run in\nlearn-splconqueror\nanalyze-learning\npredict-all-configs-splconqueror p.csv",
    "mlsettings abortError:1 numberOfRounds:3 learn-logFunction:true blacklisted:jobs lossFunction:ABSOLUTE\n"
    "vm press.xml\nhybrid distribution-aware numConfigs:4 seed:1 [jobs,verify]\noptionorder jobs\nprintconfigs a.csv",
    "vm press.xml\nall press.csv\ntruemodel terms.txt t.csv\nevaluate-model terms.txt\nmeasurementstocsv m.csv\n"
    "binary random numConfigs:asTW2 validation\nnumeric hypersampling precision:50\nclean-global",
]
_FORMULAS = [
    "12.5 * root + -3 * verify + 0.4 * tight * jobs * jobs + 2 * log10(jobs)",
    "7 * 1 / jobs + 1.5E-05 * ( 8 - jobs ) * Enabledlevel + 2 * log10( level * jobs ) + 3 / ( 1 + level )",
]


@dataclass(frozen=True)
class Target:
    """`seeds` may put files into the folder, and `check` gets the path of a changed seed in it."""

    seeds: Callable[[Path], list[bytes]]
    check: Callable[[Path], None]
    file: str = "input"


def _fixtures(patterns: tuple[str, ...]) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(FIXTURES.glob(pattern))]


def _press(folder: Path) -> pd.DataFrame:
    space = Space.load(shutil.copy(FIXTURES / "press.xml", folder))
    frame = space.frame(space.listing(100)[::3]).astype(int)
    frame["time"] = 50 + 20 * frame.verify + 3 * frame.level - 2 * frame.jobs + np.arange(len(frame)) % 3 / 10
    frame.to_csv(folder / "press.csv", index=False)
    (folder / "terms.txt").write_text("2 * root\n3 * jobs * verify\n")
    return frame


def _beside_press(texts: list[str]) -> Callable[[Path], list[bytes]]:
    def seeds(folder: Path) -> list[bytes]:
        _press(folder)
        return [text.encode() for text in texts]

    return seeds


def _again(read: Callable[[], object]) -> object:
    """What we wrote ourselves must never be refused."""
    try:
        return read()
    except InfluenceError as error:
        raise AssertionError(f"our own output is refused: {error}") from None


def _expression(path: Path) -> None:
    """The solver and the evaluator must agree on which configurations are valid."""
    text = path.read_text(errors="replace")
    space = Space.from_dict({"options": _OPTIONS, "constraints": {"rule": text}})
    rows = np.unique(np.array(list(itertools.product([0, 1], [0, 1], [0, 1, 4], [-0.5, 2]))), axis=0)
    rows = space.settle(rows)[:: 1 + len(text) // 2000]  # the cap on time is meant for one use, not for 24
    for configuration, valid in zip(space.decode(rows), space.valid(rows), strict=True):
        assert (space.complete(configuration) is not None) == valid, "the solver and the evaluator disagree"


def _study(path: Path) -> None:
    _through_a_study_file(read_study(path).space, path.with_name("again.toml"))


def _through_a_study_file(space: Space, path: Path) -> None:
    path.write_text(study_text(space))
    if space.rows is None and space.complete({}) is not None:
        assert _again(lambda: read_study(path).space.to_dict()) == space.to_dict(), "a study file changes the space"


def _model(path: Path) -> None:
    space = read_space(path)[0]
    _through_a_study_file(space, path.with_name("again.toml"))
    if space.rows is None and len(space.options) < 20 and (rows := space.listing(300)) is not None:
        path.with_name("again.xml").write_text(splconqueror_text(space)[0])
        back = _again(lambda: read_space(path.with_name("again.xml"))[0].listing(300))
        assert isinstance(back, np.ndarray) and len(back) == len(rows), "SPL Conqueror's XML changes the count"


def _each_benchmark(path: Path) -> None:
    suite = read_table(path).suite
    for name in list(dict.fromkeys(run.benchmark for run in suite.runs))[:3] if suite else [None]:
        _table(path, () if name is None else f"benchmark == {quote_value(name)}")


def _table(path: Path, where: str | tuple[()] = ()) -> None:
    dataset = read_dataset(path, where=where)
    dataset.observed()
    write_table(path.with_name("again.csv"), dataset.frame)
    try:
        back = read_dataset(path.with_name("again.csv"), space=dataset.space, metric=dataset.metrics[0].name)
    except InfluenceError:
        return  # A name such as `12` is fine in JSON, and is refused as a header.
    same = np.array_equal(back.matrix, dataset.matrix, equal_nan=True)
    same = same and np.array_equal(back.values[:, 0], dataset.values[:, 0], equal_nan=True)
    assert same or {notice.kind for notice in back.notices} - {"failed-runs", "other-metrics"}, "CSV changes the rows"


def _saved_models(folder: Path) -> list[bytes]:
    frame, seeds = _press(folder), []
    for learner, columns in (("stepwise", 7), ("blend", 7), ("tensor", 2)):
        model = InfluenceRegressor(learner, max_terms=4).fit(frame.iloc[:, 7 - columns : 7], frame["time"])
        model.save(folder / "seed.json")
        seeds.append((folder / "seed.json").read_bytes())
    return [*seeds, (stored.STORED / "hybrid.json").read_bytes()]


def _saved_model(path: Path) -> None:
    model = load_model(path)
    rows = model.space_.settle(np.tile(model.space_.defaults, (2, 1)))
    rows[1, [option.kind == "numeric" for option in model.space_.options]] += 10_000  # beyond the measured range
    str(model), model.interval_codes(rows)
    model.save(path.with_name("again.json"))
    again = _again(lambda: load_model(path.with_name("again.json")).predict_codes(rows))
    assert np.allclose(again, model.predict_codes(rows), equal_nan=True), "saving changes the predictions"  # type: ignore[arg-type]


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


def _formula(path: Path) -> None:
    space = Space.load(path.with_name("press.xml"))
    layout, rows = OptionLayout(space), space.listing(100)
    formula = read_formula(path.read_text(errors="replace"), layout)
    wanted, text = formula.predict(rows), formula_text(formula, layout)
    if text is not None and np.abs(formula.weights).max() < 1e100:
        again = _again(lambda: read_formula(text, layout).predict(rows))
        allowed = max(1e-6 * np.abs(wanted).max(), 1e-300)  # floats near 0 have few digits
        assert np.allclose(again, wanted, atol=allowed), "writing changes the formula"  # type: ignore[arg-type]


def _journals(folder: Path) -> list[bytes]:
    _press(folder)[:4].to_csv(folder / "plan.csv", index=False)
    (folder / "study.toml").write_text(_REPLAY)
    influence("measure", folder / "study.toml", folder / "plan.csv", "--out", folder / "seed")
    return [(folder / "seed" / JOURNAL).read_bytes()]


def _journal(path: Path) -> None:
    journal = read_journal(path.parent)
    assert sum(len(result.runs) for result in journal.results) == len(journal.measurements), "a run is lost"
    list(journal.notices), journal.command_line(journal.space.decode(journal.space.defaults[None])[0])
    read_dataset(path.parent).observed()


TARGETS = {
    "expressions": Target(lambda _: [text.encode() for text in _EXPRESSIONS], _expression),
    "study-files": Target(_beside_press([_STUDY, _STUDY, _REPLAY]), _study, "study.toml"),
    "tables": Target(lambda _: [*_fixtures(_TABLES), *(text.encode() for text in _SAVED_TABLES * 2)], _table),
    "space-models": Target(lambda _: _fixtures(_MODELS), _model),
    "tool-results": Target(lambda _: _fixtures(_TOOL_RESULTS), _each_benchmark),
    "parameter-files": Target(lambda _: _fixtures(_PARAMETER_FILES), _model),
    "saved-models": Target(_saved_models, _saved_model),
    "scripts": Target(_beside_press(_SCRIPTS), _script),
    "formulas": Target(_beside_press(_FORMULAS), _formula),
    "journals": Target(_journals, _journal, JOURNAL),
    "selectors-profiles-records": Target(stored.seeds, stored.check),
    "commands-terms": Target(typed.seeds, typed.check),
}
