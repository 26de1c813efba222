"""The files that a report can be written to. A suffix says what one is to hold."""

from collections.abc import Sequence
from pathlib import Path

from influence.core import InfluenceError

HTML_SUFFIXES, MARKDOWN_SUFFIXES, FORMULA_SUFFIXES = (".html", ".htm"), (".md", ".markdown"), (".tex", ".py")


def check_targets(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.suffix.lower() not in (*HTML_SUFFIXES, *MARKDOWN_SUFFIXES, *FORMULA_SUFFIXES):
            fix = "End it in .html or .md for the report, or in .tex or .py for the formula."
            raise InfluenceError("the name does not say what to write", where=path, fix=fix)


def figures_folder(markdown: Path) -> Path:
    return markdown.with_name(f"{markdown.stem}-figures")
