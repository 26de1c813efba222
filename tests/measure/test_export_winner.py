"""`influence export` of a study: each file is read back by what it is meant for."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from influence import Space, Study
from influence.measure import read_settings
from influence.report.export.script import winner_script
from influence.report.export.values import VALUE_FORMATS

HOSTILE = "a b'c\"d $(touch owned) `touch owned` \\n %s */ ??/ é\n#x;\\"
TIME = "\n[metrics]\ntime = { pattern = 'time: (\\S+)' }\n"
texts = st.text("a '\"\\$`()*?/%;#\n{}=é!~", min_size=1, max_size=12)


def sh(*argv, cwd, **env):
    done = subprocess.run(argv, cwd=cwd, env=os.environ | env, capture_output=True, stdin=subprocess.DEVNULL)
    return done.returncode, done.stdout.decode(errors="surrogateescape"), done.stderr.decode()


def script(folder, run, value="x", **options):
    space = Space.from_dict({"options": {"v": [value, "other"], **options}})
    program = read_settings(run, {}, space, folder)
    text, _ = winner_script(program, space.default, value, folder / "study.toml", folder / "best.sh")
    (folder / "best.sh").write_bytes(text.encode(errors="surrogateescape"))
    return text


def test_the_script_builds_prepares_and_runs_the_winner_from_anywhere(lab, tmp_path):
    lab.write(
        "main.in", '#!/bin/sh\necho "time: $((20 / {n})) $MODE ${FAST-unset} $(cat "$1")"; touch "$1.out"; exit 10'
    )
    lab.write("input.in", "n={n}")
    lab.write("build.sh", 'echo compiling; cp "$1/source" "$1/main"')
    options = '[options]\nn = [1, 2, 4]\nfast = { values = [false, true], flag = "-f" }\n'
    run = """[run]
        templates = { "{build_dir}/source" = "main.in", "{run_dir}/deep/input" = "input.in" }
        build = "sh build.sh {build_dir}"
        prepare = ["{python}", "-Sc", "import sys; open(sys.argv[1], 'a').write('+')", "{run_dir}/deep/input"]
        command = "env {build_dir}/main {run_dir}/deep/input"
        env = { MODE = "m{n}", FAST = "{fast}" }
        success_codes = [10]"""
    lab.setup(options + run + TIME, n=[1, 4, 2], fast=["false"] * 3)
    lab.succeed()
    assert "n = 4 and fast = false (time 5)" in lab.cli("export", lab.out, "-o", lab.folder / "best.sh").out
    (temporary := tmp_path / "it's $tmp").mkdir()
    code, out, err = sh(lab.folder / "best.sh", cwd="/", FAST="inherited", TMPDIR=str(temporary))
    assert (code, out) == (0, "time: 5 m4 unset n=4+\n")
    (kept,) = temporary.iterdir()
    assert err == f"compiling\nThe run wrote to {kept}\n" and (kept / "deep" / "input.out").exists()

    alone = shutil.copy(lab.folder / "best.sh", tmp_path)
    assert sh(alone, cwd=tmp_path, INFLUENCE_RUN_DIR="here")[0] == 0 and (tmp_path / "here/deep/input.out").exists()
    clone = shutil.copytree(lab.folder, tmp_path / "clone")
    (clone / "build.sh").write_text("exit 7")
    assert sh("sh", "clone/best.sh", cwd=tmp_path, TMPDIR=str(temporary))[:2] == (7, "")


@settings(max_examples=25)
@given(value=texts | st.just(HOSTILE), shell=st.booleans())
def test_text_reaches_the_program_unchanged(tmp_path, value, shell):
    (tmp_path / "in").write_bytes(b"\xff'{v}'{run_dir}")
    (tmp_path / "p.sh").write_text('printf "%s|" "$1" "$2" "$V"; cat "$3"')
    command = "sh p.sh {v} '<{v}>' {run_dir}/in"
    run = {
        "command": command,
        "shell": shell,
        "env": {"V": "{v}", "odd name": "{v}"},
        "templates": {"{run_dir}/in": "in"},
    }
    script(tmp_path, run, value)
    where = str(tmp_path / "a 'b' $(touch owned)")
    out = sh("sh", "best.sh", cwd=tmp_path, INFLUENCE_RUN_DIR=where)[1]
    assert out == f"{value}|<{value}>|{value}|\udcff'{value}'{where}" and not (tmp_path / "owned").exists()


@pytest.mark.parametrize("shell", [False, True])
def test_credentials_come_from_whoever_runs_the_script(tmp_path, monkeypatch, shell):
    monkeypatch.setenv("CLOUD_TOKEN", "zq-from-the-shell")
    monkeypatch.setenv("OTHER", "zq-inherited")
    (tmp_path / "p.sh").write_text('echo "$* $API_KEY $BIND"')
    run = {"command": "sh p.sh --password zq-typed zq-from-the-shell {v}", "shell": shell}
    assert "zq" not in script(tmp_path, run | {"env": {"API_KEY": "zq-key", "BIND": "close", "SECRET_B": "zq-longer"}})
    code, _, err = sh("sh", "best.sh", cwd=tmp_path, PASSWORD="a'b")
    assert code and "API_KEY" in err
    given = {"PASSWORD": "a'b", "API_KEY": "c", "CLOUD_TOKEN": "d", "SECRET_B": "e"}
    assert sh("sh", "best.sh", cwd=tmp_path, **given)[1] == "--password a'b d x c close\n"


def test_the_script_of_a_cluster_study_asks_for_its_job(tmp_path):
    job = {"executor": "slurm", "nodes": "{n}", "sbatch": {"exclusive": True, "export": "ALL,MY_TOKEN=zq"}}
    text = script(tmp_path, {"command": "printenv LOADED", "setup": ["export LOADED=yes"], **job}, n=[2, 4])
    assert text.splitlines()[:3] == ["#!/bin/bash", "#SBATCH --nodes=2", "#SBATCH --exclusive"] and "zq" not in text
    assert "#SBATCH --export=ALL,MY_TOKEN\n" in text
    assert sh("bash", "best.sh", cwd=tmp_path, MY_TOKEN="mine")[1] == "yes\n"


def values(form, text):
    options = {"v": [text, "other"], "path": [-2, 1], "a-b": [1e-7, 1.0], "a_b": [True, False], "2 */": ["0", "1"]}
    space = Space.from_dict({"options": options | {"off": {"values": [3, 4], "when": "path > 0"}}})
    return space.default, VALUE_FORMATS[form](space, space.default, text)


@settings(max_examples=25)
@given(texts | st.just(HOSTILE))
def test_json_toml_and_env_give_the_values_back(tmp_path, text):
    wanted, written = values("json", text)
    assert json.loads(written) == wanted and wanted.pop("off") is None
    assert tomllib.loads(values("toml", text)[1]) == wanted
    (tmp_path / "best.env").write_text(values("env", text)[1])
    line = '. ./best.env; printf "%s|" "$V" "$OPTION_PATH" "$A_B" "$A_B_" "$OPTION_2" "$OFF"; ls owned'
    assert sh("sh", "-c", line, cwd=tmp_path)[1] == f"{text}|-2|1e-07|true|0|3|"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_compiler_reads_the_header(tmp_path):
    (tmp_path / "best.h").write_text(values("h", HOSTILE)[1])
    body = 'printf("%s|%d|%g|%d|%s|%d", V, 1-PATH, A_B, A_B_, OPTION_2, OFF); return 0;'
    (tmp_path / "m.c").write_text("#include <stdio.h>\n" + '#include "best.h"\n' * 2 + f"int main(void) {{ {body} }}\n")
    assert sh("cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "m.c", cwd=tmp_path)[0] == 0
    assert sh("./a.out", cwd=tmp_path)[1] == f"{HOSTILE}|3|1e-07|1|0|3"


def test_an_export_replaces_only_an_earlier_one(lab):
    lab.write("p.sh", 'echo "time: $1"')
    lab.write("notes.env", "A=1")
    lab.setup('command = "sh p.sh {n}"' + TIME, n=[2, 1])
    lab.succeed()
    (lab.folder / "link.toml").symlink_to(lab.study)
    before = {path: path.read_bytes() for path in lab.folder.rglob("*") if path.is_file()}
    for name in ("study.toml", "link.toml", "p.sh", "notes.env", "study.influence/model.json"):
        assert lab.cli("export", lab.out, "-o", lab.folder / name).code == 2
    assert lab.cli("export", lab.out, "--format", "json", "-o", lab.out / "journal.jsonl").code == 2
    for name in ("best.toml", "study.influence/best.json") * 2:
        assert lab.cli("export", lab.study, "-o", lab.folder / name).code == 0
    assert all(path.read_bytes() == content for path, content in before.items())
    lab.edit("p.sh {n}", "q.sh {n}")
    call = lab.cli("export", lab.out)
    assert "exec sh p.sh 1" in call.out and "edited since it was tuned" in call.err


def test_a_function_has_values_but_no_script_and_a_bound_chooses_from_its_front(cli, tmp_path):
    study = Study(
        Space.from_dict({"options": {"n": [1, 2, 4]}}), metrics={"time": "min", "cost": "min"}, folder=tmp_path
    )
    for n in (1, 2, 4):
        study.tell({"n": n}, {"time": 8 / n, "cost": n})
    assert "tuned a Python function" in cli("export", tmp_path).err and cli("check", tmp_path).code == 2
    call = cli("export", tmp_path, "--format", "json")
    assert json.loads(call.out) == {"n": 4} and "--where 'cost <= 2'" in call.err
    assert json.loads(cli("export", tmp_path, "--format", "json", "--where", "cost <= 2").out) == {"n": 2}
    assert "meets cost < 1" in cli("export", tmp_path, "--format", "json", "--where", "cost < 1").err


@pytest.mark.parametrize(
    ("aim", "values", "checked"),
    [
        ((), {"n": 1, "size": 1}, [(1, 1), (4, 4)]),
        (("--across", "total"), {"n": 4}, [(4, 1), (4, 4)]),
        (("--target", "size=4"), {"n": 4, "size": 4}, [(4, 4)]),
    ],
)
def test_with_inputs_the_winners_are_those_that_the_study_aimed_at(lab, monkeypatch, aim, values, checked):
    monkeypatch.setattr("influence.report.write.write_reports", lambda *_: [])
    lab.write("p.sh", 'echo "time: $(($2 * (10 + ($1 - $2) * ($1 - $2))))"')
    options = '[options]\nn = [1, 4]\nsize = { values = [1, 4], role = "input" }\n'
    lab.write("study.toml", options + '[run]\ncommand = "sh p.sh {n} {size}"' + TIME)
    assert lab.cli("tune", lab.study, *aim).code == 0
    assert tomllib.loads(lab.cli("export", lab.out, "--format", "toml").out) == values
    assert "exec sh p.sh 4 4" in lab.cli("export", lab.out, "--fix", "size=4").out
    for name in () if aim else ("rule.py", "rule.json", "rule.txt") * 2:
        assert lab.cli("export", lab.out, "-o", lab.folder / name, "--json").json["loss"]
    assert bool(aim) == (json.loads(lab.cli("export", lab.out, "--format", "json").out) == values)
    winners = lab.cli("check", lab.study, "--json").json["winners"]
    assert [tuple(one["configuration"].values()) for one in winners] == checked
