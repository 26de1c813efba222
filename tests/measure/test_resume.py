"""False starts, resuming, and the journal."""

import json
import os
import platform

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence.core.errors import InfluenceError
from influence.measure.journal.reader import load_journal
from influence.study.folder.status import read_status

STUDY = """
[options]
n = [1, 2, 3]
[run]
command = "sh p.sh {n}"
timeout = 60
[metrics]
time = { pattern = 'time: (\\S+)' }
"""


@pytest.fixture
def measured(lab):
    lab.write("p.sh", 'echo "$1" >> ledger; echo "time: $1"')
    lab.setup(STUDY, n=[1, 2, 3])
    lab.succeed()
    return lab


@pytest.mark.parametrize(
    ("command", "message"),
    [("no-such-program {n}", "PATH"), ("./missing {n}", "not found"), ("plan.csv", "./plan.csv"), ("A=1 p", "env =")],
)
def test_a_missing_program_is_refused_before_anything_is_written(lab, command, message):
    lab.setup(f'command = "{command}"', n=[1])
    assert message in lab.refuse()
    assert not lab.out.exists()


def test_a_pattern_that_never_matches_shows_the_output_and_can_be_mended(lab):
    lab.write("p.sh", 'echo "$1" >> ledger; echo "elapsed $1 s"')
    lab.setup("command = 'sh p.sh {n}'\n[metrics]\ntime = { pattern = 'time: (\\S+)' }", n=range(1, 9))
    error = lab.refuse()
    assert "time: (\\S+)" in error
    assert "| elapsed 1 s" in error
    assert len(lab.lines()) == len(lab.rows) == 3
    lab.edit("time: ", "elapsed ")
    assert [run.metrics["time"] for run in lab.succeed()] == list(range(1, 9))
    assert (lab.out / "journal.jsonl").read_text().count('"failed"') == 3
    assert not list(lab.out.glob("*kept*"))


def test_first_runs_that_all_crash_stop_the_study_until_the_program_is_mended(lab):
    lab.write("p.sh", "echo 'no licence' >&2; exit 3")
    lab.setup('command = "sh p.sh {n}"', n=range(9))
    error = lab.refuse()
    assert all(
        part in error for part in ("first 5 runs", "status 3", "no licence", "command: sh p.sh 0", "max_failures")
    )
    lab.write("p.sh", '[ "$1" -ge 6 ]')
    lab.edit("[run]", "[run]\nmax_failures = 0")
    assert [run.status for run in lab.succeed()] == ["failed"] * 6 + ["ok"] * 3


def test_quick_failures_do_not_stop_a_study_whose_slower_run_succeeds(lab):
    lab.write(
        "p.sh",
        '[ "$1" = 0 ] || exit 1; until [ $(grep -c exited */journal.jsonl) = 5 ]; do sleep 0.02; done',
    )
    lab.setup('command = "sh p.sh {n}"\ntimeout = 60', n=range(8))
    assert len(lab.succeed("--jobs", 2)) == 8


def test_failures_are_outcomes_and_run_again_only_on_request(lab):
    lab.write("p.sh", 'echo "$1" >> ledger; [ -e mended ] || case $1 in 2) kill -SEGV $$;; 3) sleep 600;; esac')
    lab.setup('command = "sh p.sh {n}"\ntimeout = 1', n=[1, 2, 3])
    lab.succeed()
    assert [row["status"] for row in lab.rows] == ["ok", "failed", "timeout"]
    assert "Segmentation fault" in lab.rows[1]["run_detail"]
    lab.write("mended", "")
    lab.succeed()
    assert lab.measure("--retry-failed", "--json").json["statuses"]["ok"] == 3
    assert lab.lines() == ["1", "2", "3", "2", "3"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("timeout = 60", "timeout = 90  # slow nodes\n[tune]\nbudget = 9"),
        ('"sh p.sh {n}"', '["sh", "p.sh", "{n}"]'),
        ("[1, 2, 3]", '{ min = 1, max = 9, default = 2, unit = "cores" }'),
        ("' }", "', goal = 'max' }"),
    ],
)
def test_a_study_that_means_the_same_resumes(measured, old, new):
    measured.edit(old, new)
    assert len(measured.succeed()) == len(measured.lines()) == 3


def test_more_repeats_top_up_what_was_measured(measured):
    measured.edit("timeout", "repeats = 2\ntimeout")
    measured.succeed()
    assert sorted(measured.lines()) == list("112233")


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("p.sh {n}", "p.sh {n} --fast", "command"),
        ("timeout = 60", 'env = { A = "1" }', "command"),
        ("time: ", "time:.", "metric time"),
        ("[run]", "m = [1]\n[run]", "option m"),
    ],
)
def test_a_study_that_means_something_else_starts_again_and_keeps_its_runs(measured, old, new, named):
    journal, table = (measured.out / "journal.jsonl").read_bytes(), (measured.out / "measurements.csv").read_bytes()
    measured.edit(old, new)
    measured.plan.write_text("n,m\n1,1\n")
    assert f"{named} changed" in measured.measure().err
    assert [row["run_id"] for row in measured.rows] == ["4"]
    assert (measured.out / "journal.jsonl").read_bytes().startswith(journal)
    assert (measured.out / "revisions" / "1" / "measurements.csv").read_bytes() == table


@pytest.mark.parametrize(("old", "new"), [("[run]", "[constraints]\nsmall = 'n < 3'\n[run]"), ("2, 3]", "2]")])
def test_runs_that_are_ruled_out_stay_and_count_again_once_they_are_allowed(measured, old, new):
    measured.edit(old, new)
    measured.plan.write_text("n\n1\n")
    assert len(measured.succeed()) == 2 and len(measured.rows) == 3
    measured.edit(new, old)
    assert len(measured.succeed()) == len(measured.lines()) == 3


