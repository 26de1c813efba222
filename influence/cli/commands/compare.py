from pathlib import Path
from typing import Annotated

from typer import Argument

from influence.cli import flags
from influence.cli.output import Output
from influence.core import located


def command(
    first: Annotated[Path, Argument(metavar="FIRST", help="A saved model or a study's folder.")],
    second: Annotated[Path, Argument(metavar="SECOND", help="The one to compare with it.")],
    as_json: flags.Json = False,
) -> None:
    """Say what changed between two models.

    Compares the best of each, the configurations that both ran, the failures, and the terms of the formulas.

    Example: influence compare v1.json v2.json
    """
    from influence.model import compare_models, in_unit
    from influence.report import comparison_facts, comparison_text
    from influence.study import lost_measurements, open_model

    before, after, screen = open_model(first), open_model(second), Output(as_json)
    screen.note(*lost_measurements([before, after]))
    with located(second):
        after = in_unit(after, before.metric_.unit)
    with located(f"{first} and {second}"):
        found = compare_models(before, after)
    screen.note(*found.notices)
    screen.result(comparison_facts(found), comparison_text(found))
