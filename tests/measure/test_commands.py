"""How options reach a program."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence.core.errors import InfluenceError
from influence.measure.settings import read_settings
from influence.measure.settings.command import CommandLine
from influence.measure.settings.placeholders import Placeholders, Values
from influence.measure.settings.resources import seconds_in
from influence.space.options.choice import ChoiceOption
from influence.space.space import Space

AWKWARD = ["a b", 'it\'s "q"', "x; touch hit", "$(touch hit) `touch hit`", "=1+1", "* {n} \\"]
SPACE = Space.from_dict(
    {
        "options": {
            "simd": {"values": [False, True], "flag": "--simd"},
            "check": [False, True],
            "smoother": ["gs", "sor"],
            "omega": {"values": [0.5, 1.25], "when": "smoother == 'sor'", "flag": "--omega {}"},
            "sweeps": {"values": [1, 2], "default": 2, "when": "smoother == 'sor'"},
        }
    }
)
ON = {"simd": True, "check": True, "smoother": "sor", "omega": 1.25, "sweeps": 1}
OFF = {"simd": False, "check": False, "smoother": "gs", "omega": None, "sweeps": None}


def argv(command, configuration):
    return CommandLine.read(command, False, Placeholders(SPACE.options)).argv(Values(configuration, {}))


@pytest.mark.parametrize(
    ("command", "on", "off"),
    [
        ("p {simd} {omega}", ["--simd", "--omega", "1.25"], []),
        ("p {check} -DC={check:d}", ["true", "-DC=1"], ["false", "-DC=0"]),
        ("p --sweeps {sweeps} ''", ["--sweeps", "1", ""], ["--sweeps", "2", ""]),
        (["p", "a {smoother}", 3], ["a sor", "3"], ["a gs", "3"]),
        ("p '{{print}}' {} ${HOME} \\\n x", ["{print}", "{}", "${HOME}", "x"], None),
        ("""p '{"a": {"b": {sweeps}}}' '{{"b": {sweeps}}}'""", ['{"a": {"b": 1}}', '{"b": 1}'], None),
        ("p {omega:.3f} ';'", ["1.250", ";"], None),
    ],
)
def test_placeholders_become_arguments(command, on, off):
    assert argv(command, ON) == ["p", *on]
    assert off is None or argv(command, OFF) == ["p", *off]


@given(st.text(st.sampled_from("a '\"`$();&|\\*\n{}#~é"), max_size=12))
def test_any_value_survives_every_kind_of_shell_quoting(value):
    line = """printf '%s\\0' {v} "<{v}>" '<{v}>' \\'{v} "$(printf '%s.' {v})" "it's"{v}"""
    command = CommandLine.read(line, True, Placeholders([ChoiceOption("v", (value, "other"))]))
    printed = subprocess.run(command.argv(Values({"v": value}, {})), capture_output=True, check=True).stdout.decode()
    assert printed.split("\0")[:-1] == [value, f"<{value}>", f"<{value}>", f"'{value}", f"{value}.", f"it's{value}"]


@pytest.mark.parametrize(
    ("executor", "shell"),
    [
        ("local", "false"),
        ("local", "true"),
        ("submitit-local", "true"),
        pytest.param("slurm", "false", marks=pytest.mark.slurm),
        pytest.param("slurm", "true", marks=pytest.mark.slurm),
    ],
)
def test_awkward_values_arrive_as_one_unchanged_argument(lab, executor, shell):
    values = [" ".join(AWKWARD), "plain"][: 1 if executor == "submitit-local" else 2]
    values += AWKWARD if executor == "local" else []
    lab.write("show.sh", 'printf "%s\\0" "$@" "$V"')
    launcher = "srun " if executor == "slurm" else ""
    run = f'command = "{launcher}sh show.sh {{v}} --v={{v}}"\nenv = {{ V = "{{v}}" }}\nexecutor = "{executor}"'
    lab.setup(f"[options]\nv = {json.dumps([*values, 'z'])}\n[run]\n{run}\nshell = {shell}", v=values)
    runs = lab.succeed()
    assert [run.configuration["v"] for run in runs] == values
    for run, value in zip(runs, values, strict=True):
        seen = (lab.out / "runs" / f"{run.id:06d}" / "stdout.txt").read_text()
        assert seen.split("\0")[:-1] == [value, f"--v={value}", value]
    assert not (lab.folder / "hit").exists()


def test_exported_text_cannot_become_a_formula(lab):
    lab.setup('command = "true {v}"', v=["=1+1", "@SUM(A1)", "+x", "-O2"])
    lab.succeed()
    assert [row["v"] for row in lab.rows] == ["'=1+1", "'@SUM(A1)", "'+x", "'-O2"]


def test_templates_keep_their_own_braces_and_bytes(lab):
    (lab.folder / "in.txt").write_bytes(b"int a[][1] = {{1}, {NULL}};\r\n\xe9 {tile} {{ tile }} ${HOME}\r\n")
    lab.setup('command = "cat {run_dir}/f"\ntemplates = { "{run_dir}/f" = "in.txt" }', tile=[8])
    lab.succeed()
    assert (lab.out / "runs/000001/stdout.txt").read_bytes() == b"int a[][1] = {{1}, {NULL}};\r\n\xe9 8 8 ${HOME}\r\n"
    lab.write("in.txt", "{tiel}")
    assert "Did you mean 'tile'" in lab.refuse()


