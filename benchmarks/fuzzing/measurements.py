"""Tables, and the results that other tools write."""

import io
import shutil
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from fuzzing.target import FIXTURES, TESTS, Target, beside_press, fixtures, is_sampled, texts
from influence import InfluenceError, Space
from influence.calibrate.times import calibrate
from influence.core import Metric
from influence.formats.measurement_readers import read_configurations, read_dataset, read_table
from influence.formats.tables.cells import is_number
from influence.formats.tables.writer import write_table
from influence.measure.journal.reader import JOURNAL, read_journal
from influence.select.reading import SelectorColumns, read_timings
from influence.space import quote_value
from influence.study.earlier import read_earlier
from influence.study.folder.table import write_measurements

_TABLES = [
    "solver,simd,omega,time\ncg,0,0.5,1412.25\ncg,1,1.5,980.5\ngröße,0,1.5,1650.5\ngröße,1,0.5,1103.25\n",
    'Runs of May;;;\r\n\r\n"";simd;n;Zeit (s);\r\n1;TRUE;2;1,5;\r\n2;no;4;NA;\r\n3;yes;8;1.200,25;\r\nTotal;;14;;\r\n',
    "rep\tkind\tenergy\ttime\tstatus\n1\ta b\t3.25\t1:02:03\tok\n2\ta b\t3.5\t12 ms\tok\n1\t'-x\t\t\ttimeout\n",
    "n|began|Elapsed|ok|ExitCode\n2|2024-05-01|1-00:00:10|1|0:0\n4|2024-05-02|00:01:00|0|0:0\n4||1m2s|1|1:0\n",
    "root;fast;1,5\nroot;tight;verify;2.5\nroot;fast;verify;2\n",
    'sep=,\norder,size,time_mean,time_std,notes\n"2,0,1",4 KiB,1.5,0.1,\n"(0, 1, 2)",1 MiB,2.5,0.2,"a\nb"\n',
    "# n  tile  rate[MB/s]\n 1  8  1e3\n 2  8  2.5D+03\n 4 16  nan\n",
    "| n | kind | time |\n|---|:--|--:|\n| 1 | a | 1 200.5 |\n| 2 | b | >60 |\n| 4 | b | crashed |\n",
    "n,kind,run 1,run 2,run 3\n,,s,s,s\n1,a,1.5,1.6,1.4\n2,b,2.5,,2.4\n4,b,5,5.1,5.2\nMean,,3,3,3\n",
]
_OPTUNA_TABLES = [
    "number,value,params_a,params_n,state\n0,1.5,x,1,COMPLETE\n1,,y,2,FAIL\n2,2.5,y,,COMPLETE\n3,,x,3,RUNNING\n",
    'number,values_0,values_1,params_n,system_attrs_constraints,state\n0,1.5,2,1,"[-1.0, 0.0]",COMPLETE\n'
    '1,2.5,1,2,"(np.float64(1.5),)",COMPLETE\n2,3,3,3,,PRUNED\n3,1,4,4,-2,TrialState.COMPLETE\n',
]
_EARLIER = [
    "order,tile,size,time\n"
    + "".join(f'"{o}",{t},{s},{t * s}.5\n' for o in ("i,j", "j,i") for t, s in ((8, 1), (16, 2))),
    "gpu,block,score,status\n" + "".join(f"{g},{b},{b}.25,ok\n" for g in "ab" for b in (8, 16, 32)) + "b,8,,failed\n",
]
_TIMINGS = "algorithm,processes,bytes,time\n" + "".join(
    f"{name},{ranks},{size},{at + ranks}.5\n"
    for at, name in enumerate(("default", "ring"))
    for ranks in (2, 8)
    for size in (1, 4096)
)
_PING_PONG = [
    "source,target,bytes,seconds\n0,1,8,1e-6\n0,1,4096,3e-6\n0,2,8,9e-6\n0,2,4096,4e-5\n1,2,8,9e-6\n1,2,4096,4e-5\n",
    "from;to;size;microseconds\n0;1;1024 B;2,5\n1;0;1048576 B;310\n0;1;65536 B;21\n",
]
_SHEET = "xl/worksheets/sheet1.xml"


def _results(path: Path) -> None:
    try:
        _table(path)
    except InfluenceError:
        if not (suite := read_table(path).suite):
            raise
        for name in list(dict.fromkeys(run.benchmark for run in suite.runs))[:2]:
            _table(path, f"benchmark == {quote_value(name)}")


def _table(path: Path, where: str | tuple[()] = ()) -> None:
    dataset = read_dataset(path, where=where)
    dataset.observed()
    if not is_sampled(path):
        return
    # In a plain table, a 0 or 1 under a name such as `correct` rightly tells how the run ended.
    flags = [one.name for one in dataset.metrics[1:] if dataset.frame[one.name].dropna().isin((0, 1)).all()]
    write_table(path.with_name("again.csv"), dataset.frame.drop(columns=_known_as_metrics(path, flags)))
    try:
        back = read_dataset(path.with_name("again.csv"), space=dataset.space, metric=dataset.metrics[0].name)
    except InfluenceError:
        return  # A name such as `12` is fine in JSON, and is refused as a header.
    same = np.array_equal(back.matrix, dataset.matrix, equal_nan=True)
    same = same and np.array_equal(back.values[:, 0], dataset.values[:, 0], equal_nan=True)
    assert same or {notice.kind for notice in back.notices} - {"failed-runs", "other-metrics"}, "CSV changes the rows"


