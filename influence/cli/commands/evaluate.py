from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.output import Output
from influence.core import InfluenceError


def command(
    table: Annotated[Path, Argument(metavar="TABLE", help="Measurements of every configuration.")],
    strategy: Annotated[str, Option(metavar="NAME", help="auto, bliss, gp, or any strategy of `influence sample`.")],
    budget: Annotated[
        int | None, Option("-n", "--budget", metavar="N", min=1, help="The most configurations to measure.")
    ] = None,
    learner: flags.Learner = "stepwise",
    space: flags.Space = None,
    metric: flags.Metric = None,
    maximize: flags.Maximize = False,
    minimize: flags.Minimize = False,
    where: flags.Rows = None,
    options: flags.Columns = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Score a strategy on a complete table of measurements.

    Replays the rows that it asks for, learns a model from them, and compares that with the other rows.

    Example: influence evaluate runs.csv --strategy random -n 100
    """
    from influence.formats import read_dataset
    from influence.model import find_learner
    from influence.report import score_text
    from influence.search import check_strategy, needs_budget
    from influence.study import evaluate

    goal, screen = flags.read_goal(maximize, minimize), Output(as_json)
    find_learner(learner)
    check_strategy(strategy)
    if budget is None and needs_budget(strategy):
        raise InfluenceError(f"{strategy} has no size of its own", fix="Give it a budget, as in -n 100.")
    data = read_dataset(table, space=space, metric=metric, where=where or (), options=flags.read_names(options) or None)
    score, notices = evaluate(data, strategy, budget, goal=goal, learner=learner, seed=seed)
    screen.note(*data.notices, *notices)
    screen.result({"strategy": strategy, "learner": learner, **asdict(score)}, score_text(score, strategy))