def test_someone_else_s_files_are_not_overwritten(lab):
    lab.setup('command = "true {n}"', n=[1])
    (lab.out / "runs").mkdir(parents=True)
    for name in ("runs/000001", "measurements.csv", "journal.jsonl"):
        (lab.out / name).write_text("precious")
        assert name.partition("/")[0] in lab.refuse()
        assert (lab.out / name).read_text() == "precious"


def test_an_invalid_row_of_the_plan_is_named_before_any_run(measured):
    measured.plan.write_text("n\n1\n7\n")
    assert "line 3" in measured.refuse()


def test_a_journal_cut_at_any_byte_keeps_its_whole_lines(measured):
    path = measured.out / "journal.jsonl"
    data = path.read_bytes()
    ends = [data.index(b"\n", start) for start in range(len(data)) if data.startswith(b'{"type": "run"', start)]
    for length in [*range(0, 60, 7), *range(ends[0] - 3, ends[1] + 3)]:
        path.write_bytes(data[:length])
        assert len(load_journal(path).measurements) == sum(end <= length for end in ends)
    for length, again in ((ends[2], []), (ends[2] - 9, ["3"])):
        path.write_bytes(data[:length])
        assert len(measured.succeed()) == 3
        assert measured.lines()[3:] == again


def test_damage_before_the_last_line_and_newer_versions_are_refused(measured):
    path = measured.out / "journal.jsonl"
    text = path.read_text()
    path.write_text(text.replace('"status": "ok"', '"status": ok', 1))
    assert "line 3" in measured.refuse()
    path.write_text(text.replace('"version": 2', '"version": 99', 1))
    assert "version 99" in measured.refuse()


def test_any_altered_field_of_a_journal_is_read_or_refused(measured):
    path = measured.out / "journal.jsonl"
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    junk = st.sampled_from(
        [None, True, -1, 1e308, float("nan"), "x", [], [[]], {}, {"n": []}, {"n": "x"}, {"time": "1"}]
    )

    @given(st.data())
    def alter(data):
        position = data.draw(st.integers(0, len(lines) - 1))
        altered = lines[position] | {data.draw(st.sampled_from(sorted(lines[position]))): data.draw(junk)}
        path.write_text(
            "".join(json.dumps(line) + "\n" for line in [*lines[:position], altered, *lines[position + 1 :]])
        )
        try:
            assert read_status(measured.out).runs == 3
        except InfluenceError as error:
            assert str(measured.out) in error.where

    alter()


def test_a_driver_on_another_host_keeps_the_folder_until_it_falls_silent(measured):
    lock = measured.out / ".lock"
    lock.write_text(json.dumps({"host": f"not-{platform.node()}", "pid": 7, "born": 0, "inode": lock.stat().st_ino}))
    assert "process 7 on not-" in measured.refuse()
    os.utime(lock, (0, 0))
    measured.succeed()


def test_an_edited_table_is_kept_and_an_untouched_one_is_not(measured):
    table = measured.out / "measurements.csv"
    measured.edit("timeout", "repeats = 2\ntimeout")
    measured.succeed()
    edited = table.read_text().replace("\n", ",my note\n")
    table.write_text(edited)
    assert "measurements.kept-1.csv" in measured.measure().err
    assert [path.read_text() for path in measured.out.glob("*kept*")] == [edited]
    assert len(measured.rows) == 6


def test_a_journal_from_a_backup_overwrites_neither_later_rows_nor_their_output(measured):
    path, table = measured.out / "journal.jsonl", (measured.out / "measurements.csv").read_text()
    path.write_text(path.read_text().partition('{"type": "run", "id": 2')[0])
    assert [run.id for run in measured.succeed()] == [1, 4, 5]
    assert (measured.out / "measurements.kept-1.csv").read_text() == table


@pytest.mark.parametrize(
    ("meddle", "message"),
    [
        ("cp $J copy; mv copy $J", "replaced"),
        ("echo >> $J", "something else wrote"),
        ("mv study.influence elsewhere", "moved"),
    ],
)
def test_meddling_with_the_journal_of_a_running_study_loses_no_run(lab, meddle, message):
    lab.write("p.sh", f'J=study.influence/journal.jsonl; echo "$1" >> ledger; [ "$1" != 2 ] || {{ {meddle}; }}')
    lab.setup('command = "sh p.sh {n}"', n=[1, 2, 3])
    assert message in lab.refuse()
    if (lab.folder / "elsewhere").exists():
        lab.out = lab.folder / "elsewhere"
    assert len(lab.succeed("--out", lab.out)) == len(lab.lines()) == 3


@pytest.mark.parametrize("run", ['command = "env A=1 sh p.sh {n}"', 'command = "env A=1 sh p.sh {n}"\nshell = true'])
def test_an_edited_program_is_noticed_behind_a_launcher(lab, run):
    lab.write("p.sh", "true")
    lab.setup(run, n=[1])
    lab.succeed()
    lab.write("p.sh", "true; true")
    assert "p.sh changed" in lab.measure().err


def test_status_counts_failures_that_differ_in_a_number_together_but_not_exit_statuses(lab):
    script = "case {n} in 1) echo 5;; 2|3|4) echo 1e30{n};; *) exit {n};; esac"
    lab.setup(f"shell = true\ncommand = '{script}'\n[metrics]\ny = {{ pattern = '(\\S+)' }}", n=[1, 2, 3, 4, 5, 6])
    lab.succeed()
    (alike, count), *others = lab.cli("status", lab.out, "--json").json["failures"].items()
    assert count == 3 and alike.endswith("cannot be a measurement, or the like")
    assert [count for _, count in others] == [1, 1]
