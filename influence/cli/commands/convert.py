from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.guard import guard_result
from influence.cli.output import Output

_FORMATS = (
    "study (.toml), splconqueror (.xml), dimacs (.cnf), csv (.csv), splconqueror-csv, configurations (.txt from a "
    "plan), formula (.txt from a model) or model (.json from a formula). By default, the output's ending decides."
)


def command(
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="A space, measurements, a plan, a saved model or a formula's text.")
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The file to write.")],
    target: Annotated[str | None, Option("--format", metavar="NAME", help=_FORMATS)] = None,
    space: Annotated[
        Path | None, Option("--space", metavar="SPACE", help="The space that the rows or the formula belong to.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="The measured column, or what a formula predicts.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Write a file in another format.

    Says what that format cannot hold.

    Example: influence convert FeatureModel.xml -o study.toml
    """
    from influence.formats import Conversion, convert

    guard_result(output, source, space, writes_study=target in (None, "study"))
    written, notices = convert(Conversion(source, output, space, metric), target)
    lost = [str(notice) for notice in notices if notice.kind == "lost"]
    screen = Output(as_json)
    screen.note(*notices)
    screen.result({"output": output, "format": written, "lost": lost}, f"Wrote {output} ({written})")