def test_the_variable_of_an_absent_flag_is_unset(lab, monkeypatch):
    monkeypatch.setenv("FAST", "inherited")
    lab.write("p.sh", 'echo "${FAST-unset}" >> ledger')
    options = '[options]\nfast = { values = [false, true], flag = "yes" }\n'
    lab.setup(options + '[run]\ncommand = "sh p.sh"\nenv = { FAST = "{fast}" }', fast=[0, 1])
    lab.succeed()
    assert lab.lines() == ["unset", "yes"]


def test_dry_run_prints_each_build_once_and_touches_nothing(lab):
    lab.setup(
        'build = "cc -O{o} -o {build_dir}/p"\ncommand = "{build_dir}/p {n}"\nenv = { N = "a {n}" }', o=[1, 1], n=[1, 2]
    )
    lines = lab.measure("--dry-run", "--json").json["commands"]
    assert [line.split()[0] for line in lines] == ["cc", "N='a", "N='a"]
    assert lines[2].endswith("/p' 2")
    assert not lab.out.exists()


@pytest.mark.parametrize(
    ("run", "metrics", "message"),
    [
        ({"command": "p {smother}"}, {}, "names no option. Did you mean 'smoother'"),
        ({"command": "p {smoother:d}"}, {}, "does not fit"),
        ({"command": "p | tee log"}, {}, "shell = true"),
        ({"command": "p 'open"}, {}, "Check its quotes"),
        ({"command": " "}, {}, "empty"),
        ({"command": [["p"]]}, {}, "not a list of arguments"),
        ({"comand": "p"}, {}, "Did you mean 'command'"),
        ({"command": "p", "timeout": "60"}, {}, "must be a number"),
        ({"command": "p", "table": "t.csv"}, {}, "both"),
        ({"command": "p", "precision": 5}, {}, "5% is 0.05"),
        ({"command": "p", "nodes": 2}, {}, 'executor = "slurm"'),
        ({"command": "p", "executor": "slurm", "time": "1h"}, {}, "not a time limit"),
        ({"command": "p", "executor": "slurm", "sbatch": {"array": "1-2"}}, {}, "itself"),
        ({"command": "p", "executor": "slurm", "sbatch": {"out": "log"}}, {}, "itself"),
        ({"command": "p", "executor": "slurm", "sbatch": {"cluster": "a,b"}}, {}, "one cluster"),
        ({"command": "p", "executor": "slurm", "sbatch": {"cluster": "{smoother}"}}, {}, "one cluster"),
        ({"command": "p", "executor": "slurm", "sbatch": {"cluster": "a", "clusters": "b"}}, {}, "one cluster"),
        ({"command": "p", "executor": "slurm", "partition": "a\nrm x"}, {}, "line breaks"),
        ({"command": "{build_dir}/p"}, {}, "no build"),
        ({"command": "./p", "build": "make S={smoother}"}, {}, "overwrite another"),
        ({"command": "p", "templates": {"a": "a"}}, {}, "its own template"),
        ({"command": "p", "cutoff": 3}, {"size": {"pattern": "(.)"}}, "cutoff needs"),
        ({"command": "p"}, {"t": {"pattern": "(a"}}, "not valid"),
        ({"command": "p"}, {"t": {"pattern": "(a)(b)"}}, "2 groups"),
        ({"command": "p"}, {"t": {"pattern": "a", "json": "a"}}, "several sources"),
        ({"command": "p"}, {"peak_memry": {}}, "Did you mean 'peak_memory'"),
        ({"command": "p"}, {"time": {"unit": "ms"}}, "measured in s"),
        ({"command": "p"}, {"t": {"expression": "later"}, "later": {"json": "a"}}, "unknown option or earlier metric"),
        ({"command": "p"}, {"simd": {"json": "a"}}, "Rename the metric"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, run, metrics, message):
    with pytest.raises(InfluenceError) as refused:
        read_settings(run, metrics, SPACE, tmp_path)
    assert message in str(refused.value)
    assert refused.value.where


@given(st.lists(st.sampled_from([*"{}'\"\\ $(:d|", "simd", "omega", "{sweeps}", "\0"]), max_size=12), st.booleans())
def test_any_command_is_read_or_refused(pieces, shell):
    try:
        settings = read_settings({"command": "".join(pieces), "shell": shell}, {}, SPACE, ".")
    except InfluenceError as error:
        assert error.fix
    else:
        assert "\0" not in settings.command_line(ON) + settings.command_line(OFF)


def test_time_limits_take_all_six_forms_of_sbatch():
    forms = {"90": 90, "2:30": 3, "1:30:00": 90, "1-2": 1560, "1-2:05": 1565, "1-0:00:01": 1441}
    assert {form: seconds_in(form) / 60 for form in forms} == forms
