"""Google Benchmark, JMH, pytest-benchmark, GPTune and ytopt.

Google Benchmark 1.9.5 wrote `gbench.*`, and pytest-benchmark 5.3.1 its fixture. The others follow their tools' source.
"""

import csv
import json
import re
import shlex

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, Space
from influence.formats import read_dataset, read_space
from influence.formats.measurements.google_benchmark import split_name


def rows(dataset):
    """Each run's options and its first metric, which is None if it failed."""
    name = dataset.metrics[0].name
    return [(*run.configuration.values(), run.metrics.get(name)) for run in dataset.measurements]


def said(dataset):
    return " ".join(map(str, dataset.notices))


def gbench(*entries):
    items = [{"name": name, "real_time": time, "cpu_time": time, "time_unit": "ns"} for name, time in entries]
    return json.dumps({"context": {}, "benchmarks": items})


@pytest.mark.parametrize(
    ("file", "times"),
    [("gbench.json", [3526.198592, 519.767692, 549.11216]), ("gbench.csv", [550.915, 550.965, 588.182])],
)
def test_google_benchmark(fixtures, file, times):
    fill = read_dataset(fixtures / file, where="benchmark=BM_Fill")
    assert fill.space.names == ("template0", "size", "threads")
    # The last is in microseconds, and five aggregates lie between them.
    first, second, last = map(pytest.approx, times)
    failed = ("float", 16, 1, None)
    assert rows(fill) == [
        ("float", 1024, 1, first),
        ("float", 1024, 1, second),
        failed,
        failed,
        ("double", 1024, 2, last),
    ]
    assert [(metric.label, metric.goal) for metric in fill.metrics][::2] == [
        ("real_time (ns)", "min"),
        ("bytes_per_second (B/s)", "max"),
    ]
    sort = read_dataset(fixtures / file, where="benchmark=BM_Sort")
    assert ([row[:2] for row in rows(sort)], sort.metrics[0].unit) == (
        [(8, "stable"), (64, "stable"), (8, "quick")],
        "us",
    )
    push = read_dataset(fixtures / file, where="benchmark=Queue/Push")
    assert len(rows(push)) == 1 and "skipped: Queue/Push/2" in said(push)


WORDS = st.text("abcxyz_", min_size=1, max_size=4)


@given(
    st.lists(st.sampled_from(["int", "16", "std::pair<int, char>", "A<B<1>>"]), max_size=2),
    st.lists(st.sampled_from(["quick", "std::sort", "v1.2"]), max_size=1),
    st.lists(st.tuples(st.none() | WORDS, st.integers(-9, 10**12)), max_size=3, unique_by=lambda pair: pair[0]),
    st.lists(st.sampled_from(["min_time:0.100", "iterations:5", "repeats:3", "real_time"]), unique=True),
)
def test_a_name_gives_back_what_it_was_made_of(types, cases, arguments, harness):
    parts = [f"{name}:{value}" if name else str(value) for name, value in arguments]
    name = "/".join(["BM_f" + (f"<{', '.join(types)}>" if types else ""), *cases, *parts, *harness, "threads:2"])
    expected = {f"template{at}": text for at, text in enumerate(types)} | dict.fromkeys(["case"] * len(cases), *cases)
    expected |= {key or f"arg{at}": str(value) for at, (key, value) in enumerate(arguments)}
    assert split_name(name) == ("BM_f", expected | {"threads": "2", "clock": "real_time"})


def test_aggregates_stand_in_only_where_there_are_no_runs(write):
    only = [
        (f"BM_f/{n}_{kind}", n * time) for n in (1, 2) for kind, time in (("mean", 9), ("median", 5), ("stddev", 1))
    ]
    dataset = read_dataset(write(gbench(*only)))
    assert rows(dataset) == [(1, 5), (2, 10)] and "each median counts as one run" in said(dataset)
    assert rows(read_dataset(write(gbench(("BM_mean/1", 3), ("BM_mean/2", 4))))) == [(1, 3), (2, 4)]


def test_a_crash_loses_only_the_entry_that_was_being_written(fixtures, write):
    text = (fixtures / "gbench.json").read_text()
    dataset = read_dataset(write(text[: text.index("BM_Sort/stable/64")]), where="benchmark=BM_Sort")
    assert len(rows(dataset)) == 1 and "ends early" in said(dataset)
    with pytest.raises(InfluenceError, match="not valid JSON"):
        read_dataset(write(text.replace('"iterations": 100,', '"iterations": 100')))


def test_a_workbook_made_from_a_tool_s_table_reads_the_same(fixtures, tmp_path):
    pd.read_csv(fixtures / "jmh.csv").to_excel(tmp_path / "jmh.xlsx", index=False)
    saved, clean = (
        read_dataset(p, where="benchmark=demo.Sum.fill") for p in (tmp_path / "jmh.xlsx", fixtures / "jmh.csv")
    )
    assert (rows(saved), saved.metrics) == (rows(clean), clean.metrics)


