"""The `influence` program: finds the commands, and turns bad input into one message and exit status 2."""

import atexit
import gc
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from influence.cli import commands
from influence.cli.help import Command
from influence.core import InfluenceError, InfluenceWarning, __version__, say
from influence.measure import Interrupted

# The order of a first study, then of the other jobs. A command that is not named comes last.
_ORDER = (
    *("init", "space", "tune", "status", "report", "export", "check"),
    *("sample", "measure", "fit", "predict", "optimize", "explain", "compare", "evaluate"),
    *("select", "calibrate", "convert", "script"),
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"influence {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Learn how a program's options drive its performance, and find the best configuration in few runs.

    To start, run `influence tune -P level=1..9 'gzip -{level} -c FILE'`, or `influence init` for a study file to
    edit. For an example of any command, run `influence COMMAND --help`.
    """


def build_app(wanted: str | None = None) -> typer.Typer:
    """With only the `wanted` command, if there is one of that name."""
    app = typer.Typer(
        name="influence",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    found = [wanted] if wanted in found else found
    for name in sorted(found, key=lambda name: (_ORDER.index(name) if name in _ORDER else len(_ORDER), name)):
        app.command(name, cls=Command)(importlib.import_module(f"{commands.__name__}.{name}").command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours, and searching its modules for garbage takes a tenth of a quick command
        gc.set_threshold(20_000, 20, 50)
        atexit.register(gc.freeze)
    words = sys.argv[1:] if arguments is None else arguments
    with warnings.catch_warnings():
        warnings.simplefilter("default", InfluenceWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
        try:
            build_app(next(iter(words), None))(args=arguments, prog_name="influence")
        except InfluenceError as error:
            say(f"error: {error}")
            sys.exit(2)
        except OSError as error:
            if error.filename is None:
                raise
            say(f"error: {error.filename}: {error.strerror}. Check the path and its permissions.")
            sys.exit(2)
        except Interrupted as stop:
            say(str(stop))
            sys.exit(stop.code)
