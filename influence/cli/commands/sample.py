from pathlib import Path
from typing import Annotated

from typer import Option

from influence.cli import flags
from influence.cli.guard import guard_output
from influence.cli.output import Output


def command(
    space: flags.SpaceFile,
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
    higher-order, hot-spot, function-learning.

    To spread out: random, uniform, covering, distance-based, distribution-aware, latin-hypercube, sobol, d-optimal.

    Designs: all, full-factorial, factorial, grid, central-composite, box-behnken, plackett-burman,
    one-factor-at-a-time. In A+B, A takes the booleans and choices, and B the numbers.

    Example: influence sample study.toml --strategy pair-wise -o plan.csv
    """
    from influence.formats import table_text
    from influence.report import counted
    from influence.workflows import sample_file, write_plan
    from samplers import Recipe

    guard_output(output, space, *(measured or ()))
    plan = sample_file(
        space,
        Recipe(strategy, budget, seed, t, levels, share, distribution),
        fix=flags.read_pairs(fix),
        where=where or (),
        measured=measured or (),
        metric=metric,
        goal=flags.read_goal(maximize, minimize),
    )
    screen = Output(as_json)
    screen.note(*plan.notices)
    facts = {"strategy": strategy, "rows": len(plan.matrix), "output": output}
    if output:
        write_plan(plan, output)
        screen.result(facts, f"Wrote {counted(len(plan.matrix), 'configuration')} to {output}")
    elif as_json:
        screen.result(facts | {"configurations": plan.space.decode(plan.matrix)}, "")
    else:
        screen.result(facts, table_text(plan.space.frame(plan.matrix)), is_file=True)
