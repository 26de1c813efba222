from influence.cli import flags
from influence.cli.output import Output
from influence.core import Notice, located, stage


def command(path: flags.SpaceFile, as_json: flags.Json = False) -> None:
    """Check a space, and count its valid configurations.

    Also lists its options and constraints.

    Example: influence space study.toml
    """
    from influence.formats import Source, is_study_file, read_space, read_study
    from influence.report import space_facts, space_text

    screen = Output(as_json)
    if path.is_file() and is_study_file(Source(path)):
        study = read_study(path)  # unlike read_space, this checks how it runs too
        space = study.space
        screen.note(*study.notices)
        clashing = space.violations(space.decode(space.settle(space.defaults[None]))[0])
        if clashing and space.rows is None:
            message = f"The options' defaults break {clashing[0]!r}, so the nearest valid configuration is the default."
            screen.note(Notice("default-moved", message, "Set `default` on an option to choose it yourself."))
    else:
        space, notices = read_space(path)
        with located(path):
            space.check()
        screen.note(*notices)
    with stage("counting"):
        facts = space_facts(space)
    screen.result(facts, space_text(facts))
