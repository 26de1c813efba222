"""Which way a metric is better: from its name, its unit and its format, unless the user says."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, InfluenceRegressor, load_model
from influence.core.direction import read_direction
from influence.formats.measurement_readers import read_dataset
from influence.formats.study_file import read_study

HIGHER = """throughput; GFLOPS; GFLOPs; GFlops; gflop/s; Mcells/s; MB/s; MiB/s; MBps; Gbps; mb_s; speedup; SpeedUp;
qps; FOM; score; Score; ops/s; opsPerSec; requests_per_second; bytes_per_second; bandwidth; memory bandwidth;
efficiency; fps; IOPS; energy_efficiency; accuracy; valAccuracy; train/accuracy; FOM (Mupdates/sec);
Figure of Merit; perf [GB/s]; GFLOP/J; it/s; GFLOPS/W; ns/day; MLUPS; GTEPS; 1/time; neg_mean_squared_error;
hit_rate; f1; r2; time_speedup; throughput_at_10ms; ipc; instructions per cycle; avgThroughput; throughput (min);
throughput_per_core; compression_ratio; time saved; y (1/s); cells s^-1; tokens/sec/gpu; p99 throughput;
latency (higher is better); images per second; Bandwidth (MB/s)"""
LOWER = """time; ExecTime; CPUTime; runtime_s; s/op; ns/op; latency; p99LatencyMs; error; error_rate; loss;
val/loss; energy; time_per_flop; timePerFlop; inverse throughput; 1/throughput; seconds per iteration; s/it;
cycles/byte; miss rate; hours/ns; cache misses/s; errors per second; J/op; accuracy_loss; throughput_std;
time_to_accuracy; neg_log_likelihood; slowdown; brier_score; main/time; time per cycle; inverse_fft_time;
power (J/s); false_negative_rate; score (lower is better)"""
SILENT = (
    "y; value; PERF; performance; <$performance; result; B/op; total_flops; bytes; iterations; size; 時間; /; per; -"
)
CONFLICTING = "throughput (ms); time (GB/s); latency_score; score (s/op); inverse_time; flops/time; gpu_utilization"


def names(text):
    return [name.strip() for name in text.split(";")]


@pytest.mark.parametrize(("text", "goal"), [(HIGHER, "max"), (LOWER, "min"), (SILENT, None)], ids=["max", "min", "no"])
def test_a_name_gives_the_direction(text, goal):
    found = {name: read_direction(name) for name in names(text)}
    assert {name: one for name, one in found.items() if one.goal != goal or one.conflict} == {}


@pytest.mark.parametrize("name", names(CONFLICTING))
def test_signs_can_conflict(name):
    assert read_direction(name).conflict


PARTS = [*"/-()[]_ 1s^", "per", "neg", "to", "time", "MB", "inverse", "score", "single precision", "lower is better"]


@given(st.lists(st.sampled_from(PARTS)).map("".join), st.text())
def test_any_name_has_one_answer(name, unit):
    direction = read_direction(name, unit)
    assert not (direction.goal and direction.conflict)


def table(header, unit=""):
    return f"threads,{header}\n" + "".join(f"{n},{10.5 * n}{unit}\n" for n in range(1, 9))


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        (table("GFLOPS"), "max"),
        (table("y"), "min"),
        (table("y", " MB/s"), "max"),
        (table("y").replace("y\n", "y\n-,MB/s\n"), "max"),
        (table("y,unit", ",ops/s"), "max"),
        (table("Score,Mode,Unit", ",avgt,us/op"), "min"),
        (table("Score,Mode", ",ss"), "min"),
        (table("Score,Mode,Unit", ",thrpt,ops/s"), "max"),
        (table("y (higher is better)"), "max"),
    ],
)
def test_a_table_gives_the_direction(write, text, goal):
    assert read_dataset(write(text)).objective().goal == goal


def test_a_column_of_units_goes_with_its_own_quantity(write):
    sizes = read_dataset(write("size,unit,time\n4,KB,0.5\n4,MB,7.5\n8,KB,0.7\n8,MB,14.5\n"))
    assert (sizes.space.names, sizes.metrics[0].unit) == (("size", "unit"), "")
    path = write("n,real_time,time_unit,items_per_second\n2,500,ms,4.1\n4,1.5,s,2.7\n8,4.5,s,1.8\n")
    assert (read_dataset(path).objective().goal, read_dataset(path).space.names) == ("max", ("n",))
    assert read_dataset(path, metric="real_time").values[:, 0].tolist() == [0.5, 1.5, 4.5]


def test_scores_of_several_modes_are_not_mixed(write):
    path = write("Mode,n,Score,Unit\nthrpt,1,9.5,ops/s\nthrpt,2,4.5,ops/s\navgt,1,0.11,s/op\navgt,2,0.22,s/op\n")
    with pytest.raises(InfluenceError, match=r"""2 benchmarks: thrpt, avgt.*--where benchmark=thrpt"""):
        read_dataset(path)
    assert read_dataset(path, where="benchmark=avgt").objective().goal == "min"


def test_a_kernel_tuner_score_is_maximised(write):
    cache = {str(n): {"n": n, "time": 12 / n, "score": n} for n in range(1, 5)}
    dataset = read_dataset(write(json.dumps({"tune_params_keys": ["n"], "objective": ["score"], "cache": cache})))
    assert [(metric.name, metric.goal) for metric in dataset.metrics] == [("score", "max"), ("time", "min")]


def test_a_stored_direction_beats_the_name_and_survives_conversion(tmp_path):
    optuna = pytest.importorskip("optuna")
    from influence.formats.conversion import Conversion, convert

    study = optuna.create_study(storage=f"sqlite:///{tmp_path}/study.db", direction="minimize")
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.set_metric_names(["score"])
    study.optimize(lambda trial: trial.suggest_int("n", 1, 9) + 0.5, n_trials=5)
    convert(Conversion(tmp_path / "study.db", tmp_path / "runs.csv"))
    for name in ("study.db", "runs.csv"):
        metric = read_dataset(tmp_path / name).objective()
        assert (metric.name, metric.goal) == ("score", "min")


def test_a_flag_settles_the_direction(write, tmp_path, cli):
    def fit(header, *flags):
        call = cli("fit", write(table(header)), "-o", tmp_path / "model.json", *flags)
        return load_model(tmp_path / "model.json").metric_.goal if call.code == 0 else call.err

    assert fit("throughput") == "max"
    assert fit("throughput", "--minimize") == "min"
    assert fit("throughput (ms)", "--maximize") == "max"
    assert "--maximize or --minimize" in fit("throughput (ms)")
    assert "contradict" in fit("y", "--maximize", "--minimize")


def objectives(write, metrics, run='command = "true {n}"'):
    text = f"[options]\nthreads = [1, 2]\n[run]\n{run.replace('{n}', '{threads}')}\n[metrics]\n{metrics}\n"
    return {metric.name: metric.goal for metric in read_study(write(text, "study.toml")).settings.objectives}


def test_a_study_file_follows_the_same_rule(write):
    assert objectives(write, "qps = { pattern = '(.+)' }") == {"qps": "max"}
    assert objectives(write, "y = { pattern = '(.+)', unit = 'MB/s' }") == {"y": "max"}
    assert objectives(write, "y = { pattern = '(.+)' }\nlatency_score = { pattern = '(.+)' }") == {"y": "min"}
    assert objectives(write, "qps = { pattern = '(.+)', unit = 'ms', goal = 'min' }") == {"qps": "min"}
    with pytest.raises(InfluenceError, match=r"metric 'qps'.*'ms' for lower.*goal = "):
        objectives(write, "qps = { pattern = '(.+)', unit = 'ms' }")


def test_a_replayed_table_tells_its_study(write):
    write(table("Score,Mode,Unit", ",avgt,us/op"), "jmh.csv")
    assert objectives(write, "Score = {}", 'table = "jmh.csv"') == {"Score": "min"}


def test_the_name_of_a_series_gives_the_direction():
    frame = pd.DataFrame({"n": range(1, 9)})

    def fitted(name):
        return InfluenceRegressor().fit(frame, (2.0 * frame["n"]).rename(name)).metric_

    assert [fitted(name).goal for name in ("GFLOPS", "y", "score_time (lower is better)")] == ["max", "min", "min"]
    with pytest.raises(InfluenceError, match=r"y\.rename"):
        fitted("score_time")
