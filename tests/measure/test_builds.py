"""Builds are made once, shared, kept, and never timed."""

import pytest

BUILD = """
    echo "$1 ${N-none} ${FIXED-none}" >> builds
    [ "$1" = 3 ] && [ ! -e mended ] && { echo "no such level" >&2; exit 1; }
    echo "echo time: $1" > "$2/p"
"""
STUDY = """
build = "sh build.sh {level} {build_dir}"
command = "sh {build_dir}/p"
env = { N = "{n}", FIXED = "yes" }
[metrics]
time = { pattern = 'time: (.*)' }
"""


@pytest.mark.parametrize("jobs", [1, 3])
def test_one_build_for_each_setting_of_the_options_it_names(lab, jobs):
    lab.write("build.sh", BUILD)
    lab.setup(STUDY, level=[1, 1, 1, 2, 2, 3, 3], n=[1, 2, 3, 1, 2, 1, 2])
    runs = lab.succeed("--jobs", jobs)
    assert sorted(lab.lines("builds")) == ["1 none yes", "2 none yes", "3 none yes"]
    assert all(run.metrics["time"] == run.configuration["level"] for run in runs if run.configuration["level"] < 3)
    failed = [run for run in runs if run.configuration["level"] == 3]
    assert [(run.status, run.cause, run.extra["output"]) for run in failed] == [
        ("failed", "build", "no such level")
    ] * 2


def test_builds_outlast_a_resume_and_a_failed_one_is_retried_only_on_request(lab):
    lab.write("build.sh", BUILD)
    lab.setup(STUDY, level=[1, 3], n=[1, 2])
    lab.succeed()
    lab.write("mended", "")
    lab.plan.write_text("level,n\n1,2\n3,1\n")
    assert [run.status for run in lab.succeed()] == ["ok", "failed", "ok", "failed"]
    assert len(lab.lines("builds")) == 2
    assert [run.status for run in lab.succeed("--retry-failed")[4:]] == ["ok", "ok"]
    assert len(lab.lines("builds")) == 3


def test_neither_build_nor_check_counts_as_the_run(lab):
    lab.write("spin.py", "import time\nwhile time.process_time() < 0.3: pass")
    steps = 'build = "{python} -S spin.py"\ncheck = "{python} -S spin.py"\ncommand = "true {n}"'
    lab.setup(steps + "\n[metrics]\ncpu_time = {}", n=[1])
    assert lab.succeed()[0].metrics["cpu_time"] < 0.15


def test_a_header_template_and_build_env_name_options_too(lab):
    lab.write("h.in", "TILE={tile}")
    lab.write("build.sh", '. "$1/h"; echo "$TILE $CFLAGS" >> builds')
    lab.setup(
        """build = "sh build.sh {build_dir}"
        build_env = { CFLAGS = "-O{o}" }
        templates = { "{build_dir}/h" = "h.in" }
        command = "true {n}"
        """,
        tile=[8, 8, 8, 16],
        o=[1, 1, 2, 2],
        n=[1, 2, 1, 1],
    )
    lab.succeed()
    assert lab.lines("builds") == ["8 -O1", "8 -O2", "16 -O2"]


def test_a_killed_build_is_not_taken_for_a_finished_one(lab):
    lab.write("build.sh", 'ls "$1" >> found; touch "$1/half"; echo >> builds; [ -e go ] || sleep 600')
    lab.setup('build = "sh build.sh {build_dir}"\ncommand = "true {n}"', n=[1])
    driver = lab.start()
    lab.until(lambda: lab.lines("builds"))
    driver.kill()
    driver.join()
    lab.write("go", "")
    assert [run.status for run in lab.succeed()] == ["ok"]
    assert (len(lab.lines("builds")), lab.lines("found")) == (2, [])


def test_an_edited_source_is_built_again(lab):
    lab.write("build.sh", BUILD)
    lab.setup(STUDY, level=[1], n=[1])
    lab.succeed()
    lab.write("build.sh", BUILD + "true")
    assert "build.sh changed" in lab.measure().err
    assert len(lab.lines("builds")) == 2


def test_runs_that_wait_for_a_build_do_not_wait_for_its_first_run(lab):
    lab.write("p.sh", "echo >> ledger; until [ $(wc -l < ledger) = 2 ]; do sleep 0.02; done")
    lab.setup('build = "true"\ncommand = "sh p.sh {n}"\ntimeout = 30', n=[1, 2])
    assert [run.status for run in lab.succeed("--jobs", 2)] == ["ok", "ok"]
