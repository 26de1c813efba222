"""Runs from before a change of the program never compete with runs after it."""

import json
import math
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from influence import Space, Study, load_model, read_measurements
from influence.core.metric import Metric
from influence.study.change_detection import RUNS, agrees, judge
from influence.trials import Result, Trial

pytestmark = pytest.mark.usefixtures("no_pictures")

STUDY = """
[options]
n = { min = 1, max = 12, default = 12 }
[run]
command = "sh p.sh {n}"
[metrics]
time = { pattern = 'time: (\\S+)', unit = "s" }
"""
# The time is 10 n. What the file names cannot show comes in through SLOW, one n that takes ten times as long, and LOAD.
PROGRAM = """
echo "$1" >> calls
[ -z "$DOWN" ] || { echo "no licence" >&2; exit 1; }
t=$((10 * $1 * ${LOAD:-1}))
[ "$1" != "${SLOW:-0}" ] || t=$((10 * t))
echo "time: $t"
"""
OUT = Path("study.influence")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.toml").write_text(STUDY)
    Path("p.sh").write_text(PROGRAM)


@pytest.fixture
def tune(cli):
    return lambda *flags: cli("tune", "study.toml", "--json", *flags).json


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


def best(result):
    return result["best"]["configuration"], result["best"]["measured"]


def calls():
    return Path("calls").read_text().split()


def journaled():
    return sum(json.loads(line)["type"] == "run" for line in (OUT / "journal.jsonl").read_text().splitlines())


def test_after_an_edit_the_old_winner_neither_wins_nor_enters_the_formula(tune, cli):
    assert best(tune()) == ({"n": 1}, 10)
    edit("p.sh", "SLOW:-0", "SLOW:-1")
    result = tune()
    assert best(result) == ({"n": 2}, 20) and result["speedup"] == 6
    assert journaled() == len(calls())
    assert set(pd.read_csv(OUT / "measurements.csv").query("n == 1").time) == {100}
    assert cli("optimize", OUT, "--json").json["best"]["configuration"] == {"n": 2}


def test_undoing_an_edit_brings_the_runs_back(tune):
    tune()
    edit("p.sh", "SLOW:-0", "SLOW:-1")
    tune()
    edit("p.sh", "SLOW:-1", "SLOW:-0")
    made = len(calls())
    assert best(tune()) == ({"n": 1}, 10) and len(calls()) == made


def test_the_earlier_runs_guide_the_search(tune):
    edit("study.toml", "max = 12, default = 12", "max = 40, default = 40")
    edit("p.sh", "10 * $1", "(10 + $1 * 17 % 23 + ($1 < 9 || $1 > 12) * 100)")
    tune()
    edit("p.sh", "(10 +", "(11 +")

    def found(*flags):
        return tune("-n", 4, *flags)["best"]["measured"] < 100

    assert found() and not all(found("--seed", seed, "--out", f"unguided{seed}") for seed in range(3))


