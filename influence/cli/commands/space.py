from influence.cli import flags
from influence.cli.output import Output


def command(space: flags.SpaceFile, as_json: flags.Json = False) -> None:
    """Check a space, and count its valid configurations.

    Also lists its options and constraints.

    Example: influence space study.toml
    """
    from influence.report import description_text
    from influence.workflows.describe import describe

    description, notices = describe(space)
    screen = Output(as_json)
    screen.note(*notices)
    screen.result(description, description_text(description))
