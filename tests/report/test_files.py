"""Markdown, figure files, exported formulas and the command."""

import math
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from influence import Space
from influence.core.metric import Metric
from influence.model.fitting import model_from_formula
from influence.model.formula import Block, Formula, Term
from influence.report import document as d
from influence.report.export import to_latex, to_python
from influence.report.render.markdown import render_markdown
from influence.report.write import build_document
from influence.study.findings.outcome import of_models

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NAMES = st.text("ab1 _*`|\\<>&[]()!$#~-+.:\"'\n\x01求", min_size=1, max_size=12).filter(
    lambda name: name == name.strip()
)


def page(*blocks):
    return d.Document("t", "s", [d.Section("x", "x", blocks)])


@given(NAMES, st.sampled_from([d.code, d.one_line]))
def test_any_name_survives_markdown(name, mark):
    blocks = d.Paragraph(mark(name)), d.TextTable(["h", "i"], [[mark(name), "end"]]), d.Listing(name)
    tokens = MARKDOWN.parse(render_markdown(page(*blocks), {}, ""))
    texts = ["".join(child.content for child in token.children) for token in tokens if token.type == "inline"]
    assert texts[3:] == [d.one_line(name), "h", "i", d.one_line(name), "end"]
    assert tokens[-1].content.splitlines() == [d.one_line(line) for line in name.split("\n")]


def test_tune_leaves_markdown_with_its_figures_and_no_raw_html(tuned):
    tokens = MARKDOWN.parse((tuned[0] / "report.md").read_text(encoding="utf-8"))
    parts = [*tokens, *(child for token in tokens for child in token.children or ())]
    assert not [part for part in parts if part.type.startswith("html") or part.type == "link_open"]
    images = [part.attrs["src"] for part in parts if part.type == "image"]
    assert len(set(images)) == len(images) >= 15
    for image in images:
        assert not [node for node in ElementTree.parse(tuned[0] / image).iter() if node.tag.endswith(("script", "img"))]


def test_the_python_export_predicts_as_the_model_does(every_block):
    space, module = every_block.space_, {}
    exec(to_python(every_block), module)  # noqa: S102
    rows = space.random(100, np.random.default_rng(0))
    rows[:5, 2] = 0
    values = [module["predict"](configuration) for configuration in space.decode(rows)]
    np.testing.assert_allclose(values, every_block.predict_codes(rows), rtol=1e-12)
    assert module["predict"](on=False, kind="a", n=3) == module["predict"](on=0, kind="a", n=3, w_1=math.nan)
    with pytest.raises(ValueError, match="unknown level of kind: 'A'"):
        module["predict"](on=False, kind="A", n=3)


def test_hostile_names_stay_text_in_the_python_export(outcome):
    module, best = {}, outcome.finding.best
    exec(to_python(outcome.model), module)  # noqa: S102
    assert module["predict"](best.configuration) == pytest.approx(best.predicted["time"])


def test_latex_spells_the_formula(planted):
    lines = [line.strip(" \\") for line in to_latex(planted).splitlines()]
    assert r"& \quad + 20 \cdot \texttt{n}" in lines
    assert r"& \quad + 250 \cdot [\texttt{a}] \cdot [\texttt{b}]" in lines
    assert r"& \quad - 400 \cdot [\texttt{b}]" in lines


def test_latex_escapes_names(every_block):
    body = to_latex(every_block).partition("\n")[2]
    assert r"\texttt{it's \symbol{92} \symbol{123}b\symbol{125}}" in body and r"\texttt{w\_1}" in body
    assert body.count("{") == body.count("}") and not re.search(r"(?<!\\)%", body)


def awkward_formula():
    space = Space.from_dict({"options": {"ω_λ#": {"min": 0.0, "max": 1.0}, "flag": ["x", "--fast <<$%&~^!`", "é"]}})
    blocks = Block(0, "ω_λ#", ">=", 1e-5), Block(1, "flag", "==", 1.0), Block(1, "flag", "!=", 2.0)
    formula = Formula(1.0, (Term(0.5, blocks), Term(2e-5, blocks[1:2])), True)
    return model_from_formula(space, formula, Metric("time (ms)", unit="ms"))


def test_latex_keeps_dashes_digits_and_greek_letters():
    text = to_latex(awkward_formula())
    assert "-{}-fast <{}<" in text and r"\ensuremath{\omega}\_\ensuremath{\lambda}" in text
    assert r"\geq 1 \times 10^{-5}" in text and r"\exp\bigl(2 \times 10^{-5}" in text and text.count("ms)") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_and_fits_the_page(every_block, tmp_path):
    body = to_latex(every_block) + to_latex(awkward_formula())
    source = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_a_bare_model_gives_every_kind_of_file(planted, cli, tmp_path):
    planted.save(tmp_path / "model.json")
    outputs = [tmp_path / name for name in ("my page.md", "page.HTML", "formula.tex", "formula.py")]
    flags = (word for path in outputs for word in ("-o", path))
    assert cli("report", tmp_path / "model.json", *flags, "--figures", tmp_path / "figures", "--json").json["files"]
    assert all(path.stat().st_size for path in outputs)
    assert "](my%20page-figures/terms.svg)" in outputs[0].read_text(encoding="utf-8")
    vectors = sorted((tmp_path / "figures").glob("*.svg"))
    assert len(vectors) == outputs[1].read_text(encoding="utf-8").count("<figure") > 8
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in vectors)


def test_an_imported_formula_has_a_report_that_admits_what_it_lacks(every_block):
    document = build_document(of_models({"time": every_block}))
    assert "The error is unknown" in document.sections[0].blocks[-1].text
    assert "trust" not in [section.name for section in document.sections]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("model.json", "-o", "report.pdf"), "End it in .html"),
        (("model.json", "-o", "model.json"), "overwrite an input"),
        (("model.json", "--figures", "model.json"), "Give --figures a folder"),
        (("study.toml",), "study.influence"),
        (("missing.json",), "no such file"),
        (("model.json",), "not an Influence model"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.json").write_text("{}")
    call = cli("report", *arguments)
    assert call.code == 2 and message in call.err
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]