@pytest.mark.skipif(not shutil.which("cc") or not shutil.which("make"), reason="needs a C compiler and make")
@pytest.mark.parametrize("build", ["cc -Iinclude -DN={n} main.c -o {build_dir}/p", "make N={n} TO={build_dir}"])
def test_a_header_that_no_command_names_is_built_again(tune, build):
    Path("include").mkdir()
    Path("include/slow.h").write_text("#define SLOW 0\n")
    Path("kernel.h").write_text("#include <slow.h>\n")
    Path("Makefile").write_text("all:\n\tcc -Iinclude -DN=$(N) $(wildcard *.c) -o $(TO)/p\n")
    main = 'int main(void) { printf("time: %d", N == SLOW ? 100 * N : 10 * N); }'
    Path("main.c").write_text(f'#include <stdio.h>\n#include "kernel.h"\n{main}\n')
    edit("study.toml", "max = 12, default = 12", "max = 3, default = 3")
    edit("study.toml", '"sh p.sh {n}"', f'"{{build_dir}}/p"\nbuild = "{build}"')
    assert best(tune()) == ({"n": 1}, 10)
    edit("include/slow.h", "0", "1")
    assert best(tune()) == ({"n": 2}, 20)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("{python} -B main.py {n}", {"main.py": "from lib import cost", "lib/cost.py": "print('time:', 1)"}),
        ("sh p.sh {n}", {"p.sh": '. "$(dirname "$0")/lib/more.sh"', "lib/more.sh": "echo time: 1"}),
        ("sh p.sh {n} case.dat", {"p.sh": 'cat "$2"', "case.dat": "time: 1"}),
        ("sh p.sh {n}", {"p.sh": "cat case.dat", "case.dat": "time: 1"}),
    ],
    ids=["imported", "sourced", "named input", "unnamed input"],
)
def test_an_edit_is_found_wherever_the_program_reads(tune, command, files):
    Path("lib").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    edit("study.toml", "sh p.sh {n}", command)
    edit("study.toml", "max = 12, default = 12", "max = 2")
    assert tune()["best"]["measured"] == 1
    edit(list(files)[-1], "1", "7")
    assert tune()["best"]["measured"] == 7


def test_other_files_and_what_the_program_writes_change_nothing(tune):
    for name in ("plot.py", "notes.txt", "result.dat", "config.h", "trace.txt"):
        Path(name).write_text("")
    edit("p.sh", '\necho "$1"', '# see plot.py\necho $1 > config.h; cp config.h "$2"; cp config.h trace.txt\necho "$1"')
    edit("study.toml", "{n}", "{n} result.dat")
    first, made = tune(), len(calls())
    Path("plot.py").write_text("import this")
    Path("notes.txt").write_text("fast")
    assert tune() == first and len(calls()) == made == first["runs"]


def test_a_program_that_rewrites_its_own_source_is_still_tuned(tune):
    Path("kernel.c").write_text("")
    edit("p.sh", '\necho "$1"', 'cp calls kernel.c\necho "$1"')
    Path("calls").write_text("0\n")
    assert best(tune()) == ({"n": 1}, 10)
    made = len(calls())
    assert best(tune()) == ({"n": 1}, 10) and len(calls()) == made


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_edit_while_the_study_runs(tune, monkeypatch, jobs):
    Path("next").write_text(PROGRAM.replace("10 * $1", "10 * (20 - $1)"))
    monkeypatch.setenv("EDIT", "mv next p.sh")
    edit("p.sh", "\nt=", "\n[ $(wc -l < calls) -lt 6 ] || $EDIT\nt=")
    assert best(tune("--jobs", jobs)) == ({"n": 12}, 80)
    table = pd.read_csv(OUT / "measurements.csv")
    assert (table.time == 10 * (20 - table.n)).all()


def test_a_change_that_no_file_shows_is_found_by_measuring(tune, monkeypatch):
    winner = tune("-n", 8)["best"]["configuration"]["n"]
    monkeypatch.setenv("SLOW", str(winner))
    result = tune("-n", 12)
    assert best(result) == ({"n": 2}, 20) if winner == 1 else best(result) == ({"n": 1}, 10)
    assert set(pd.read_csv(OUT / "measurements.csv").query(f"n == {winner}").time) == {100 * winner}
    assert journaled() == len(calls())


def test_the_leaders_are_built_again_to_find_it(tune, monkeypatch):
    edit("study.toml", '"sh p.sh {n}"', '"cat {build_dir}/t"\nbuild = "sh p.sh {n} > {build_dir}/t"\nshell = true')
    winner = tune("-n", 8)["best"]["configuration"]["n"]
    monkeypatch.setenv("SLOW", str(winner))
    assert tune("-n", 12)["best"]["configuration"]["n"] != winner


def test_an_unchanged_program_keeps_its_runs(tune):
    tune("-n", 8)
    before = pd.read_csv(OUT / "measurements.csv")
    assert tune("-n", 12)["measurements"] == 12
    after = pd.read_csv(OUT / "measurements.csv")
    assert after[: len(before)].run_id.equals(before.run_id)
    assert 3 <= (after.run_purpose == "recheck").sum() <= 5


