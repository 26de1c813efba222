"""Which columns are options, and how rows are held against a space."""

import itertools

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, Space
from influence.formats.measurement_readers import read_configurations, read_dataset


def grid(repeats=1):
    rows = list(itertools.product([0, 1], [1, 2, 4], ["x", "y"])) * repeats
    frame = pd.DataFrame(rows, columns=["a", "b", "c"])
    rng = np.random.default_rng(0)
    frame["v"] = (5 + 3 * frame.a + frame.b * (1 + (frame.c == "x")) + rng.normal(0, 0.05, len(frame))).round(3)
    frame["w"] = (9 / frame.b + frame.a + rng.normal(0, 0.05, len(frame))).round(3)
    return frame


def roles(write, frame, **wishes):
    dataset = read_dataset(write(frame.to_csv(index=False)), **wishes)
    return list(dataset.space.names), [metric.name for metric in dataset.metrics], " ".join(map(str, dataset.notices))


@pytest.mark.parametrize("repeats", [1, 4])
@pytest.mark.parametrize(("metric", "other"), [(None, "v"), ("v", "w")])
def test_another_metric_is_no_option_even_without_a_telling_name(write, repeats, metric, other):
    options, metrics, said = roles(write, grid(repeats), metric=metric)
    assert (options, metrics) == (["a", "b", "c"], [metric or "w", other])
    assert f"further metrics, not as options: {other}" in said


def test_another_metric_is_found_in_a_sparse_sample(write):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.integers(0, 2, (60, 12)), columns=list("abcdefghijkl"))
    frame = frame.assign(v=frame.to_numpy() @ rng.random(12), w=frame.to_numpy() @ rng.random(12))
    assert roles(write, frame)[1] == ["w", "v"]


def test_a_count_that_follows_from_the_options_is_no_option(write):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.integers(0, 2, (80, 12)), columns=list("abcdefghijkl"))
    frame = frame.assign(v=frame.sum(axis=1), time=rng.random(80))
    assert roles(write, frame)[1] == ["time", "v"]


def test_an_option_never_stands_in_for_a_metric_that_mostly_failed(write):
    assert read_dataset(write("n,time\n2,5\n3,oom\n4,crash\n5,NA\n")).metrics[0].name == "time"
    with pytest.raises(InfluenceError, match="'time' holds no numbers"):
        read_dataset(write("m,n,time\n2,3,\n3,4,\n"))


def test_a_continuous_option_stays_an_option_but_not_silently(write):
    frame = grid(4).assign(v=np.random.default_rng(2).random(48))
    options, _, said = roles(write, frame)
    assert options == ["a", "b", "c", "v"]
    assert "though they could be metrics: v" in said
    assert roles(write, frame, options=["a", "b", "c"])[:2] == (["a", "b", "c"], ["w", "v"])


def test_an_option_that_a_design_determines_stays_an_option(write):
    rows = [(a, b, 2 + (a + b) % 3, 1.5 * a + b / 7) for a in range(3) for b in range(3)]
    assert roles(write, pd.DataFrame(rows, columns=["a", "b", "c", "time"]))[0] == ["a", "b", "c"]


def test_an_option_may_be_named_like_a_metric(write):
    assert roles(write, grid().drop(columns="v").rename(columns={"b": "memory"}))[0] == ["a", "memory", "c"]


def test_the_metric_may_come_first(write):
    frame = grid().rename(columns={"w": "Time (ms)"})[["Time (ms)", "b", "a", "c"]]
    assert roles(write, frame)[:2] == (["b", "a", "c"], ["Time (ms)"])
    assert read_dataset(write(frame.to_csv(index=False)), metric="time").metrics[0].unit == "ms"


def test_a_repeat_counter_is_no_option(write):
    frame = grid(3).drop(columns="v")
    frame.insert(3, "rep", np.repeat([1, 2, 3], 12))
    assert [len(values) for values in read_dataset(write(frame.to_csv(index=False))).observed()[1]] == [3] * 12


def test_an_unknown_metric_gets_a_suggestion(write):
    with pytest.raises(InfluenceError, match="Did you mean 'time'"):
        read_dataset(write("a,time\n1,2\n"), metric="tme")


def test_a_table_is_a_space_with_or_without_a_metric(write):
    with pytest.warns(UserWarning, match="read as a metric"):
        assert Space.load(write(grid().drop(columns="v").to_csv(index=False))).names == ("a", "b", "c")
    assert Space.load(write(grid()[["c", "a", "b"]].to_csv(index=False))).names == ("c", "a", "b")


