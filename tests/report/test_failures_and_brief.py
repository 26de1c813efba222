"""Every failed run is in the report, and the terminal's summary fits one screen."""

import re

import pytest

from influence import Space, Study
from influence.core.metric import Metric
from influence.model.fitting import model_from_formula
from influence.model.formula import Block, Formula, Term
from influence.report import brief, summary
from influence.report.export import to_latex, to_text


def test_every_failed_run_is_listed_under_its_cause(cli, tmp_path):
    (tmp_path / "study.toml").write_text(
        '[options]\nn = { min = 1, max = 12 }\n[run]\ncommand = "sh program.sh {n}"\n'
        "[metrics]\nsteps = { pattern = 'steps: (\\d+)', goal = \"min\" }\n"
    )
    (tmp_path / "program.sh").write_text(
        'echo "mesh $1"\ncase $1 in 3|5|7) echo "diverged at step $1"; exit 1;;\n'
        '9) echo "diverged at step 9"; exit 3;;\n'
        '11|12) echo "out of memory"; exit 1;; esac\necho "steps: $1"\n'
    )
    assert cli("tune", tmp_path / "study.toml").code == 0
    text = (tmp_path / "study.influence" / "report.md").read_text().split("## Failures")[1].split("\n## ")[0]
    assert "6 runs failed, in 3 ways." in text
    causes = [re.findall(r"`n=(\d+)`\n\n```text\nmesh \1\n", cause) for cause in text.split("### **")[1:]]
    assert [sorted(map(int, cause)) for cause in causes] == [[3, 5, 7], [11, 12], [9]]


@pytest.mark.parametrize(("columns", "lines"), [(80, 24), (100, 24), (120, 40)])
def test_the_summary_fits_the_screen_and_says_what_the_full_one_says(outcome, monkeypatch, columns, lines):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("LINES", str(lines))
    text = brief(outcome)
    *shown, command = text.splitlines()
    assert len(shown) + 4 <= lines and max(map(len, shown)) <= columns
    assert command.strip() == f"influence export {outcome.folder} -o best.sh"
    assert text.startswith(summary(outcome).split("\n\n")[0])
    assert "It learned from" in text and outcome.model.ranking_.leading[0].options[0] in text
    assert all(notice.kind in text for notice in outcome.notices)


def test_a_default_that_breaks_a_bound_gives_no_speed_up():
    space, metrics = Space.from_dict({"options": {"level": [1, 2, 3]}}), {"time": "min"}
    study = Study(space, metrics=metrics, bounds=["size < 50"])
    study.optimize(lambda c: {"time": 3.0 * c["level"], "size": 80 / c["level"]}, progress=False)
    text = " ".join(brief(study.outcome()).split())
    assert "The default measured 3, but is outside the bounds." in text and "speed-up" not in text


def test_a_base_too_large_for_a_float_is_written_with_exp():
    formula = Formula(5079.0, (Term(-5078.0, (Block(0, "n", "linear", 0.0),)),), True)
    model = model_from_formula(Space.from_dict({"options": {"n": [1, 2]}}), formula, Metric("time"))
    assert to_text(model).startswith("time = exp(5079)\n") and r"\exp(5079)" in to_latex(model)
