from dataclasses import asdict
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
    """List the influences that changed between two models.

    Marks those that changed beyond their uncertainty, as between two releases or two machines.

    Example: influence compare v1.json v2.json
    """
    from influence.report.differences import comparison_text
    from influence.workflows.explain import compare_files

    found, model, notices = compare_files(first, second)
    facts = {
        "metric": model.metric_.name,
        "changed": [change.term for change in found.changes if change.changed],
        "multiplicative": found.multiplicative,
        "terms": [asdict(change) for change in found.changes],
    }
    screen = Output(as_json)
    screen.note(*notices)
    screen.result(facts, comparison_text(found, model.metric_))
