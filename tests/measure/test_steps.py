"""`prepare`, `success_codes` and the size of a file."""

import os

import pytest

from influence.measure.journal.reader import read_journal

SIZE = '\n[metrics]\nbytes = {{ builtin = "file_size", file = "{}" }}\n'


def test_file_size_counts_the_bytes_that_a_run_wrote(lab):
    lab.write("p.sh", '[ "$1" = 3 ] || head -c "$1"000 /dev/zero > "$2"')
    lab.setup('command = "sh p.sh {n} {run_dir}/out"' + SIZE.format("{run_dir}/out"), n=[0, 2, 3])
    runs = lab.succeed()
    assert [run.metrics for run in runs] == [{"bytes": 0}, {"bytes": 2000}, {}]
    assert "the run did not write" in runs[2].detail and read_journal(lab.out).metrics[0].unit == "B"


def test_an_output_that_keeps_the_date_of_its_input_is_fresh_and_a_leftover_is_not(lab):
    lab.write("input", "text")
    os.utime(lab.folder / "input", (1e9, 1e9))
    lab.write("p.sh", '[ "$1" = 3 ] || { head -c "$1" /dev/zero > out; touch -r input out; }')
    lab.setup('command = "sh p.sh {n}"' + SIZE.format("out"), n=[1, 2, 3])
    assert [run.metrics.get("bytes") for run in lab.succeed()] == [1, 2, None]


def test_the_size_of_a_build_serves_all_its_runs(lab):
    lab.write("b.sh", 'head -c "$1" /dev/zero > "$2"')
    run = 'build = "sh b.sh {n} {build_dir}/main"\ncommand = "true {m}"'
    lab.setup(run + SIZE.format("{build_dir}/main"), n=[5, 5, 7], m=[1, 2, 1])
    assert sorted(run.metrics["bytes"] for run in lab.succeed("--jobs", 2)) == [5, 5, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[metrics]\nbytes = { builtin = "file_size" }', "file_size needs a file"),
        ('[metrics]\nfile_size = { file = "x", unit = "kB" }', "measured in B"),
        ("success_codes = []", "from 0 to 255"),
        ("success_codes = [256]", "from 0 to 255"),
        ("success_codes = 10", "a list of whole numbers"),
        ('prepare = "no-such-program"', "[run], prepare"),
    ],
)
def test_mistakes_are_refused_before_any_run(lab, text, message):
    lab.setup(f'command = "true {{n}}"\n{text}', n=[1])
    assert message in lab.refuse()


def test_success_codes_replace_0_for_the_command_alone(lab):
    run = 'shell = true\ncommand = "exit {n}"\nprepare = "true"\ncheck = "true"\nwarmup = 1\nsuccess_codes = [10, 20]'
    lab.setup(run, n=[10, 0, 20, 1])
    assert [run.status for run in lab.succeed()] == ["ok", "failed", "ok", "failed"]
    lab.edit("[10, 20]", "[20, 10]")
    assert len(lab.succeed()) == 4 and read_journal(lab.out).number == 1
    lab.edit("[20, 10]", "[0, 10]")
    assert [run.status for run in lab.succeed()] == ["ok", "ok", "failed", "failed"]


@pytest.mark.parametrize("executor", ["local", "submitit-local"])
def test_prepare_comes_before_every_run_and_warm_up_and_is_not_read(lab, executor):
    lab.write("in", "{n}")
    lab.write("reset.sh", 'echo "prepare $N $(cat "$1")" >> ledger; echo "time: 1"')
    lab.write("p.sh", 'echo run >> ledger; echo "time: 2"')
    lab.setup(
        f'executor = "{executor}"\nwarmup = 1\nenv = {{ N = "{{n}}" }}\ntemplates = {{ "{{run_dir}}/in" = "in" }}\n'
        'prepare = "sh reset.sh {run_dir}/in"\ncommand = "sh p.sh"\n'
        "[metrics]\ntime = { pattern = 'time: (.)', take = 'sum' }",
        n=[4],
    )
    assert [run.metrics for run in lab.succeed()] == [{"time": 2}]
    assert lab.lines() == ["prepare 4 4", "run"] * 2


def test_a_failed_preparation_fails_its_run_and_an_edited_one_is_another_program(lab):
    lab.write("reset.sh", '[ "$1" = 1 ] || { echo "no cache"; exit 3; }')
    lab.setup('prepare = "sh reset.sh {n}"\ncommand = "true"', n=[1, 2])
    failed = lab.succeed()[1]
    assert (failed.cause, failed.detail) == ("prepare", "the preparation exited with status 3")
    assert failed.extra["output"] == "no cache"
    assert lab.measure("--dry-run").out.splitlines()[:2] == ["sh reset.sh 1", "true"]
    lab.write("reset.sh", "true")
    assert [run.status for run in lab.succeed()] == ["ok", "ok"] and read_journal(lab.out).number == 2
