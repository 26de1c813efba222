"""What every command has: progress, and help in the words of the manual. Typer's own shows Python types."""

import textwrap
from typing import Any

from typer.core import TyperCommand

from influence.core import showing_progress


class Command(TyperCommand):
    """The docstring of a command is a one-line summary, then any paragraphs, then `Example: influence ...`.

    The context and the formatter are of classes that Typer keeps private.
    """

    @property
    def paragraphs(self) -> list[str]:
        about = (self.help or "").partition("Example:")[0].strip()
        return [" ".join(paragraph.split()) for paragraph in about.split("\n\n")]

    @property
    def example(self) -> str:
        return " ".join((self.help or "").partition("Example:")[2].split())

    @property
    def rows(self) -> list[tuple[str, str]]:
        """How each argument and flag is spelt, and what it means."""
        return [(_spelling(parameter), _meaning(parameter)) for parameter in self.params]

    def invoke(self, ctx: Any) -> Any:
        with showing_progress(str(self.name)):
            return super().invoke(ctx)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        needed = (parameter for parameter in self.params if parameter.required or not _is_flag(parameter))
        return [*map(_spelling, needed), "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        for paragraph in self.paragraphs:
            formatter.write(f"\n{textwrap.fill(paragraph, formatter.width, break_on_hyphens=False)}\n")
        with formatter.section("Example"):
            formatter.write(f"  {self.example}\n")  # on one line, so that it can be copied
        with formatter.section("Arguments"):
            formatter.write_dl(self.rows, col_max=22)


def _is_flag(parameter: Any) -> bool:
    return parameter.param_type_name == "option"


def _spelling(parameter: Any) -> str:
    if _is_flag(parameter):
        return f"{', '.join(parameter.opts)} {parameter.metavar or ''}".strip()
    return parameter.metavar if parameter.required else f"[{parameter.metavar}]"


def _meaning(parameter: Any) -> str:
    has_default = parameter.default is not None and parameter.default is not False
    default = f" Default: {parameter.default}." if has_default else ""
    return parameter.help + default + (" May be repeated." if parameter.multiple else "")
