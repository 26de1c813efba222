from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from influence.cli import flags
from influence.cli.output import Output
from influence.core import progress_bar


def command(
    study: flags.StudyFile,
    plan: Annotated[Path, Argument(metavar="PLAN", help="A table of configurations, as `influence sample` writes.")],
    out: flags.Out = None,
    jobs: flags.Jobs = 1,
    retry_failed: flags.RetryFailed = False,
    dry_run: flags.DryRun = False,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
) -> None:
    """Run every configuration of a plan.

    Stop it at any time, and run it again to resume.

    Example: influence measure study.toml plan.csv --out results
    """
    from influence.formats import read_study
    from influence.measure import default_folder
    from influence.report import status_text
    from influence.study import Setup, commands_of, measure_plan, read_plan, summarise

    source, screen = read_study(study), Output(as_json)
    screen.note(*source.notices)
    out = out or default_folder(study)
    setup = Setup.of_file(source, out, seed=seed, jobs=jobs, retry_failed=retry_failed, notify=screen.note)
    if dry_run:
        configurations, notices = read_plan(setup.space, plan)
        screen.note(*notices)
        commands = commands_of(setup, configurations)
        screen.result({"commands": commands}, "\n".join(commands))
        return
    status = summarise(measure_plan(setup, plan, partial(progress_bar, label="measure")))
    shown = {notice.kind for notice in screen.notices}
    screen.note(*(notice for notice in status.notices if notice.kind not in shown))
    screen.result(status.to_dict(), status_text(status))
