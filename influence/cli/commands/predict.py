from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from influence.cli import flags
from influence.cli.guard import guard_result
from influence.cli.output import Output
from influence.core import InfluenceError, Notice, listed, say, stored_kind

if TYPE_CHECKING:
    import pandas as pd

_ADDED = ("predicted", "low", "high")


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
    from influence.report import counted

    guard_result(output, model, configurations)
    screen = Output(as_json)
    if stored_kind(model) == "selector":
        from influence.select import predict_choices

        frame, notices = predict_choices(model, configurations)
        screen.note(*notices)
        added = {"choice": frame["choice"]}
    else:
        frame, added = _predictions(model, configurations, level, screen)
    facts = {"rows": len(frame), **added, "output": output}
    if output:
        write_table(output, frame)
        screen.result(facts, f"Wrote {counted(len(frame), 'row')} to {output}")
    else:
        screen.result(facts, table_text(frame), is_file=True)


def _predictions(
    path: Path, configurations: Path, level: float, screen: Output
) -> tuple["pd.DataFrame", dict[str, Any]]:
    """The user's rows, in their order, with the added columns; and what --json gives."""
    import numpy as np

    from influence.formats import read_configurations
    from influence.model import direction_text
    from influence.study import adjustments, lost_measurements, open_model

    model = open_model(path)
    space = model.space_
    if clash := [name for name in _ADDED if name in space]:
        raise InfluenceError(
            f"an option is named {clash[0]!r}, as a column that predict adds", fix="Rename the option."
        )
    rows = read_configurations(configurations, space)
    known, failures = model.measured_.at(rows.matrix), model.neighbours_.failures(rows.matrix)
    sound = np.flatnonzero(failures == "")  # a level that only ever failed is marked, not refused
    model.support_.require_levels(space, rows.matrix[sound], lambda row: rows.where(sound[row]))
    notices = [
        *rows.notices,
        *lost_measurements([model]),
        *adjustments([model]),
        *model.notices_for(rows.matrix, rows.where),
    ]
    broken = np.flatnonzero(~space.rules.satisfied(rows.matrix))
    if len(broken):
        names = listed(space.violations(space.decode(rows.matrix[broken[:1]])[0]), 3)
        message = f"{len(broken):,} of {len(rows.matrix):,} rows are not valid. {rows.where(broken[0])} breaks {names}."
        notices.append(Notice("invalid", message, "Their predictions mean little."))
    if replaced := [name for name in _ADDED if name in rows.frame.columns]:
        notices.append(Notice("replaced", f"The file's columns {listed(replaced)} are replaced in the output."))
    values = model.predict_codes(rows.matrix), *model.interval_codes(rows.matrix, level)
    unknown = model.support_.unknown_level(space, rows.matrix)
    added = {name: np.where(unknown, np.nan, column) for name, column in zip(_ADDED, values, strict=True)}
    frame = rows.frame.drop(columns=replaced).assign(**added)
    added["measured"] = np.where(known.ok, known.values, np.nan)
    added["outcome"] = np.select([failures == "likely", known.status != ""], ["likely to fail", known.status], "")
    for name, telling in (("measured", known.ok), ("outcome", ~np.isin(added["outcome"], ("", "ok")))):
        if telling.any():
            frame[_free_name(name, frame.columns)] = added[name]
    screen.note(*notices)
    if not screen.as_json:
        say(direction_text(model.metric_))
    return frame, {**added, "metric": model.metric_.name, "goal": model.metric_.goal}


def _free_name(name: str, taken: Container[str]) -> str:
    """The user's own column of that name may hold measurements, so it stays."""
    return _free_name(f"model_{name}", taken) if name in taken else name
