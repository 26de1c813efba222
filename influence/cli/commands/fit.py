from pathlib import Path
from typing import Annotated, Any

from typer import Option

from influence.cli import flags
from influence.cli.guard import guard_result
from influence.cli.output import Output
from influence.core import located, say, stage


def command(
    data: flags.Data,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Save the model as JSON.")] = None,
    learner: flags.Learner = "stepwise",
    max_terms: flags.MaxTerms = None,
    terms: Annotated[
        str | None, Option(metavar="A,B", help='Your own cost terms to build on, as in "m*n*k, m*n".')
    ] = None,
    space: flags.Space = None,
    metric: flags.Metric = None,
    maximize: flags.Maximize = False,
    minimize: flags.Minimize = False,
    where: flags.Rows = None,
    options: flags.Columns = None,
    all_terms: Annotated[
        bool, Option("--all-terms", help="Also print the terms that the runs hardly support.")
    ] = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Learn a formula from measurements.

    Prints how the options and their interactions drive the metric.

    Example: influence fit runs.csv --metric time --max-terms 10 -o model.json
    """
    from influence.formats import read_dataset
    from influence.model import find_learner, fit_model
    from influence.report import fit_text, ranking_facts
    from influence.study import machine_in

    guard_result(output, data, space)
    goal, screen = flags.read_goal(maximize, minimize), Output(as_json)
    find_learner(learner)
    runs = read_dataset(data, space=space, metric=metric, where=where or (), options=flags.read_names(options) or None)
    table = runs.space, runs.matrix, runs.values[:, :1], runs.objective(goal)
    machine = machine_in(data, runs.metrics[0].name)
    learning: dict[str, Any] = {"learner": learner, "max_terms": max_terms, "terms": terms, "seed": seed}
    with located(data), stage("learning the formula"):
        model = fit_model(*table, status=runs.status, machine=machine, **learning)
    screen.note(*runs.notices, *model.notices_)
    with stage("testing the formula"):
        facts, text = model.summary() | ranking_facts(model), fit_text(model, all_terms=all_terms)
    if output:
        model.save(output)
    screen.result(facts | {"output": output}, text)
    if output:
        say(f"Wrote the model to {output}")
