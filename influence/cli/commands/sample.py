from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from influence.cli import flags
from influence.cli.guard import guard_output, guard_plan
from influence.cli.output import Output
from influence.core import BETTER, Goal, InfluenceError, Notice, stage

if TYPE_CHECKING:
    from influence.search import Runs
    from influence.space import Space


def command(
    path: flags.SpaceFile,
    strategy: Annotated[str, Option(metavar="NAME", help="One of those above.")],
    budget: Annotated[
        int | None, Option("-n", "--budget", metavar="N", min=1, help="The most configurations to plan.")
    ] = None,
    output: flags.CsvOutput = None,
    fix: flags.Fix = None,
    where: Annotated[list[str] | None, Option(metavar="CONDITION", help="A condition on the options.")] = None,
    measured: Annotated[list[Path] | None, Option(metavar="DATA", help="Plan the round after these results.")] = None,
    metric: flags.Metric = None,
    maximize: flags.Maximize = False,
    minimize: flags.Minimize = False,
    t: Annotated[
        int | None, Option("-t", metavar="N", min=1, help="For covering and t-wise: options to combine. Default: 2.")
    ] = None,
    levels: Annotated[
        int | None, Option(metavar="N", min=2, help="For covering and the designs: values of each number.")
    ] = None,
    share: Annotated[
        float | None,
        Option("--share", metavar="SHARE", help="For grid: the share of each number's values. Default: 0.5."),
    ] = None,
    distribution: Annotated[
        str | None, Option(metavar="NAME", help="For distribution-aware: uniform, binomial, normal or geometric.")
    ] = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Plan which configurations to measure.

    Each row is valid and distinct, and the most informative come first.

    Strategies for a formula: feature-wise, negative-feature-wise, pair-wise, t-wise; and in rounds with --measured:
    active (the most accurate), higher-order, hot-spot, function-learning.

    To spread out: random, uniform, covering, distance-based, distribution-aware, latin-hypercube, sobol, d-optimal.

    Designs: all, full-factorial, factorial, grid, central-composite, box-behnken, plackett-burman,
    one-factor-at-a-time. In A+B, A takes the booleans and choices, and B the numbers.

    Example: influence sample study.toml --strategy pair-wise -o plan.csv
    """
    from influence.formats import read_space, table_text, write_table
    from influence.report import counted
    from influence.search import ACTIVE, STRATEGIES, draw, recipes, works_in_rounds
    from samplers import Recipe

    guard_output(output, path, *(measured or ()))
    held, goal, screen = flags.read_pairs(fix), flags.read_goal(maximize, minimize), Output(as_json)
    if strategy in STRATEGIES and strategy != ACTIVE:
        advice = f"Use influence tune --strategy {strategy}, or a sampler such as covering."
        raise InfluenceError(f"{strategy} chooses each run from the ones before, so it has no plan", fix=advice)
    if not measured and (metric or goal):
        cause = "--metric, --maximize and --minimize describe measurements"
        raise InfluenceError(cause, fix="Add --measured, or leave them out.")
    parts = recipes(Recipe(strategy, budget, seed, t, levels, share, distribution))
    whole, notices = read_space(path)
    screen.note(*notices)
    space = whole.restrict(held, where or ())
    space.check()
    runs = _read_runs(measured, whole, metric, goal, screen) if measured else None
    with stage("choosing the configurations"):
        matrix = draw(space, *parts, measured=runs)
    if measured and not len(matrix):
        screen.note(Notice("complete", f"{strategy} has nothing left to measure.", "Go on with influence fit."))
    elif parts[1] is None and works_in_rounds(parts[0].name):
        advice = "Measure this plan, then sample again with --measured for the next."
        screen.note(Notice("rounds", f"{strategy} works in rounds.", advice))
    if budget is not None and len(matrix) < budget and not measured:
        screen.note(Notice("short", f"{strategy} has only {len(matrix):,} configurations in this space."))
    facts = {"strategy": strategy, "rows": len(matrix), "output": output}
    if output:
        guard_plan(output, space.names)
        write_table(output, space.frame(matrix))
        screen.result(facts, f"Wrote {counted(len(matrix), 'configuration')} to {output}")
    elif as_json:
        screen.result(facts | {"configurations": space.decode(matrix)}, "")
    else:
        screen.result(facts, table_text(space.frame(matrix)), is_file=True)


def _read_runs(paths: list[Path], space: "Space", metric: str | None, goal: Goal | None, screen: Output) -> "Runs":
    from influence.formats import read_dataset
    from influence.trials import group_runs

    datasets = [read_dataset(path, space=space, metric=metric) for path in paths]
    target = datasets[0].objective(goal)
    for dataset in datasets:
        if dataset.metrics[0].name != target.name:
            cause = f"its metric is {dataset.metrics[0].name!r}, and that of {paths[0]} is {target.name!r}"
            raise InfluenceError(cause, where=dataset.path, fix="Name one with --metric.")
        screen.note(*dataset.notices)
    screen.note(Notice("goal", f"The measurements are of {target.name}; {BETTER[target.goal]}."))
    results = group_runs(run for dataset in datasets for run in dataset.measurements)
    values = [[target.sign * value for value in result.values(target.name)] for result in results]
    return zip(space.encode(result.configuration for result in results), values, strict=True)
