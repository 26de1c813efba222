from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.output import Output


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A saved model or a study's folder.")],
    configurations: Annotated[
        Path | None, Argument(metavar="TABLE", help="This configuration and, in a second row, the other.")
    ] = None,
    fix: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="This configuration is the default with these values.")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="The other is this one with these values. Without any, it is the default."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Say why one configuration is slower than another.

    Splits the predicted difference among the terms of the formula. Given no configuration, prints the formula.

    Example: influence explain model.json --fix smoother=sor --fix pre=4 --against smoother=gs
    """
    from influence.report import explanation_text
    from influence.study import open_model
    from influence.workflows.explain import explain

    these, those = flags.read_pairs(fix), flags.read_pairs(against, "--against")
    fitted, screen = open_model(model), Output(as_json)
    if not (configurations or these or those):
        screen.note(*fitted.notices_)
        screen.result(fitted.summary(), str(fitted))
        return
    found = explain(fitted, configurations, these, those)
    this, other = (
        {"configuration": one.configuration, "predicted": predicted, "low": low, "high": high}
        | {"measured": one.measured.get(fitted.metric_.name), "status": one.status, "likely_to_fail": bool(one.risk)}
        for one, predicted, low, high in zip(found.candidates, found.predicted, found.low, found.high, strict=True)
    )
    facts = {
        "metric": fitted.metric_.name,
        "goal": fitted.metric_.goal,
        "this": this,
        "other": other,
        "difference": found.predicted[0] - found.predicted[1],
        "terms": [asdict(part) for part in found.parts],
    }
    screen.note(*found.notices)
    screen.result(facts, explanation_text(found, fitted.metric_))
