from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.output import Output
from influence.core import InfluenceError, listed, located

if TYPE_CHECKING:
    from influence.space import Configuration, Space


def command(
    path: Annotated[Path, Argument(metavar="MODEL", help="A saved model or a study's folder.")],
    table: Annotated[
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

    Splits the predicted difference among the options, and among the terms. Given no configuration, prints every term.

    Example: influence explain model.json --fix smoother=sor --fix pre=4 --against smoother=gs
    """
    from influence.formats import read_configurations
    from influence.model import steps_between
    from influence.optimize import explain
    from influence.report import explanation_facts, explanation_text, fit_text, ranking_facts
    from influence.study import adjustments, open_model

    these, those = flags.read_pairs(fix), flags.read_pairs(against, "--against")
    model, screen = open_model(path), Output(as_json)
    if not (table or these or those):
        screen.note(*model.notices_)
        screen.result(model.summary() | ranking_facts(model), fit_text(model, all_terms=True))
        return
    space = model.space_
    if table is None:
        pair = [_completed(space, these, space.default, "--fix")]
    else:
        read = read_configurations(table, space)
        if these or not 1 <= len(read.matrix) <= 2 - bool(those):
            advice = "Give a table of two rows; or one row or --fix, with --against or against the default."
            raise InfluenceError("explain compares two configurations", where=table, fix=advice)
        screen.note(*read.notices)
        pair = space.decode(read.matrix)
    if len(pair) == 1:
        pair.append(_completed(space, those, pair[0], "--against") if those else space.default)
    rows, where = space.encode(pair), ("this configuration", "the other configuration").__getitem__
    model.support_.require_levels(space, rows, where)
    screen.note(*model.support_.notices(space, rows, where), *adjustments([model]))
    found, steps = explain(model, rows), steps_between(model, rows)
    screen.result(explanation_facts(found, steps), explanation_text(found, steps))


def _completed(space: "Space", partial: dict[str, str], near: "Configuration", flag: str) -> "Configuration":
    if space.rows is not None:  # a model of a table can be asked about combinations that are not among its rows
        space = space.from_dict(space.to_dict(rows=False))
    with located(flag):
        found = space.closest(partial, near)
        if found is None:
            broken = listed(space.violations(near | space.accept(partial)))
            raise InfluenceError(f"no valid configuration has these values; they break {broken}", fix="Change one.")
    return found
