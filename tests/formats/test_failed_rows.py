"""However a table marks a failed run, it is never read as a fast one."""

import itertools

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError
from influence.formats.measurement_readers import read_dataset

FAILED = [4, 5]


def runs():
    frame = pd.DataFrame(itertools.product([1, 2, 4, 8], [16, 32, 64], [0, 1]), columns=["workers", "block", "fuse"])
    return frame.assign(time=((2 + 16 / frame.workers) * (1 + frame.block / 200) * (1 - 0.3 * frame.fuse)).round(3))


def marked(name, good, bad):
    frame = runs()
    frame.loc[FAILED, "time"] = 0.01
    frame.insert(3, name, [bad if row in FAILED else good for row in frame.index])
    return frame


def read(write, frame, **wishes):
    dataset = read_dataset(write(frame.to_csv(index=False)), **wishes)
    return dataset.space.names, np.flatnonzero(dataset.status != "ok").tolist()


MARKS = [
    ("success", True, False),
    ("Success", 1, 0),
    ("is_valid", "yes", "no"),
    ("converged", "TRUE", "FALSE"),
    ("correct", 1, 0),
    ("correct", "1.00", "0.00"),
    ("ok", 1, "-0.0"),
    ("exit_code", "0.000000e+00", "1.390000e+02"),
    ("failed", False, True),
    ("crashed", "", 1),
    ("timedOut", 0, 1),
    ("timeout", False, True),
    ("error", 0, 1),
    ("error", "", "Segmentation fault"),
    ("error_message", "none", "bad block size"),
    ("returncode", 0, -11),
    ("return_code", 0, 1),
    ("rc", 0, 139),
    ("Exitval", 0, 2),
    ("ExitCode", "0:0", "0:9"),
    ("exit_code", 10, 1),
    ("status", 0, 1),
    ("status", 200, 503),
    ("status", True, False),
    ("status", "StatusType.SUCCESS", "StatusType.CRASHED"),
    ("job_status", "COMPLETED", "OUT_OF_MEMORY"),
    ("result", "SAT", "TIMEOUT"),
    ("status", "normal", "killed"),
    ("status", "", "failed"),
    ("reason", "CONVERGED_RTOL", "DIVERGED_ITS"),
    ("Prüfung", "pass", "FAIL"),
]


@pytest.mark.parametrize(("name", "good", "bad"), MARKS)
@pytest.mark.parametrize("last", [False, True])
def test_a_column_marks_failed_runs_and_is_no_option(write, name, good, bad, last):
    frame = marked(name, good, bad)
    frame = frame[["workers", "block", "fuse", "time", name]] if last else frame
    assert read(write, frame) == (("workers", "block", "fuse"), FAILED)


def test_every_such_column_counts(write):
    frame = marked("status", "ok", "timeout").assign(valid=[row != 9 for row in range(24)])
    status = read_dataset(write(frame.to_csv(index=False))).status
    assert {row: word for row, word in enumerate(status) if word != "ok"} == {4: "timeout", 5: "timeout", 9: "failed"}


@pytest.mark.parametrize(
    ("name", "off", "on"), [("timeout", 0, 1), ("rc", 0, 2), ("state", "cold", "warm"), ("pass", 0, 1)]
)
def test_an_option_may_be_named_like_such_a_column(write, name, off, on):
    frame = runs()
    frame = frame.assign(fuse=frame.fuse.map({0: off, 1: on})).rename(columns={"fuse": name})
    assert read(write, frame) == (("workers", "block", name), [])


def test_a_sampled_option_may_have_status_in_its_name(write):
    frame = runs().rename(columns={"fuse": "ExtendedStatus"}).sample(12, random_state=0)
    assert read(write, frame) == (("workers", "block", "ExtendedStatus"), [])


def test_a_status_that_is_mostly_one_is_not_guessed(write):
    frame = marked("status", 1, 0)
    with pytest.raises(InfluenceError, match='--where "status == 1"'):
        read(write, frame)
    assert read(write, frame, where="status == 1") == (("workers", "block", "fuse"), [])


@pytest.mark.parametrize("name", ["time", "y"])
@pytest.mark.parametrize("value", [-1, -999, 1.7976931348623157e308, -1.797e308, 3.40282e38, 2147483647, 1e20, 99999])
def test_a_number_can_stand_for_a_failed_run(write, name, value):
    frame = runs()
    frame.loc[FAILED, "time"] = value
    assert read(write, frame.rename(columns={"time": name}))[1] == FAILED


@pytest.mark.parametrize(
    ("name", "values", "failed"),
    [
        ("time", [0, 2.51, 3.22, 4.75], [0]),
        ("time", [0, 0.01, 0.02, 0.05], []),
        ("wait_time", [0, 2.51, 3.22, 4.75], []),
        ("y", [-1, 0, 1, 2], []),
        ("y", [-1, 1, 3, 5], []),
        ("y", [-1, -0.5, 2.5, 7.1], []),
        ("log_time", [-1, 0.2, 0.4, 0.5], []),
        ("time", [-4.1, -3.2, -2.5, -1], []),
        ("cycles", [1, 1e3, 1e6, 1e9], []),
        ("time", [512.5, 730.1, 999, 1410.3], []),
    ],
)
def test_a_value_that_could_have_been_measured_stays(write, name, values, failed):
    assert read(write, pd.DataFrame({"n": [2, 4, 8, 16], name: values}))[1] == failed


def test_the_best_row_is_one_that_succeeded(write, cli, tmp_path):
    call = cli("fit", write(marked("success", True, False).to_csv(index=False)), "-o", tmp_path / "model.json")
    assert "2 of 24 runs count as failed (2 with success 'False'), first on line 6" in call.err
    best = cli("optimize", tmp_path / "model.json", "--json").json["best"]["configuration"]
    assert best == {"workers": 8, "block": 16, "fuse": True}
