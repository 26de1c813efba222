from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from influence.cli import flags
from influence.cli.output import Output


def command(
    script: Annotated[Path, Argument(metavar="SCRIPT", help="An SPL Conqueror automation script.")],
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Run an SPL Conqueror script.

    Writes its log and output files in SPL Conqueror's layout, and reports what is unknown or has no effect here.

    Example: influence script learn.a
    """
    from influence.splconqueror import run_script

    screen = Output(as_json)
    session = run_script(script, seed=seed, notify=screen.note)
    facts = {
        "commands": session.commands,
        "models": [asdict(result) for result in session.results],
        "files": list(session.files.written),
    }
    lines = [*session.log.unfiled, *map(str, session.results), *(f"Wrote {path}" for path in session.files.written)]
    screen.result(facts, "\n".join(lines))