def _known_as_metrics(path: Path, flags: list[str]) -> list[str]:
    """Those that the file declares, or that hold another number, such as a placeholder. The copy tells neither."""
    if not flags or (table := read_table(path)).metrics:
        return flags
    return [name for name in flags if set(map(float, filter(is_number, table.cells[name].distinct))) - {0, 1}]


def _sheet(folder: Path) -> list[bytes]:
    """A changed archive fails its checksum, so the seed is the XML of a sheet."""
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["Runs of May"], [], ["n", "simd", "kind", "began", "time"]):
        book.active.append(row)
    for n in (1, 2, 4):
        book.active.append([n, n > 1, "ab"[n % 2], datetime(2024, 5, n), timedelta(seconds=n + 0.5)])
    book.active.append([8, True, "b", None, "#DIV/0!"])
    book.create_sheet("Notes").append(["none"])
    book.save(folder / "book.xlsx")
    return [zipfile.ZipFile(folder / "book.xlsx").read(_SHEET)]


def _workbook(path: Path) -> None:
    packed = io.BytesIO()
    with zipfile.ZipFile(path.with_name("book.xlsx")) as book, zipfile.ZipFile(packed, "w") as changed:
        for name in book.namelist():
            changed.writestr(name, path.read_bytes() if name == _SHEET else book.read(name))
    path.with_name("changed.xlsx").write_bytes(packed.getvalue())
    _table(path.with_name("changed.xlsx"))


def _optuna(folder: Path) -> list[bytes]:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        if trial.suggest_int("n", 1, 8) and trial.number == 2:
            raise optuna.TrialPruned
        return trial.suggest_float("w", 0.1, 1, log=True) + bool(trial.suggest_categorical("kind", ["a", None]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(folder / "optuna.log")))
    sampler = optuna.samplers.RandomSampler(0)
    optuna.create_study(storage=storage, study_name="one", sampler=sampler).optimize(objective, 3)
    return [(folder / "optuna.log").read_bytes(), *(text.encode() for text in _OPTUNA_TABLES)]


def _study_runs(folder: Path) -> list[bytes]:
    shutil.copy(TESTS / "release" / "stored" / "0.2.0" / "revised" / "folder" / JOURNAL, folder)
    write_measurements(read_journal(folder), print)
    return [(folder / "measurements.csv").read_bytes()]


def _observed(path: Path) -> None:
    """No round trip: a study has judged its runs, and a plain table may take a time of 0 for a failure."""
    read_dataset(path).observed()


def _configurations(path: Path) -> None:
    read_configurations(path, Space.load(FIXTURES / "press.xml")) if is_sampled(path) else read_table(path)


def _earlier(path: Path) -> None:
    options = {"order": {"permutation": ["i", "j"]}, "tile": [8, 16, 32], "size": {"values": [1, 2], "role": "input"}}
    space = Space.from_dict({"options": options})
    for source in read_earlier([path], space, [Metric("time", "min")]):
        space.encode(result.configuration for result in source)


def _timings(path: Path) -> None:
    read_timings(path, SelectorColumns("algorithm", ("processes", "bytes")), ())


def _ping_pong(path: Path) -> None:
    costs = calibrate(path, launcher=None, tolerance=0.3)[0].costs("bcast", 1e6)
    assert not np.isnan(list(costs.values())).any(), "a cost is not a number"


TARGETS = {
    "csv": Target("any table as text, with its units and roles", texts(*_TABLES), _table),
    "excel": Target("a sheet's XML", _sheet, _workbook),
    "study-runs": Target("`measurements.csv` beside its journal", _study_runs, _observed),
    "kernel-tuner": Target("its cache", fixtures("cache*.json"), _table),
    "t4": Target("results", fixtures("*-t4.json"), _table),
    "google-benchmark": Target("JSON, CSV and the names of runs", fixtures("gbench*"), _results),
    "jmh": Target("JSON and CSV", fixtures("jmh*"), _results),
    "pytest-benchmark": Target("JSON", fixtures("pytest-benchmark*"), _results),
    "gptune": Target("its history", fixtures("gptune*"), _table),
    "ytopt": Target("JSON and CSV", fixtures("ytopt*"), _table),
    "optuna": Target("its journal and its table", _optuna, _table),
    "hyperfine": Target("JSON and CSV of versions 1 and 2", fixtures("hyperfine*"), _table),
    "extra-p": Target("text, JSON and JSON Lines", fixtures("extrap*"), _table),
    "splconqueror-results": Target("its XML", fixtures("press-runs.xml"), _table),
    "splconqueror-lists": Target("configurations", beside_press(fixtures("press-list.txt")), _configurations),
    "earlier-runs": Target("a source of `--from`", texts(*_EARLIER), _earlier),
    "timings": Target("the table of `select`", texts(_TIMINGS), _timings),
    "ping-pong": Target("the table of `calibrate`", texts(*_PING_PONG), _ping_pong),
}
