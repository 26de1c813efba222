"""Reading metrics from a run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence.measure.worker import output
from influence.measure.worker.readers import Reader, Unreadable

TIME = "\n[metrics]\ntime = { pattern = 'time: (\\S+)' }\n"


def read(*chunks, **source):
    reader = Reader({"pattern": None, "json": None, "file": None, "take": "last"} | source)
    capture = output.Capture([reader])
    for chunk in chunks:
        capture.feed(chunk)
    capture.finish()
    return reader.value()


@pytest.mark.parametrize(
    ("text", "source", "value"),
    [
        (b"t: 1\nt: 2.5,\n", {"pattern": r"t: (\S+)"}, 2.5),
        (b"t: nan\nt: -1.5D+03\n", {"pattern": r"t: (\S+)"}, -1500),
        (b"\xff\x00\r\nt: 4\r\n", {"pattern": r"^t: (\S+)$"}, 4),
        (b"t: 1\nt: 5\nt: 3\n", {"pattern": r"t: (\S+)", "take": "max"}, 5),
        (b"t: 1\nt: 5\nt: 3\n", {"pattern": r"t: (\S+)", "take": "mean"}, 3),
        (b"t: 1\nt: x\n", {"pattern": r"t: (\S+)", "take": "first"}, 1),
        (b'[info] x\n{"t": 1}\n{"t": oops\n{"t": 2}\n{"other": 3}\n', {"json": "t"}, 2),
        (b'{\n "results": [\n  {"mean": 7},\n  {"mean": 8}\n ]\n}', {"json": "results.0.mean"}, 7),
        (b'\xef\xbb\xbf{"a.b": "6"}', {"json": "a.b"}, 6),
        (b" 9.5\n\n", {}, 9.5),
    ],
)
def test_values_are_found(text, source, value):
    assert read(text, **source) == value


@pytest.mark.parametrize("found", ["nan", "inf", "1e999", "1,234", "12ms", "1_0", "--"])
def test_what_is_not_plainly_a_number_is_never_guessed(found):
    with pytest.raises(Unreadable, match="not a finite number"):
        read(f"t: 1\nt: {found}\n".encode(), pattern=r"t: (\S+)")


@given(
    st.lists(st.integers(0, 10**6), min_size=1, max_size=60), st.integers(1, 50), st.sampled_from(["\n", "\r\n", " "])
)
def test_each_match_counts_once_however_the_stream_is_cut(numbers, size, end):
    text = "".join(f"é t={number};{end}" for number in numbers).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(output, "_BLOCK", 80)
        patch.setattr(output, "_OVERLAP", 20)
        chunks = [text[start : start + size] for start in range(0, len(text), size)]
        assert read(*chunks, pattern=r"t=(\d+)", take="sum") == sum(numbers)


def test_a_pattern_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(output, "_SEARCH_SECONDS", 0.05)
    with pytest.raises(Unreadable, match="searching the output"):
        read(b"a" * 100, pattern=r"(a+)+b")


def test_all_kinds_of_metric_together(lab):
    lab.write("p.sh", 'echo "{\\"work\\": {\\"flops\\": $1}}"; echo "time: 0.5" >&2; echo "e = 0.25" > "$2"')
    lab.setup(
        f"""command = "sh p.sh {{n}} {{run_dir}}/e"{TIME}
        flops = {{ json = "work.flops" }}
        error = {{ file = "{{run_dir}}/e", pattern = 'e = (.*)' }}
        rate = {{ expression = "flops / time + n", goal = "max" }}
        """,
        n=[3],
    )
    assert lab.succeed()[0].metrics == {"time": 0.5, "flops": 3, "error": 0.25, "rate": 9}


def test_builtins_are_the_program_s_own(lab):
    lab.write("p.py", "import sys, time\nblock = b'x' * (int(sys.argv[1]) << 20)\ntime.sleep(0.2)")
    lab.setup('command = "{python} -S p.py {mb}"\n[metrics]\ntime = {}\ncpu_time = {}\npeak_memory = {}', mb=[60, 0])
    large, small = (run.metrics for run in lab.succeed())
    assert 60 < large["peak_memory"] < 90
    assert small["peak_memory"] < 30  # far below this test's own process
    assert small["time"] >= 0.2 + 0.5 * small["cpu_time"] > 0.2


def test_a_result_file_of_an_earlier_run_is_not_read_again(lab):
    lab.write("p.sh", '[ "$1" = 2 ] || echo 5 > result')
    lab.setup('command = "sh p.sh {n}"\n[metrics]\nt = { file = "result" }', n=[1, 2, 3])
    assert [run.status for run in lab.succeed()] == ["ok", "failed", "ok"]
    assert "did not write result" in lab.runs[1].detail
    assert "overwrite each other" in lab.refuse("--jobs", 2)


def test_a_metric_in_the_middle_of_a_flood_is_found_and_little_is_kept(lab):
    lab.write("p.sh", "head -c 30000000 /dev/zero; echo 'time: 7'; head -c 30000000 /dev/zero; echo end")
    lab.setup('command = "sh p.sh {n}"' + TIME, n=[1])
    assert lab.succeed()[0].metrics == {"time": 7}
    kept = (lab.out / "runs/000001/stdout.txt").read_bytes()
    assert len(kept) < 1_100_000
    assert b"bytes left out" in kept
    assert kept.endswith(b"end\n")


def test_a_fast_wrong_answer_is_a_failure_even_after_a_right_one(lab):
    lab.write("p.sh", '[ "$1" = 2 ] && [ -e seen ] && echo wrong || echo right; [ "$1" = 1 ] || touch seen')
    lab.setup('command = "sh p.sh {n}"\ncheck = "grep -q right"\nrepeats = 3', n=[1, 2])
    status = lab.measure("--json").json
    assert status["statuses"]["ok"] == status["statuses"]["failed"] == 1
    assert status["best"][0]["configuration"] == {"n": 1}
    assert [run.cause for run in lab.runs if run.configuration["n"] == 2] == ["", "check"]


def test_an_undefined_expression_fails_its_run_only(lab):
    lab.setup('command = "true {n}"\n[metrics]\nx = { expression = "1 / n" }', n=[2, 0])
    assert [(run.status, run.metrics) for run in lab.succeed()] == [("ok", {"x": 0.5}), ("failed", {})]


def test_a_table_is_replayed_with_its_repeats_and_failures(lab):
    lab.write("runs.csv", "n,time,status\n1,5,ok\n1,7,ok\n2,,timeout\n3,9,ok\n")
    lab.setup('table = "runs.csv"\n[metrics]\ntime = {}\ndouble = { expression = "2 * time" }', n=[1, 2, 4])
    lab.edit("[1, 2, 4]", "[1, 2, 3, 4]")
    found = sorted((run.configuration["n"], run.status, run.metrics.get("double", 0)) for run in lab.succeed())
    assert found == [(1, "ok", 10), (1, "ok", 14), (2, "timeout", 0), (4, "failed", 0)]
    lab.write("runs.csv", "n,time\n1,6\n3,9\n")
    assert [run.metrics["time"] for run in lab.succeed() if run.status == "ok"] == [6]
