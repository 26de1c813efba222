import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from influence.cli import flags
from influence.cli.output import Output
from influence.core import InfluenceError, write_atomic

_STUDY = Path("study.toml")


def command(
    path: Annotated[Path, Argument(metavar="PATH", help="The file to write, or a folder to write it in.")] = _STUDY,
    as_json: flags.Json = False,
) -> None:
    """Write a commented starter study, which runs as it is.

    Example: influence init
    """
    from influence.formats import schema_text

    path = path / _STUDY if path.is_dir() or not path.suffix else path
    if path.exists():
        raise InfluenceError("already exists", where=path, fix="Edit it, or name another file.")
    schema = path.with_name("study.schema.json")
    write_atomic(path, files("influence.formats").joinpath("starter.toml").read_bytes())
    write_atomic(schema, schema_text())
    text = (
        f"Wrote {path}, and {schema.name} for your editor.\n"
        f"Put in your options and command, then run: influence tune {shlex.quote(str(path))}"
    )
    Output(as_json).result({"study": path, "schema": schema}, text)