@pytest.mark.parametrize(("file", "scores"), [("jmh.json", [20, 21, 1.5, 2.5]), ("jmh.csv", [20.5, 2])])
def test_jmh(fixtures, file, scores):
    fast = read_dataset(fixtures / file, where="benchmark=demo.Sum.run:thrpt")
    assert (fast.space.names, [row[-1] for row in rows(fast)]) == (("n", "text"), scores)
    assert [(m.label, m.goal) for m in fast.metrics] == [("Score (ops/us)", "max"), ("gc.alloc.rate (MB/sec)", "min")]
    assert set(fast.values[:, 1]) == {7.25, 0.75}
    slow = read_dataset(fixtures / file, where="benchmark=demo.Sum.run:avgt")
    assert (slow.objective().goal, slow.space["Threads"].values) == ("min", (1, 4))
    both = read_dataset(fixtures / file, where="benchmark != 'demo.Sum.run:thrpt'")
    assert (both.metrics[0].unit, rows(both)[-1][-1]) == ("us/op", pytest.approx(0.08))
    with pytest.raises(InfluenceError, match=r"in ops/us, and demo\.Sum\.run:avgt in us/op"):
        read_dataset(fixtures / file, where="benchmark != 'demo.Sum.fill'")


def test_jmh_in_a_locale_with_decimal_commas_and_with_too_few_digits(fixtures, write):
    table = list(csv.reader((fixtures / "jmh.csv").read_text().splitlines()))[:5]
    text = "".join(";".join(re.sub(r"(?<=\d)\.(?=\d)", ",", cell) for cell in row) + "\r\n" for row in table)
    assert rows(read_dataset(write(text))) == [(100, "a, b", 20.5), (1000, "a, b", 2)]
    assert rows(read_dataset(write(text.replace("a, b", "0.75")))) == [(100, 0.75, 20.5), (1000, 0.75, 2)]
    assert "six decimals" in said(read_dataset(write(text.replace("20,500000", "0,000002"))))


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("load", ["0.75", "1"])
def test_jmh_with_decimal_commas_does_not_guess_what_a_point_means(write, separator, load):
    lines = ["Benchmark;Mode;Score;Unit;Param: n;Param: load", f'a;avgt;"2,500000";ns/op;100;{load}']
    text = "\n".join([*lines, f'a;avgt;"9,250000";ns/op;1.000;{load}']).replace(";", separator)
    with pytest.raises(InfluenceError, match=r"line 3: 1\.000 in column 'Param: n' could mean 1\.000 or 1000\. Save"):
        read_dataset(write(text))
    assert rows(read_dataset(write(text.replace("1.000", "1000"))))[1] == (1000, float(load), 9.25)


def test_pytest_benchmark(fixtures):
    path = fixtures / "pytest-benchmark.json"
    means = [entry["stats"]["mean"] for entry in json.loads(path.read_text())["benchmarks"]]
    sort = read_dataset(path, where="benchmark=test_sort")
    assert [row[:2] for row in rows(sort)] == [("sorted", 10), ("sorted", 100), ("same", 10), ("same", 100)]
    assert [row[2] for row in rows(sort)] == means[:4]
    assert [metric.label for metric in sort.metrics] == ["mean (s)", "median (s)", "min (s)", "bytes"]
    assert rows(read_dataset(path, where="benchmark=test_sum")) == [("None", means[4]), ("1", means[5])]


@pytest.mark.parametrize(
    ("params", "test_id", "expected"),
    [
        ({"n": -1, "f": "UNSERIALIZABLE[<function <lambda> at 0x1>]"}, "my-way--1", (-1, "my-way")),
        ({"f": "UNSERIALIZABLE[<class 'set'>]", "data": list(range(50))}, "data3-set", ("set", "data3")),
        ({"f": "UNSERIALIZABLE[<function qsort at 0x1>]", "n": 5}, "small", ("qsort", 5)),
    ],
)
def test_pytest_s_objects_get_their_own_names_in_any_order_of_keys(write, params, test_id, expected):
    entry = {"name": f"test_f[{test_id}]", "params": params, "stats": {"mean": 1.5}}
    assert rows(read_dataset(write(json.dumps({"machine_info": {}, "benchmarks": [entry]})))) == [(*expected, 1.5)]


def test_tests_of_one_name_in_two_files_stay_apart(write):
    entries = [
        {"name": "test_f[a::b]", "fullname": f"{file}::test_f[a::b]", "params": {"value": "a::b"}, "stats": {"mean": t}}
        for file, t in (("x/a.py", 1.5), ("b.py", 2.5))
    ]
    path = write(json.dumps({"machine_info": {}, "benchmarks": entries}))
    assert rows(read_dataset(f"{path}::benchmark=x/a.py::test_f")) == [("a::b", 1.5)]


