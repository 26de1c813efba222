"""Commands, paths and output, as people and programs spell them."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import Space
from influence.report.privacy.levels import distinct_names
from influence.report.privacy.places import Places
from influence.report.privacy.secrets import Secrets
from influence.report.privacy.variables import EnvironmentVariables, from_environment

SPACE = Space.from_dict({"options": {"n": [1, 2]}})


def hidden(command, shell=True):
    return EnvironmentVariables(SPACE).hide({"command": command, "shell": shell})["command"]


@pytest.fixture
def places(monkeypatch):
    monkeypatch.setenv("HOME", "/gpfs/g7/ada")
    monkeypatch.setenv("LOGNAME", "ada")

    def make(folder="/gpfs/g7/ada/my work/study", words=(), anonymous=False):
        return Places(Path(folder), ["node7.example.org"], words, anonymous=anonymous)

    return make


@pytest.mark.parametrize(
    "command",
    [
        "A=SECRET B={n} ./solve size=3",
        "cd x && A=SECRET ./solve | B=SECRET tee log; (C=SECRET x)\nD=SECRET y",
        "export A=SECRET B=SECRET; if true; then C=SECRET x; fi",
        "A=SECRET \\\n  B=SECRET ./solve 2>&1",
        "mpirun -np 2 /usr/bin/env -u X A=SECRET ./solve N=4",
        "mpirun -x A=SECRET -genv B SECRET -np {n} ./solve",
        "x $(A=SECRET y) && ssh far B=SECRET y; make C=gcc",
        "docker run -e A=SECRET image --token SECRET --max-tokens 5",
    ],
)
@pytest.mark.parametrize("value", ["s3", "'a; b'", '"a \\" b"', "$(cat a | tr x y)", '"$(echo "a b")"', "a\\ b#c"])
def test_only_the_values_of_variables_leave_a_command(command, value):
    assert hidden(command.replace("SECRET", value)) == command.replace("SECRET", "'(hidden)'")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (["env", "A=a b", "./solve", 3], ["env", "A=(hidden)", "./solve", "3"]),
        (["bash", "-lc", "A=1 ./solve {n}"], ["bash", "-lc", "A='(hidden)' ./solve {n}"]),
        (["srun", "--export=ALL,A=1,B={n}"], ["srun", "--export=ALL,A=(hidden),B={n}"]),
        (["x", "--api-key=1", "db://me:pw@db/a"], ["x", "--api-key=(hidden)", "db://(hidden)@db/a"]),
        (["ssh", "far", "cd x; A=1 y"], ["ssh", "far", "cd x; A='(hidden)' y"]),
        (["python", "-c", "a=1"], ["python", "-c", "a=1"]),
        ("make CC=gcc -j{n} # it's old\n./solve '#1'", "make CC=gcc -j{n} \n./solve '#1'"),
    ],
)
def test_other_ways_to_pass_a_value(command, shown):
    assert hidden(command) == shown


@given(st.text("A=s '\"\\$();#\n{}n`-", max_size=30))
def test_a_leading_assignment_is_hidden_whatever_follows(rest):
    assert hidden(f"KEY=zq ./solve {rest}").startswith("KEY='(hidden)' ./solve")


def test_a_shell_gives_the_readers_values_to_the_command():
    line = from_environment("A='(hidden)' env 'B=(hidden)' printenv A B")
    env = {"A": "a  b", "B": "*", "PATH": "/usr/bin:/bin"}
    assert subprocess.run(["/bin/sh", "-c", line], env=env, capture_output=True, text=True).stdout == "a  b\n*\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cd /gpfs/g7/ada/my work/study; /gpfs/g7/ada/my work/study/bin/x.", "cd .; ./bin/x."),
        ("-I/gpfs/g7/ada/my work/include -isystem/gpfs/g7/ada/a/b", "-I../include -isystem.../b"),
        ("/gpfs/g7/ada/my work/study2/a", "../study2/a"),
        ('File "/gpfs/g7/ada/.venv/lib/a.py", line 3', 'File ".../a.py", line 3'),
        ("~/a/b $HOME/a/b ${HOME}/a/b ~bob/a/b", ".../b .../b .../b .../b"),
        ("/home/bob/a/b:/Users/bob/c,file:///nfs/users/bob/d", ".../b:.../c,file://.../d"),
        ("/scratch/ada/run/a /home/bob", ".../a ..."),
        ("ada@node7.example.org: node7 node77 adam --ada {ada}", "(user)@(host): (host) node77 adam --ada {ada}"),
        *((same, same) for same in ("/usr/bin/cc /dev/shm ../a/b 1/n MB/s ~1/2", "{run_dir}/a https://a.org/home/b")),
    ],
)
def test_paths_are_relative_to_the_study_and_name_no_one(text, shown, places):
    assert places().text(text) == shown


def test_a_study_outside_the_home_gives_no_way_into_it(places):
    assert places("/gpfs").text("/gpfs/g7/ada/a/b /gpfs/c") == ".../b ./c"
    assert places("/proj/p1/study").text("/proj/p1/data /proj/p2/data") == "../data /proj/p2/data"
    assert places(words={"ada"}).text("ada is an option") == "ada is an option"


def test_an_anonymous_text_names_no_host_and_no_folder(places):
    text = "on node7: /home/ada/bin/solve --in=/opt/x/a.mtx ./b/c ../d e/f.c ./g 1/n MB/s https://example.org/a/b.c"
    shown = "on (host): solve --in=a.mtx c d f.c ./g 1/n MB/s https://example.org/a/b.c"
    assert places(anonymous=True).text(text) == shown


def test_values_that_differ_keep_different_names(places):
    names = distinct_names(["/home/a/x", "/home/b/x", ".../x", "/home/a/gcc/y", "/home/a/icc/y"], places().paths)
    assert list(names.values()) == [".../x (2)", ".../x (3)", ".../x", ".../gcc/y", ".../icc/y"]


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("1 of 10 failed: N is 1, N=12, cannot close lu", "1 of 10 failed: N is (hidden), N=12, cannot close lu"),
        ("4711 took 0.4711 s at 14711", "(hidden) took 0.4711 s at 14711"),
        ("bad key 'k9f3a9c1e55d0aa... for flexserver", "bad key '(hidden)... for (hidden)"),
        ("aa71b2 is wrong", "(hidden) is wrong"),
        ("+ OTHER=a b\nITERATIONS=40", "+ OTHER=(hidden)\nITERATIONS=40"),
        ('{"password": "a", "size": "b"}', '{"password": "(hidden)", "size": "b"}'),
    ],
)
def test_output_loses_the_values_and_nothing_else(output, shown):
    values = {"N": "1", "BIND": "close", "S": "lu", "ID": "4711", "K": "k9f3a9c1e55d0aa71b2", "L": "27000@flexserver"}
    assert Secrets(values.items(), {"lu"}).hide_in_output(output) == shown
