"""What holds for every command."""

import io
import os
import shlex
import sys
from pathlib import Path

import pytest
import typer

from influence.cli.app import build_app
from influence.cli.output import Output

COMMANDS = typer.main.get_command(build_app()).commands
RUNS = "kind,n,time\n" + "".join(f"{kind},{n},{n * len(kind)}\n" for kind in ("求解", "a\x1bc") for n in range(1, 7))


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("runs.csv").write_text(RUNS, encoding="utf-8")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_has_a_whole_summary_and_an_example_that_parses(name, cli):
    command = COMMANDS[name]
    program, typed, *arguments = shlex.split(command.example)
    assert (program, typed) == ("influence", name) and "as_json" in command.make_context(name, arguments).params
    assert command.example in cli(name, "--help").out
    assert command.paragraphs[0] in cli("--help").out


def test_json_holds_the_typed_notes_that_standard_error_shows(runs, cli):
    call = cli("fit", "runs.csv", "--json")
    notices = call.json["notices"]
    assert notices and all(set(notice) == {"kind", "message", "advice"} for notice in notices)
    assert call.err.splitlines() == [f"note: {one['message']} {one['advice']}".strip() for one in notices]


def test_a_result_replaces_an_earlier_one_but_never_measurements(runs, cli):
    Path("older.csv").write_text(RUNS, encoding="utf-8")
    for *command, output in (("fit", "runs.csv", "model.json"), ("predict", "model.json", "runs.csv", "out.csv")):
        assert [cli(*command, "-o", output).code for _ in range(2)] == [0, 0]
        refused = cli(*command, "-o", "older.csv")
        assert refused.code == 2 and "would overwrite measurements" in refused.err
    assert Path("older.csv").read_text(encoding="utf-8") == RUNS


def test_a_model_does_not_replace_a_study_file(runs, cli):
    assert cli("init").code == 0
    assert "would overwrite a study file" in cli("fit", "runs.csv", "-o", "study.toml").err


def test_an_output_replaces_no_file_that_is_read_through_a_study_or_a_condition(runs, cli):
    Path("study.toml").write_text("[options]\nn = [1, 2]\n", encoding="utf-8")
    assert cli("convert", "study.toml", "-o", "model.xml").code == 0
    Path("named.toml").write_text("space = 'model.xml'\n", encoding="utf-8")
    Path("replay.toml").write_text("[run]\ntable = 'runs.csv'\n", encoding="utf-8")
    before = {name: Path(name).read_bytes() for name in ("model.xml", "runs.csv")}
    for command in (
        ("convert", "named.toml", "-o", "model.xml"),
        ("sample", "replay.toml", "--strategy", "all", "-o", "runs.csv"),
        ("sample", "runs.csv::time > 0", "--strategy", "all", "-o", "runs.csv"),
    ):
        assert "would overwrite an input" in cli(*command).err
    assert before == {name: Path(name).read_bytes() for name in before}


def test_an_ascii_locale_spells_names_out_and_leaves_a_piped_table_whole(runs, cli, monkeypatch):
    def printed(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "ascii"))
            assert cli(*arguments).code == 0
        return stream.buffer.getvalue()

    assert rb"\u6c42\u89e3" in printed("space", "runs.csv")
    plan = ("sample", "runs.csv", "--strategy", "all")
    assert cli(*plan, "-o", "plan.csv").code == 0 and printed(*plan) == Path("plan.csv").read_bytes()


def test_a_command_goes_on_when_its_reader_has_left(monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        Output(as_json=False).result({}, "text")
        assert os.path.samestat(os.fstat(writing), os.stat(os.devnull))


def test_a_path_that_the_system_refuses_is_bad_input(runs, cli):
    call = cli("fit", "runs.csv", "-o", "x" * 300)
    assert call.code == 2 and "too long" in call.err
