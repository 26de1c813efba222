from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from influence.cli import flags
from influence.cli.output import Output
from influence.report.progress_bar import progress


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
    from influence.formats.study_file import read_study
    from influence.report.progress import status_text
    from influence.study import plan as measure
    from influence.study.folder.status import summarise

    source, screen = read_study(study), Output(as_json)
    out = out or measure.default_folder(study)
    screen.note(*source.notices)
    if dry_run:
        configurations, notices = measure.read_plan(source, plan)
        screen.note(*notices)
        commands = measure.dry_run(source, configurations, out)
        screen.result({"commands": commands}, "\n".join(commands))
        return
    bar = partial(progress, label="runs")
    journal = measure.measure(
        source, plan, out, progress=bar, notify=screen.note, jobs=jobs, seed=seed, retry_failed=retry_failed
    )
    status = summarise(journal)
    shown = {notice.kind for notice in screen.notices}
    screen.note(*(notice for notice in status.notices if notice.kind not in shown))
    screen.result(status.to_dict(), status_text(status))
