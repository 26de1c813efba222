"""Failures are not winners."""

import random
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

from influence import Space, Study
from influence.measure import JournalWriter, describe_study, read_settings
from influence.measure.journal.revision import Revision
from influence.measure.worker.output import Capture
from influence.trials import Trial

pytestmark = pytest.mark.usefixtures("no_pictures")

TIMED = "[metrics]\ntime = { pattern = 'time: (\\S+)', unit = 's' }"
GIVES_UP = '[ $1 = 8 ] && { echo "ERROR: solver diverged" >&2; exit 0; }\nsleep 0.$((9 - $1))'


@pytest.fixture
def tune(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(program, rest=TIMED, *flags, values="[4, 5, 6, 8]"):
        Path("p.sh").write_text(f'echo "$1" >> calls\n{program}\n')
        Path("study.toml").write_text(f'[options]\nn = {values}\n[run]\ncommand = "sh p.sh {{n}}"\n{rest}')
        return cli("tune", "study.toml", "--json", *flags).json

    return run


def winner(result):
    return result["best"]["configuration"]["n"]


@pytest.mark.parametrize("works", [1, 2, 3])
@pytest.mark.parametrize("repeats", [1, 3])
def test_a_configuration_that_crashes_in_two_runs_of_three_does_not_win(tune, works, repeats):
    program = f'[ $1 != 8 -o $(($(grep -c 8 calls) % 3)) = {works % 3} ] || exit 1; echo "time: $((9 - $1))"'
    result = tune(program, f"repeats = {repeats}\n{TIMED}")
    assert winner(result) == 6 and result["failed"] == 1


def test_nor_does_it_in_a_replayed_table_or_when_told(cli, tmp_path):
    (tmp_path / "runs.csv").write_text("n,time,status\n1,,failed\n1,,failed\n1,1,ok\n2,5,ok\n3,6,ok\n")
    (tmp_path / "study.toml").write_text('[run]\ntable = "runs.csv"')
    assert winner(cli("tune", tmp_path / "study.toml", "--json").json) == 2
    for told in ([None, None, 1.0], [[None, float("nan"), 1.0]], [1.7976931348623157e308]):
        study = Study(Space.from_table(pd.DataFrame({"n": [1, 2]})))
        study.tell({"n": 2}, 5.0)
        for value in told:
            study.tell({"n": 1}, value)
        assert study.best == {"n": 2} and "failed" in set(study.measurements["status"])


def test_a_retry_that_succeeds_clears_the_failures(tune):
    program = '[ $1 != 8 -o $(grep -c 8 calls) != 2 ] || exit 1; echo "time: $((9 - $1))"'
    assert winner(tune(program)) == 6
    assert winner(tune(program, TIMED, "--retry-failed")) == 8


@pytest.mark.parametrize(("values", "rest"), [("[5, 6, 8]", ""), ("[8, 3, 2]", "cutoff = 2")], ids=["last", "first"])
def test_a_run_that_reports_an_error_and_ends_at_once_has_failed(tune, cli, values, rest):
    result = tune(GIVES_UP, rest, values=values)
    assert winner(result) == (3 if rest else 6) and result["failed"] == 1
    rows = pd.read_csv("study.influence/measurements.csv").query("n == 8")
    assert set(rows.status) == {"failed"} and rows.time.isna().all()
    assert "reported an error" in cli("status", "study.influence").out


def test_also_where_the_program_times_itself(tune):
    assert winner(tune('[ $1 = 8 ] && echo "Fatal: no memory; time: 0.001" || echo "time: $((9 - $1))"')) == 6


@pytest.mark.parametrize(
    ("program", "rest"),
    [
        ('echo "error: cannot set locale" >&2', ""),
        ('[ $1 != 8 ] || echo "max error = 1.5e-12"', ""),
        ('[ $1 != 8 ] || echo "ERROR: no huge pages" >&2', 'check = "true"\n'),
    ],
    ids=["all say so", "a norm", "checked"],
)
def test_a_fast_run_that_is_sound_still_wins(tune, program, rest):
    assert winner(tune(f'{program}\n[ $1 = 8 ] && echo "time: 0.01" || echo "time: $1"', rest + TIMED)) == 8


@pytest.mark.parametrize(
    ("line", "reports"),
    [
        *((line, True) for line in ("ValueError: bad tile", "Segmentation fault", "CG did not converge", "error 42")),
        *((line, True) for line in ("[0]PETSC ERROR: out of range", "residual = nan", "Usage: solver N", "FAILED")),
        *((line, False) for line in ("L2 error: 3.2e-05", "0 errors", "failed: 0", "--error-limit 3", "nanoseconds")),
    ],
)
def test_which_lines_report_an_error(line, reports):
    capture = Capture()
    capture.feed(f"starting\n{line}\n".encode())
    assert list(capture.errors().values()) == [line] * reports


@pytest.mark.parametrize("value", ["1.7976931348623157e308", "-1.79769e+308", "3.40282e+38", "-1", "2.2e-308"])
def test_a_number_that_stands_for_no_value_fails_its_run_alone(tune, value):
    program = f'[ $1 = 8 ] && echo "time: {value}" || echo "time: $((9 - $1))"'
    for _ in range(2):
        result = tune(program)
        assert winner(result) == 6 and result["failed"] == 1


def test_a_value_that_underflows_is_zero(tune):
    rest = TIMED + "\nresidual = { pattern = 'r: (\\S+)' }"
    result = tune('echo "time: $((9 - $1)) r: 1e-$((30 * $1))"', rest)
    assert winner(result) == 8 and result["best"]["metrics"]["residual"] == 0


def test_early_exits_are_the_same_run_by_run_as_in_a_journal_that_is_read_whole():
    space, rng = Space.from_dict({"options": {"n": list(range(40))}}), random.Random(0)
    writer = JournalWriter(None)
    writer.describe(describe_study(space, read_settings({"command": "true"}, {}, space, "."), None))
    revision, verdicts = writer.journal.revision, []
    for number in range(1, 150):
        errors = {words: words for words in ("diverged", "cannot open") if rng.random() < 0.3}
        seconds = rng.lognormvariate(-1.5 * ("diverged" in errors) - number / 100, 0.7)
        run = Trial({"n": rng.randrange(40)}, "ok", {"time": seconds}, id=number, seconds=seconds)
        writer.add(replace(run, extra={"errors": errors}))
        whole = Revision(1, revision.header, list(revision.runs))
        whole.settle()
        assert (revision.judged, revision.by_identity) == (whole.judged, whole.by_identity)
        verdicts.append({run.id for run in revision.judged if run.status == "failed"})
    assert len(verdicts[-1]) > 10 and any(before - after for before, after in pairwise(verdicts))
