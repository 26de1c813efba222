from pathlib import Path
from typing import Annotated

from typer import Argument

from influence.cli import flags
from influence.cli.output import Output


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="A study's folder, or its study file.")],
    as_json: flags.Json = False,
) -> None:
    """Show a study's progress, also while it runs.

    Gives the best so far, the failures and the runs in flight.

    Example: influence status study.influence
    """
    from influence.report import status_text
    from influence.study import read_status

    status, screen = read_status(folder), Output(as_json)
    screen.note(*status.notices)
    screen.result(status.to_dict(), status_text(status))