def test_gptune(fixtures, write):
    dataset = read_dataset(fixtures / "gptune.json")
    assert (dataset.space.names, dataset.space.inputs) == (("machine", "m", "mb", "layout"), ("machine", "m"))
    assert [row[2::2] for row in rows(dataset)] == [(2, 4), (2, 5), (4, 9.25), (8, None)]
    assert dataset.objective().goal == "min" and "1 of the evaluations" in said(dataset)
    assert read_space(fixtures / "gptune.json")[0].count() == 3
    bare = json.loads((fixtures / "gptune.json").read_text())["func_eval"]
    assert rows(read_dataset(write(json.dumps(bare)))) == rows(dataset)
    unstarted = {"tuning_parameter": 1, "evaluation_result": {"time": None}}
    assert rows(read_dataset(write(json.dumps([*bare, unstarted])))) == rows(dataset)


def test_ytopt(fixtures, write):
    dataset = read_dataset(fixtures / "ytopt.csv")
    assert [row[1:] for row in rows(dataset)] == [
        (16, None, 0.0736),
        (32, 4, 0.0561),
        (64, None, None),
        (16, 8, 0.0847),
    ]
    assert rows(read_dataset(fixtures / "ytopt.json")) == [(16, "a", 0.5), (32, "a", None), (32, "b", 0.25)]
    assert rows(read_dataset(write("RUNTIME,elapsed_sec,p0,Notes\n2.5,3.1,8,\n1.5,2.2,16,again\n"))) == [
        (8, 2.5),
        (16, 1.5),
    ]


SEVERAL = gbench(*((f"BM_{name}<int>/n:{n}", cost * n + 5) for name, cost in (("a", 2), ("b", 7)) for n in range(1, 7)))
STUDY = "[options]\nn = [1, 2, 3, 4, 5, 6, 7]\n"


@pytest.mark.parametrize(
    "command",
    [
        "fit {}",
        "space {}",
        "convert {} -o all.csv",
        "evaluate {} --strategy random -n 4",
        "sample study.toml --strategy active -n 7 --measured {}",
        "tune study.toml --from {}",
    ],
)
def test_every_command_asks_which_benchmark_and_its_advice_works(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("influence.report.write_reports", lambda *_: None)
    (tmp_path / "out.json").write_text(SEVERAL)
    (tmp_path / "study.toml").write_text(STUDY)
    refused = cli(*command.format("out.json").split())
    assert refused.code == 2 and "2 benchmarks: BM_a, BM_b" in refused.err
    (advised,) = shlex.split(re.search(r"as\s+(\S+),", refused.err)[1])
    assert cli(*command.format(advised).split()).code == 0


def test_a_study_replays_one_benchmark(write):
    write(SEVERAL, "suite.json")
    with pytest.raises(InfluenceError, match=r"suite\.json::benchmark=BM_a"):
        Space.load(write('[run]\ntable = "suite.json"\n', "replay.toml"))
    assert Space.load(write('[run]\ntable = "suite.json::benchmark=BM_b"\n', "replay.toml")).count() == 6


def test_benchmarks_are_compared_where_the_user_names_their_column(write):
    dataset = read_dataset(write(SEVERAL), options=["benchmark", "n"])
    assert (dataset.space.inputs, rows(dataset)[::6]) == ((), [("BM_a", 1, 7), ("BM_b", 1, 12)])


def test_several_benchmarks_are_not_overwritten(cli, write, fixtures):
    path = write(SEVERAL, "kept.json")
    assert "overwrite" in cli("fit", fixtures / "runs.csv", "-o", path).err
    assert path.read_text() == SEVERAL


def test_a_condition_goes_with_any_file_unless_the_file_has_that_name(write):
    path = write("n,m,time\n1,a,2.5\n2,a,3.5\n1,b,4.5\n", "plain.csv")
    assert rows(read_dataset(f"{path}::m=a", where="n > 1")) == [(2, "a", 3.5)]
    assert rows(read_dataset(write("n,time\n7,1.5\n8,2.5\n", "plain.csv::m=b"))) == [(7, 1.5), (8, 2.5)]


@pytest.mark.parametrize(
    "document",
    [
        {"runs": [{"hyperparameters": [{"name": "a", "type": "int"}]}]},
        {"hyperparameters": {"rate": 0.1}},
        {"log": {"results": [{"configuration": {}}]}},
        {"benchmarks": [{"name": "a", "time": 1}]},
        {"job": {"params": {"n": 1}, "value": 2}},
    ],
)
def test_json_of_another_kind_is_not_taken_for_a_known_one(write, document):
    for read in (read_dataset, read_space):
        with pytest.raises(InfluenceError, match=r"not known.*JMH.*irace"):
            read(write(json.dumps(document)))
