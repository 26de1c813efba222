from pathlib import Path
from typing import Annotated

from typer import Option

from influence.cli import flags
from influence.cli.guard import guard_result
from influence.cli.output import Output
from influence.core import say, stage


def command(
    data: flags.Data,
    choice: Annotated[str, Option(metavar="COLUMN", help="The column that names the algorithm.")],
    inputs: Annotated[str, Option(metavar="A,B", help="The columns that the choice may depend on.")],
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Save the selector as JSON.")] = None,
    default: Annotated[
        str | None,
        Option(
            metavar="VALUE", help="The library's own choice, kept unless another is clearly better. * is a wildcard."
        ),
    ] = None,
    within: Annotated[
        str | None, Option(metavar="A,B", help="Compare runs only where these columns agree, such as a job's id.")
    ] = None,
    leave_out: Annotated[
        str | None,
        Option(metavar="INPUT", help="Validate by leaving out its values in turn. By default, the process count."),
    ] = None,
    suggest: Annotated[
        int, Option("--next", metavar="N", min=0, max=1000, help="Name this many inputs to measure next.")
    ] = 0,
    metric: flags.Metric = None,
    maximize: flags.Maximize = False,
    minimize: flags.Minimize = False,
    where: flags.Rows = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Learn which algorithm to use for which input.

    Prints the decision map, and how well it chooses for inputs that it has not seen.

    Example: influence select runs.csv --choice algorithm --inputs processes,bytes -o selector.json
    """
    from influence.select import SelectorColumns, learn_selector, selector_facts, selector_text

    guard_result(output, data)
    goal = flags.read_goal(maximize, minimize)
    roles = SelectorColumns(
        choice, flags.read_names(inputs), metric, default, flags.read_names(within), leave_out, goal
    )
    with stage("learning the selector"):
        selector, suggested, notices = learn_selector(data, roles, where=where or (), suggest=suggest, seed=seed)
    screen = Output(as_json)
    screen.note(*notices)
    if output:
        selector.save(output)
    screen.result(selector_facts(selector) | {"next": suggested, "output": output}, selector_text(selector, suggested))
    if output:
        say(f"Wrote the selector to {output}")
