from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.guard import guard_result
from influence.cli.output import Output
from influence.core import say, stored_kind


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A saved model, a study's folder or a selector.")],
    configurations: Annotated[Path, Argument(metavar="TABLE", help="A table with a column for each option.")],
    output: flags.CsvOutput = None,
    level: Annotated[
        float, Option(metavar="SHARE", help="How often a measurement is to fall between low and high.")
    ] = 0.9,
    as_json: flags.Json = False,
) -> None:
    """Predict the metric for a table of configurations.

    Keeps the rows, and adds predicted, low, high and, from the runs, measured and outcome. A selector adds choice.

    Example: influence predict model.json configs.csv -o predicted.csv
    """
    from influence.formats import table_text, write_table
    from influence.model import direction_text
    from influence.report import counted
    from influence.workflows import Predictions, predict_file

    guard_result(output, model, configurations)
    screen = Output(as_json)
    if stored_kind(model) == "selector":
        from influence.select import predict_choices

        frame, said = predict_choices(model, configurations)
        found = Predictions(frame, {"choice": frame["choice"]}, tuple(said))
    else:
        found = predict_file(model, configurations, level)
    screen.note(*found.notices)
    facts = {"rows": len(found.frame), **found.added, "output": output}
    if found.metric:
        facts |= {"metric": found.metric.name, "goal": found.metric.goal}
        if not as_json:
            say(direction_text(found.metric))
    if output:
        write_table(output, found.frame)
        screen.result(facts, f"Wrote {counted(len(found.frame), 'row')} to {output}")
    else:
        screen.result(facts, table_text(found.frame), is_file=True)