@pytest.mark.parametrize(("before", "now"), [(1, 3), (3, 1)])
def test_a_common_factor_keeps_the_runs_and_favours_neither_side(tune, monkeypatch, before, now):
    monkeypatch.setenv("LOAD", str(before))
    runs = tune("-n", 8)["runs"]
    monkeypatch.setenv("LOAD", str(now))
    result = tune("-n", 12)
    assert best(result) == ({"n": 1}, 10 * now) and result["speedup"] == 12 and not result["best"]["estimated"]
    assert result["runs"] == len(calls()) > runs
    assert load_model(OUT / "model.json").predict(pd.DataFrame({"n": range(1, 13)})) == pytest.approx(
        [10 * now * n for n in range(1, 13)]
    )
    table = read_measurements(OUT / "measurements.csv")
    assert list(table.time) == pytest.approx(list(10 * now * table.n))


def test_a_licence_server_that_is_down_costs_no_run(tune, cli, monkeypatch):
    runs = tune("-n", 8)["runs"]
    monkeypatch.setenv("DOWN", "1")
    call = cli("tune", "study.toml", "-n", 12)
    assert call.code == 2 and "no licence" in call.err
    monkeypatch.delenv("DOWN")
    result = tune("-n", 12)
    assert result["failed"] == 0 and result["runs"] > runs and not (OUT / "revisions").exists()


OTHER_OPTIONS = {
    "added": [("[run]", "m = [1, 2]\n[run]"), ("{n}", "{n} {m}")],
    "renamed": [("n = { min", "size = { min"), ("{n}", "{size}")],
    "removed": [("k = [1, 2]\n", ""), (" {k}", "")],
}


@pytest.mark.parametrize("how", OTHER_OPTIONS)
@pytest.mark.parametrize(
    "flags", [(), ("--from", OUT), ("--from", OUT / "measurements.csv")], ids=["same", "from", "csv"]
)
@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_options_may_be_added_removed_and_renamed(tune, how, flags):
    edit("study.toml", "[run]", "k = [1, 2]\n[run]")
    edit("study.toml", "{n}", "{n} {k}")
    tune("-n", 14)
    for old, new in OTHER_OPTIONS[how]:
        edit("study.toml", old, new)
    result = tune("-n", 4, *flags, *(("--out", "other") if flags else ()))
    assert result["measurements"] == 4 and result["best"]["measured"] <= 20


@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_earlier_runs_of_another_program_are_refused():
    Path("other.csv").write_text("colour,time\nred,1\nblue,2\n")
    with pytest.raises(ValueError, match="no column for 'n'"):
        Study(Space.load("study.toml"), earlier="other.csv")


def test_nothing_speaks_for_a_goal_that_has_changed(tune, cli):
    tune("-n", 8)
    (OUT / "report.html").write_text("the least")
    edit("study.toml", 'unit = "s"', 'goal = "max"')
    Path("plan.csv").write_text("n\n12\n")
    assert cli("measure", "study.toml", "plan.csv").code == 0
    assert not [*OUT.glob("model*"), *OUT.glob("report*")]
    result = tune()
    assert best(result) == ({"n": 12}, 120) and result["measurements"] == 12
    assert load_model(OUT / "model.json").metric_.goal == "max"


def test_a_journal_that_mixed_two_programs_starts_again(tune):
    tune()
    path = OUT / "journal.jsonl"
    notice = {"type": "notice", "kind": "program-changed", "message": "p.sh changed during the study.", "advice": ""}
    path.write_text(path.read_text().replace('"version": 2', '"version": 1') + json.dumps(notice) + "\n")
    made = len(calls())
    assert tune()["runs"] == len(calls()) - made > 0


