from pathlib import Path
from typing import Annotated

from typer import Argument

from influence.cli import flags
from influence.cli.output import Output


def command(
    first: Annotated[Path, Argument(metavar="FIRST", help="A saved model or a study's folder.")],
    second: Annotated[Path, Argument(metavar="SECOND", help="The one to compare with it.")],
    as_json: flags.Json = False,
) -> None:
    """Say what changed between two models.

    Compares the best of each, the configurations that both ran, the failures, and the terms of the formulas.

    Example: influence compare v1.json v2.json
    """
    from influence.report import comparison_facts, comparison_text
    from influence.workflows import compare_files

    found, screen = compare_files(first, second), Output(as_json)
    screen.note(*found.notices)
    screen.result(comparison_facts(found), comparison_text(found))