RELEASES = """root;fast;tight;verify;sign;jobs;level;revision;time;energy
1;1;0;0;0;1;0;1.1;8;80.5
1;1;0;0;0;1;0;1.10;7;70.5
1;0;1;1;1;2;3;1.1;20;190.5
1;0;1;1;1;2;3;1.10;19;180.5
"""


def test_a_column_beyond_the_space_is_an_input_and_where_filters_on_it(write, fixtures):
    model = fixtures / "press.xml"
    dataset = read_dataset(write(RELEASES), space=model, metric="time")
    assert dataset.space.inputs == ("revision",)
    assert dataset.space["revision"].values == ("1.1", "1.10")
    assert [metric.name for metric in dataset.metrics] == ["time", "energy"]
    filtered = read_dataset(write(RELEASES), space=model, metric="time", where=["revision == '1.10'", "energy < 100"])
    assert (filtered.values[:, 0].tolist(), filtered.space.inputs) == ([7], ())
    assert read_dataset(write(RELEASES), metric="time", where="revision=1.1").values[:, 0].tolist() == [8, 20]
    with pytest.raises(InfluenceError, match=r"no row is left .* revision holds '1.1', '1.10'"):
        read_dataset(write(RELEASES), space=model, where="revision == '2.0'")
    with pytest.raises(InfluenceError, match=r"no row is left .* revision holds"):
        read_dataset(write(RELEASES), where="revision=latest")


def test_rows_that_do_not_fit_are_counted_by_cause(write, fixtures, cli):
    rows = ["1,0,0,0,1,0", "0,1,0,0,2,3", "0,1,1,0,4,9", "1,0,0,0,1,3", "1,0,0,0,2,9", "1,0,0,0,3,0"]
    rows += ["1,0,0,0,many,0", "1,1,0,0,1,0", "1,0,0,0,,0"]
    path = write("fast,tight,verify,sign,jobs,level,time\n" + "".join(f"{r},{n}.5\n" for n, r in enumerate(rows, 1)))
    call = cli("fit", path, "--space", fixtures / "press.xml", "--json")
    assert call.json["rows"] == 6
    for part in (
        "3 of 9 rows do not fit the space and are left out",
        "1, first on line 8: option 'jobs': 'many' is not a number",
        "1, first on line 9: more than one of fast, tight is on",
        "1, first on line 10: option 'jobs' has no value",
        "3 of 6 rows do not fit the space and are used as measured",
        "2, first on line 5: the constraint 'fast * level = 0' is broken",
        "1, first on line 7: option 'jobs' has a value such as 3",
    ):
        assert part in call.err


@pytest.mark.parametrize("headings", [1, 8])
def test_options_that_the_others_decide_need_no_column(write, headings):
    options = {name: [False, True] for name in ["a", "b", *(f"h{n}" for n in range(headings))]}
    rules = {f"h{n}": f"h{n} == (a or b)" for n in range(headings)}
    path = write("a,b\n0,0\n0,1\n")
    matrix = read_configurations(path, Space.from_dict({"options": options, "constraints": rules})).matrix
    assert matrix[:, 2:].tolist() == [[0] * headings, [1] * headings]
    with pytest.raises(InfluenceError, match="there is no column for 'h0'"):
        read_configurations(path, Space.from_dict({"options": options}))


def test_a_plan_with_a_bad_cell_names_its_line(write):
    space = Space.from_dict({"options": {"solver": ["cg", "gmres"], "n": [1, 2]}})
    with pytest.raises(InfluenceError, match=r"line 3: option 'solver': unknown level 'gmrs'.*Did you mean 'gmres'"):
        read_configurations(write("solver,n\ncg,1\ngmrs,2\n"), space)


def test_a_study_reads_alike_from_its_folder_and_its_table(tmp_path, cli):
    (tmp_path / "runs.csv").write_text("kind,n,time,size\nx,2,5.5,1\nx,3,NA,\ny,2,7.5,2\ny,3,8.5,3\n")
    study = '[options]\nkind = ["x", "y"]\nn = [2, 3]\n[run]\ntable = "runs.csv"\n[metrics]\ntime = {}\nsize = {}\n'
    (tmp_path / "study.toml").write_text(study)
    assert cli("measure", tmp_path / "study.toml", tmp_path / "runs.csv", "--out", tmp_path / "out").code == 0
    (tmp_path / "copy.csv").write_bytes((tmp_path / "out" / "measurements.csv").read_bytes())
    for name in ("out", "out/measurements.csv", "out/journal.jsonl"):
        dataset = read_dataset(tmp_path / name)
        assert (dataset.space.names, dataset.metrics[0].name) == (("kind", "n"), "time")
        assert sorted(values[0] for values in dataset.observed()[1]) == [5.5, 7.5, 8.5]
    assert read_dataset(tmp_path / "copy.csv", metric="time").space.names == ("kind", "n")