def recheck_finds_a_change(rng, noise, factors):
    """The true times lie 3% apart. One run in twenty is disturbed, and leaders are picked by their measured times."""

    def result(at, factor, count):
        values = (1.03**at * factor * math.exp(rng.gauss(0, noise)) for _ in range(count))
        runs = (Trial({"n": at}, "ok", {"t": v * (1 + (rng.random() < 0.05) * rng.random())}) for v in values)
        return Result({"n": at}, tuple(runs))

    ranked = sorted((result(at, 1, 1) for at in range(40)), key=lambda one: one.value("t"))
    ranked[0] = Result(ranked[0].configuration, ranked[0].runs + result(ranked[0].configuration["n"], 1, 2).runs)
    chosen, metrics = [*ranked[:3], ranked[20]], [Metric("t")]
    now = [result(old.configuration["n"], factor, RUNS) for old, factor in zip(chosen, factors, strict=True)]
    first = [(old, Result(new.configuration, new.runs[:1])) for old, new in zip(chosen, now, strict=True)]
    pairs = list(zip(chosen, now, strict=True))
    return not agrees(first, ranked[:1], metrics) and judge(pairs, ranked[:1], metrics, metrics).changed


@pytest.mark.parametrize("noise", [0.01, 0.05, 0.15])
def test_noise_and_a_common_factor_are_seldom_taken_for_a_change(noise):
    rng = random.Random(0)

    def rate(*factors):
        return sum(recheck_finds_a_change(rng, noise, factors) for _ in range(200)) / 200

    assert rate(1, 1, 1, 1) <= 0.02 and rate(2, 2, 2, 2) <= 0.03 and rate(0.5, 0.5, 0.5, 0.5) <= 0.03
    assert rate(10, 1, 1, 1) >= 0.95 and rate(10, 10, 10, 1) >= 0.95


def test_what_is_ruled_out_cuts_no_run_short(tune):
    Path("study.toml").write_text('[options]\nwait = [0, 0.6]\n[run]\ncommand = "sleep {wait}"\ncutoff = 3')
    tune()
    assert "stopped" in set(pd.read_csv(OUT / "measurements.csv").status)
    assert tune("--fix", "wait=0.6")["best"]["configuration"] == {"wait": 0.6}


def test_what_is_ruled_out_is_neither_retried_nor_repeated(tune):
    edit("p.sh", "t=$((10 * $1", '[ "$1" != 11 ] || exit 1\nt=$((10 * $1')
    tune()
    edit("study.toml", "[run]", "[run]\nrepeats = 2\nreference_every = 2")
    Path("calls").write_text("")
    tune("--retry-failed", "--where", "n < 7")
    assert set(map(int, calls())) == set(range(1, 7))


def test_a_script_that_is_moved_away_meanwhile_fails_no_configuration(tune, cli):
    edit("p.sh", "t=$((10 * $1", '[ "$(wc -l < calls)" -ne 3 ] || mv p.sh away.sh\nt=$((10 * $1')
    assert "all fail now" in cli("tune", "study.toml").err
    Path("away.sh").rename("p.sh")
    result = tune()
    assert best(result) == ({"n": 1}, 10) and result["failed"] == 0


def test_an_outage_that_fails_even_the_leaders_names_the_way_out(tune, cli):
    edit("p.sh", "t=$((10 * $1", '[ "$(wc -l < calls)" -lt 3 ] || exit 1\nt=$((10 * $1')
    assert "--retry-failed" in cli("tune", "study.toml").err.rpartition("error:")[2]


def test_single_runs_whose_threads_shared_a_core_are_no_change():
    """These are the times of an unchanged OpenMP stencil on a busy machine."""
    times = {1.118: (1.08, 1.143, 1.022), 1.62: (2.074, 2.964, 3.016), 3.246: (0.818, 0.747, 0.751)}

    def result(at, *values):
        return Result({"n": at}, tuple(Trial({"n": at}, "ok", {"t": value}) for value in values))

    pairs = [(result(at, old), result(at, *new)) for at, (old, new) in enumerate(times.items())]
    assert not judge(pairs, [], [Metric("t")], [Metric("t")]).changed
