"""What other tools wrote."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from influence import InfluenceError, Space
from influence.formats.measurement_readers import read_configurations, read_dataset


def repeats(dataset, metric=None):
    matrix, values = dataset.observed(metric)
    return {
        tuple(row.values()): found.tolist() for row, found in zip(dataset.space.decode(matrix), values, strict=True)
    }


def test_kernel_tuner(fixtures):
    dataset = read_dataset(fixtures / "cache.json")
    assert repeats(dataset) == {(8, 1): [2.5], (8, 2): [1.25]}
    assert list(dataset.status) == ["ok", "failed", "failed", "ok"]
    assert [(m.name, m.goal, m.unit) for m in dataset.metrics] == [("time", "min", "ms"), ("GFLOP/s", "max", "")]


def test_kernel_tuner_1_5_lists_its_objectives(write):
    cache = {"8": {"bx": 8, "time": 2.5, "GFLOP/J": 4.0}, "16": {"bx": 16, "__error__": "RuntimeFailedConfig"}}
    text = json.dumps({"tune_params_keys": ["bx"], "objective": ["GFLOP/J", "time"], "cache": cache}, indent="")
    dataset = read_dataset(write(text))
    assert (repeats(dataset), list(dataset.status)) == ({(8,): [4.0]}, ["ok", "failed"])
    assert [(m.name, m.goal) for m in dataset.metrics] == [("GFLOP/J", "max"), ("time", "min")]


def test_a_cache_cut_anywhere_in_its_entries_keeps_the_whole_ones(fixtures, write):
    text = (fixtures / "cache.json").read_text()
    for end in range(text.index('"16,1"') - 2, len(text), 7):
        whole = text[:end].count("}") - 1
        assert len(read_dataset(write(gzip.compress(text[:end].encode()))).matrix) == min(whole, 4), end


def test_t4_goes_by_invalidity(fixtures):
    dataset = read_dataset(fixtures / "results-t4.json")
    assert repeats(dataset) == {(8, "row"): [2.5], (16, "row"): [1.5]}
    assert (list(dataset.status), dataset.metrics[0].unit) == (["ok", "ok", "timeout", "failed"], "ms")


def test_hyperfine_tells_commands_apart_and_failures_by_exit_code(fixtures):
    assert repeats(read_dataset(fixtures / "hyperfine.json")) == {
        ("old -t {t}", 1): [4.0, 4.2],
        ("new -t {t}", 1): [3.0],
        ("old -t {t}", 2): [2.1, 2.3],
        ("new -t {t}", 2): [1.5],
    }


def test_hyperfine_s_older_scans_have_one_parameter_without_a_name(write):
    results = [{"command": f"app -t {t}", "mean": 8 / t, "parameter": str(t)} for t in (2, 4)]
    assert repeats(read_dataset(write(json.dumps({"results": results})))) == {(2,): [4], (4,): [2]}


def test_hyperfine_csv(write):
    header = "command,mean,stddev,median,user,system,min,max,parameter_t\n"
    header += ",-,-,-,-,-,-,-,cores\n"
    dataset = read_dataset(write(header + "app 2,1.5,0.1,1.4,2,0,1,2,2\napp 4,0.9,0.1,0.8,2,0,0.5,1,4\n"))
    assert repeats(dataset) == {(2,): [1.5], (4,): [0.9]}
    assert "failed runs do not show" in str(dataset.notices[0])


def test_hyperfine_2(fixtures, write):
    dataset = read_dataset(fixtures / "hyperfine-2.json")
    assert repeats(dataset) == {(1,): [4.0, 4.5], (2,): [2.5]}
    assert [(m.name, m.unit) for m in dataset.metrics] == [("time", "s"), ("memory", "B"), ("instructions", "")]
    columns = [f"{m}_{s}" for m in ("time_wall_clock", "memory_peak_resident") for s in ("unit", "mean", "stddev")]
    rows = "app 2,s,1.5,0.1,B,64,1,2\napp 4,s,0.9,0.2,B,96,2,4\n"
    dataset = read_dataset(write(f"command,{','.join(columns)},parameter_t\n{rows}"))
    assert (repeats(dataset), repeats(dataset, "memory")) == ({(2,): [1.5], (4,): [0.9]}, {(2,): [64], (4,): [96]})


def test_hyperfine_s_commands_are_never_taken_for_each_other(write):
    scan = [(command, {"t": t}) for t in "12" for command in (f"app {t}", "app 1")]
    results = [{"command": c, "parameters": p, "mean": n} for n, (c, p) in enumerate([("old", {}), *scan], 1)]
    assert repeats(read_dataset(write(json.dumps({"results": results})))) == {
        ("old", None): [1],
        ("app {t}", 1): [2],
        ("app 1", 1): [3],
        ("app {t}", 2): [4],
        ("app 1", 2): [5],
    }


@pytest.mark.parametrize(
    "text",
    [
        "Parameter t,Max,Min,System,User,Median,Stddev,Mean,Command\n2,2,1,0,2,1,0,1.5,a 2\n4,1,1,0,2,1,0,0.9,a 4\n",
        "NUMBER,VALUE,Params t,State\n0,1.5,2,COMPLETE\n1,0.9,4,COMPLETE\n2,,8,RUNNING\n",
        "number,value,params_t\n0,1.5,2\n1,0.9,4\n",
    ],
)
def test_another_tool_s_table_is_known_with_a_retyped_header(write, text):
    dataset = read_dataset(write(text))
    assert (dataset.space.names, repeats(dataset)) == (("t",), {(2,): [1.5], (4,): [0.9]})


def test_extrap_has_a_metric_for_each_region(fixtures):
    solve = {(2, 10): [8.1, 8.3], (4, 10): [4.2, 4.1], (4, 20): [9]}
    assert repeats(read_dataset(fixtures / "extrap.txt")) == repeats(read_dataset(fixtures / "extrap.jsonl")) == solve
    write = read_dataset(fixtures / "extrap.txt", metric="main->write")
    assert repeats(write) == {(2, 10): [0.5], (4, 10): [0.5], (4, 20): [1]}
    assert set(write.status) == {"ok"}


def test_extrap_refuses_a_missing_line_of_data(fixtures, write):
    with pytest.raises(InfluenceError, match="2 DATA lines for 3 POINTS"):
        read_dataset(write((fixtures / "extrap.txt").read_text().replace("DATA 9\n", "")))


def test_splconqueror_xml_in_all_its_spellings(fixtures):
    dataset = read_dataset(fixtures / "press-runs.xml", space=fixtures / "press.xml")
    assert repeats(dataset) == {
        (True, True, False, False, False, 1, 0): [7.5, 8.5],
        (True, False, True, True, False, 4, 3): [21.25],
        (True, False, True, False, False, 2, 9): [40],
    }
    assert list(repeats(dataset, "size").values()) == [[900], [610], [550]]


def test_a_row_with_an_unknown_option_or_without_the_metric_is_reported(fixtures, write):
    text = (fixtures / "press-runs.xml").read_text().replace("tight, verify", "tight, verfy")
    dataset = read_dataset(write(text.replace('<data column="time">40</data>', "")), space=fixtures / "press.xml")
    said = " ".join(map(str, dataset.notices))
    assert "1, first on row 2: the space has no option 'verfy'" in said
    assert "1 of 3 runs count as failed" in said


def test_splconqueror_lists(fixtures, write):
    rows = read_configurations(fixtures / "press-list.txt", Space.load(fixtures / "press.xml"))
    assert rows.matrix.tolist() == [[1, 1, 0, 0, 0, 1, 0], [1, 0, 1, 1, 0, 4, 3]]
    assert repeats(read_dataset(write("a;8,5\na;b;3\n"))) == {(True, False): [8.5], (True, True): [3]}


def kernel_tuner(data):
    cache = {f"{p},{n}": {"p": p, "n": n, "time": times[0]} for (p, n), times in data.items()}
    return json.dumps({"tune_params_keys": ["p", "n"], "cache": cache})


def t4(data):
    rows = [{"configuration": {"p": p, "n": n}, "times": {"runtimes": times[:1]}} for (p, n), times in data.items()]
    return json.dumps({"results": [row | {"invalidity": "correct"} for row in rows]})


def hyperfine(data):
    rows = [{"parameters": {"p": str(p), "n": str(n)}, "times": times} for (p, n), times in data.items()]
    return json.dumps({"results": [row | {"command": "app", "mean": 0} for row in rows]})


def extrap_text(data):
    lines = "".join(f"DATA {' '.join(map(str, times))}\n" for times in data.values())
    return f"PARAMETER p\nPARAMETER n\nPOINTS {' '.join(f'({p} {n})' for p, n in data)}\nREGION r\n{lines}"


def extrap_json(data):
    rows = [{"point": point, "values": times} for point, times in data.items()]
    return json.dumps({"parameters": ["p", "n"], "measurements": {"main": {"time": rows}}})


def extrap_old_json(data):
    pairs = [[{"parameter_id": at, "parameter_value": value} for at, value in enumerate(point, 1)] for point in data]
    values = [(at, value) for at, times in enumerate(data.values(), 1) for value in times]
    return json.dumps(
        {
            "parameters": [{"id": 1, "name": "p"}, {"id": 2, "name": "n"}],
            "callpaths": [{"id": 1, "name": "main"}],
            "metrics": [{"id": 1, "name": "time"}],
            "coordinates": [{"id": at, "parameter_value_pairs": pair} for at, pair in enumerate(pairs, 1)],
            "measurements": [{"coordinate_id": at, "callpath_id": 1, "metric_id": 1, "value": v} for at, v in values],
        }
    )


def splconqueror_xml(data):
    cells = (
        f'<data c="NumericOptions">p;{p},n;{n}</data><data c="t">{",".join(map(str, t))}</data>'
        for (p, n), t in data.items()
    )
    return "<results>" + "".join(f'<row m="true">{row}</row>' for row in cells) + "</results>"


@pytest.mark.parametrize(
    "writer", [kernel_tuner, t4, hyperfine, extrap_text, extrap_json, extrap_old_json, splconqueror_xml]
)
@settings(max_examples=25)
@given(
    data=st.dictionaries(
        st.tuples(st.integers(2, 9), st.sampled_from([0.25, 3, 1000.5])),
        st.lists(st.floats(1e-9, 1e12), min_size=1, max_size=3),
        min_size=1,
        max_size=4,
    )
)
def test_every_written_value_is_read(write, writer, data):
    kept = 1 if writer in (kernel_tuner, t4) else None
    assert repeats(read_dataset(write(writer(data)))) == {point: times[:kept] for point, times in data.items()}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tune_params_keys": ["a"], "cache": {"1": {"time": 2}}}', "entry 1: 'a' is missing"),
        ('{"tune_params_keys": ["a"], "cache": {', "no measurements"),
        ('{"results": [{"configuration": 3}]}', "result 1: 'configuration' must be an object"),
        ('{"results": [{"configuration": ' + "[" * 100_000, "nested too deeply"),
        ('```json\n{"results": [{"configuration": {}}]}\n```', "line 1: not valid JSON"),
        ('{"results": [{"configuration": {"a": "\\ud800"}}]}', "half of a character"),
        ('{"other": 1}', "format of this file is not known"),
        ("p cnf 1 0\n", "this is a feature model"),
        ("[options]\nn = [1, 2]\n", "this is a study file"),
        ('{"version": 1, "format": "influence-selector"}', "this is a selector file"),
        ('{"format": "influence-journal"}', "Put it in a folder as journal.jsonl"),
    ],
    ids=lambda text: text[:30],
)
def test_a_damaged_file_is_named(write, text, message):
    with pytest.raises(InfluenceError, match=message):
        read_dataset(write(text))


def test_a_path_that_is_too_long_is_named():
    for read in (read_dataset, Space.load):
        with pytest.raises(InfluenceError, match="cannot be read"):
            read("x" * 5000)


def test_public_files_load_whole(public_data):
    folder = public_data / "splconqueror" / "llvm"
    dataset = read_dataset(folder / "measurements.xml", space=folder / "FeatureModel.xml")
    assert len(dataset.observed()[0]) == dataset.space.count() == 1024
    dataset = read_dataset(public_data / "tuning" / "convolution_A100.json.gz")
    assert (len(dataset.matrix), (dataset.status == "failed").sum()) == (4362, 161)
