from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.guard import guard_output
from influence.cli.output import Output
from influence.cli.reuse import write_pages
from influence.core import InfluenceError, stored_kind

_OUTPUT = (
    "The report as .html or .md, or the formula as .tex or .py. "
    "By default, report.html in the folder, or NAME.html beside NAME.json."
)


def command(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A study's folder, a saved model or a selector.")],
    output: Annotated[list[Path] | None, Option("-o", "--output", metavar="FILE", help=_OUTPUT)] = None,
    figures: Annotated[Path | None, Option(metavar="DIR", help="Also save each figure here, as SVG and PDF.")] = None,
    anonymous: Annotated[bool, Option("--anonymous", help="Of every path, show only the file's name.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Write the report of a study or a model.

    It is one page with the answer, the formula, the plots and a what-if calculator.

    Example: influence report study.influence -o report.html -o formula.tex --figures figures
    """
    from influence import report, select, study

    paths = output or [source / "report.html" if source.is_dir() else source.with_suffix(".html")]
    for path in paths:
        guard_output(path, source)
    if source.suffix == ".toml":
        fix = f"Name the folder that tune wrote, such as {source.with_suffix('.influence')}."
        raise InfluenceError("a study file holds no results", where=source, fix=fix)
    report.check_targets(paths)
    if figures and figures.exists() and not figures.is_dir():
        raise InfluenceError("this is a file", where=figures, fix="Give --figures a folder.")
    screen = Output(as_json)
    if source.is_dir() and not figures:
        screen.note(*write_pages(study.Memo(source), lambda: study.load_outcome(source), paths, anonymous=anonymous))
    elif stored_kind(source) != "selector":
        screen.note(*report.write_reports(study.load_outcome(source), paths, figures, anonymous=anonymous))
    elif export := next((path for path in paths if path.suffix.lower() in report.FORMULA_SUFFIXES), None):
        raise InfluenceError("a selector has no formula", where=export, fix="`influence export` writes it as code.")
    else:
        screen.note(*report.write_document(select.selector_document(source, anonymous=anonymous), paths, figures))
    lines = [f"Wrote {path}" for path in paths] + ([f"Wrote the figures to {figures}"] if figures else [])
    screen.result({"files": paths, "figures": figures}, "\n".join(lines))
