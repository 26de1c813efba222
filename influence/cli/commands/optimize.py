from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from influence.cli import flags
from influence.cli.output import Output
from influence.cli.reuse import Answer, Notify, answer
from influence.core import InfluenceError, Notice, listed, stage

if TYPE_CHECKING:
    from influence import optimize


def command(
    paths: Annotated[
        list[Path],
        Argument(metavar="MODEL...", help="A saved model or a study's folder. More models serve bounds and --pareto."),
    ],
    fix: flags.Fix = None,
    where: flags.Bounds = None,
    top: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many configurations to list.")] = 1,
    metric: Annotated[str | None, Option(metavar="NAME", help="What to optimize. By default, the first model.")] = None,
    maximize: flags.Maximize = False,
    minimize: Annotated[bool, Option("--minimize", help="Lower is better.")] = False,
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
    For a table or an input, --fix may name a number that was never measured, such as a larger size.
    A study that was tuned --across its inputs gets one answer for all of them, unless --fix names one.

    Example: influence optimize model.json --fix cores=64 --where "tile <= 128" --top 3
    """
    from influence.study import Memo

    screen, search = Output(as_json), {"extrapolate": extrapolate, "time_limit": time_limit, "seed": seed}
    asked = paths, flags.read_pairs(fix), where or [], top, metric, flags.read_goal(maximize, minimize), pareto, unseen
    memo = Memo(paths[0]) if len(paths) == 1 and paths[0].is_dir() else None
    screen.result(*answer(screen, memo, partial(_optimize, *asked, search), "optimize", *asked, search))


def _optimize(
    paths: list[Path],
    held: dict[str, str],
    where: list[str],
    top: int,
    metric: str | None,
    direction: str | None,
    pareto: bool,
    unseen: bool,
    search: dict[str, Any],
    note: Notify,
) -> Answer:
    from influence.optimize import Goal, narrow, widened
    from influence.report import answers_facts, answers_text
    from influence.space import Expression, Space
    from influence.study import adjustments, lost_measurements, read_models, read_record, study_bounds

    models = read_models(paths, first=metric, wanted={name for text in where for name in Expression(text).names})
    first = next(iter(models.values()))
    if pareto and len(models) < 2:
        raise InfluenceError("a Pareto front needs two models", where=paths[0], fix="Name one for each metric.")
    whole = widened(first.space_, held)
    whole = Space.from_dict(whole.to_dict(rows=False)) if unseen else whole
    choices = read_record(paths[0]).choices if paths[0].is_dir() else None
    if kept := study_bounds(choices, models, where):
        note(Notice("bounds", f"The study's bounds hold: {listed(kept)}.", "Give another with --where."))
    space, bounds = narrow(whole, models, held, [*where, *kept])
    signs = {name: model.metric_.sign for name, model in models.items() if pareto or model is first}
    if direction:
        signs[first.metric_.name] = -1 if direction == "max" else 1
    goal = Goal(space, models, signs, bounds)
    across = choices.across if choices and not pareto else "each"
    with stage("searching"):
        answers, notices, across = _answers(goal, across, top, **search)
    note(*lost_measurements(models.values()), *adjustments(models.values()))
    if whole.rows is not None:
        rows = f"{len(whole.rows):,} {'rows' if whole is first.space_ else 'settings of the other options'}"
        message = f"The model was fitted without a space, so only the table's {rows} count as valid."
        note(Notice("table-space", message, "Pass --unseen to try every combination of their values."))
    note(*notices)
    return answers_facts(goal, answers, across), answers_text(goal, answers, across)


def _answers(
    goal: "optimize.Goal", across: str, top: int, **search: Any
) -> tuple[list["optimize.Answer"], list[Notice], str]:
    """One for all inputs if the study asked for that, unless --fix has left only one."""
    if across != "each":
        from influence.search import Problem, with_aim
        from influence.study import answer_across

        problem = with_aim(Problem(goal.space, (goal.models[goal.metrics[0]].metric_,)), across, {})
        if problem.across != "each":
            return [answer_across(goal, problem, top, **search)], [], across
    from influence.optimize import answers_by_input

    return *answers_by_input(goal, top, **search), "each"
