import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from influence.cli.app import build_app

ROOT = Path(__file__).parents[2]
MANUAL = [*sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("case_studies/*/README.md"))]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *sorted(ROOT.glob("reports/*.md"))]
COMMANDS = typer.main.get_command(build_app()).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def without_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each link within the project, as its file and its anchor."""
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_tutorial_runs_as_written(tmp_path):
    """A block that opens with a file's name in a comment is saved; the other shell and Python blocks are run."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            (tmp_path / named[1]).write_text(text)
        elif language != "text":
            command = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[language]
            done = subprocess.run([*command, text], cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            printed = " ".join(done.stdout.split())
        else:
            for line in text.splitlines():
                assert " ".join(line.split()) in printed


def test_the_python_guide_runs_as_written(tmp_path):
    program = "\n".join(blocks(ROOT / "docs" / "guides" / "python.md", "python"))
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "{'tile': 32, 'threads': 16, 'simd': True}" in done.stdout and (tmp_path / "report.html").exists()


@each_page
def test_links_lead_somewhere(page):
    broken = [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))]
    assert not broken


def test_every_page_is_listed():
    listed = {to for index in ("README.md", "docs/benchmarks.md") for to, _ in links(ROOT / index)}
    assert not set(PAGES[1:]) - listed


def test_the_commands_in_examples_parse():
    lines = [line for page in PAGES for text in blocks(page, "sh") for line in text.splitlines()]
    calls = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("influence ")]
    assert {name for name, *_ in calls} == set(COMMANDS)
    for name, *arguments in calls:
        COMMANDS[name].make_context(name, arguments)
