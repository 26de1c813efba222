from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.output import Output


def command(
    models: Annotated[
        list[Path],
        Argument(metavar="MODEL...", help="A saved model or a study's folder. More models serve bounds and --pareto."),
    ],
    fix: flags.Fix = None,
    where: flags.Bounds = None,
    top: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many configurations to list.")] = 1,
    metric: Annotated[str | None, Option(metavar="NAME", help="What to optimize. By default, the first model.")] = None,
    maximize: flags.Maximize = False,
    minimize: flags.Minimize = False,
    pareto: Annotated[bool, Option("--pareto", help="List the trade-offs between all the models.")] = False,
    unseen: Annotated[
        bool, Option("--unseen", help="For a model of a table, allow combinations that are not its rows.")
    ] = False,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Allow an answer outside the range that was measured.")
    ] = False,
    time_limit: Annotated[float, Option(metavar="SECONDS", min=0, help="When to settle for the best so far.")] = 30,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Find a model's best configuration.

    Runs nothing. A measured value counts before a prediction. The answer avoids failures and extrapolation.

    Example: influence optimize model.json --fix cores=64 --where "tile <= 128" --top 3
    """
    from influence.report import advice_facts, advice_text
    from influence.workflows.optimize import optimize

    advice = optimize(
        models,
        fix=flags.read_pairs(fix),
        where=where or (),
        top=top,
        direction=flags.read_goal(maximize, minimize),
        metric=metric,
        pareto=pareto,
        unseen=unseen,
        extrapolate=extrapolate,
        time_limit=time_limit,
        seed=seed,
    )
    screen = Output(as_json)
    screen.note(*advice.notices)
    screen.result(advice_facts(advice), advice_text(advice))
