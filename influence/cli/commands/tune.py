import os
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from time import time as now
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.output import Output
from influence.cli.reuse import Answer, Notify, answer, write_pages
from influence.core import InfluenceError, progress_bar, read_duration, say, stage

if TYPE_CHECKING:
    from influence.study import Choices, Outcome, Setup

_OPTION = "An option of the command, such as level=1..19, tile=8..512:x2 or method=cg,gmres."
_METRIC = "With --option: time (the default), peak_memory, NAME=PATTERN or NAME=file_size:FILE. NAME:max sets a goal."
_RUN = "With --option: a key of [run], such as repeats=3, timeout=60 or 'prepare=sh reset.sh'."


def command(
    study: Annotated[str, Argument(metavar="STUDY", help="The study file; or with --option, the command to tune.")],
    option: Annotated[list[str] | None, Option("-P", "--option", metavar="NAME=VALUES", help=_OPTION)] = None,
    metric: Annotated[list[str] | None, Option(metavar="NAME=SOURCE", help=_METRIC)] = None,
    run: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help=_RUN)] = None,
    strategy: Annotated[
        str | None,
        Option(metavar="NAME", help="auto, bliss, gp, or any strategy of `influence sample`. Default: auto."),
    ] = None,
    budget: Annotated[
        int | None,
        Option(
            "-n",
            "--budget",
            metavar="N",
            min=1,
            help="Distinct configurations, with the default and the verification. Default: 60, or as --time allows.",
        ),
    ] = None,
    time: Annotated[
        str | None,
        Option(metavar="LENGTH", help="End within this, such as 90m or 2h, the report included. Default: no limit."),
    ] = None,
    out: flags.Out = None,
    earlier: Annotated[
        list[Path] | None, Option("--from", metavar="DATA", help="Earlier measurements to start from.")
    ] = None,
    fix: flags.Fix = None,
    where: flags.Bounds = None,
    across: Annotated[
        str | None,
        Option(metavar="HOW", help="One winner for all inputs, by their geomean, total or worst. Default: each."),
    ] = None,
    target: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="The one input to tune. Cheaper ones only serve it.")
    ] = None,
    learner: Annotated[str | None, Option(metavar="NAME", help="stepwise, blend or tensor. Default: stepwise.")] = None,
    max_terms: flags.MaxTerms = None,
    jobs: flags.Jobs = 1,
    retry_failed: flags.RetryFailed = False,
    dry_run: flags.DryRun = False,
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, max=flags.LARGEST_SEED, help="The same seed gives the same result. Default: 0."),
    ] = None,
    full: Annotated[
        bool, Option("--full", help="Print the formula, the leaders and the warnings too, not just one screen.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Find the best configuration, and a formula, by real runs.

    Stop it at any time, and run it again to resume. Flags win over the study's [tune] table, and that over what
    the folder was last tuned with.

    A first study needs no file: influence tune -P level=1..9 'gzip -{level} -c data' writes study.toml, or the
    next free name, to go on from.

    If the study has no [run], it learns from --from and writes a plan of the next runs; --jobs sets how many.

    Example: influence tune study.toml --budget 80
    """
    began = now()
    from influence.formats import going_on, read_study, study_of_line
    from influence.measure import default_folder
    from influence.study import Memo, Setup, choose

    _check_line(study, bool(option), bool(metric or run))
    loaded, is_new = study_of_line(study, option, metric or (), run or ()) if option else (read_study(study), False)
    screen, again = Output(as_json), going_on(loaded.path, out, fix or (), where or ())
    screen.note(*loaded.notices)
    out = out or default_folder(loaded.path)
    given = {
        "strategy": strategy,
        "budget": budget,
        "time": None if time is None else read_duration(time, "--time"),
        "seed": seed,
        "learner": learner,
        "max_terms": max_terms,
        "fix": flags.read_pairs(fix),
        "where": where,
        "across": across,
        "target": flags.read_pairs(target, "--target"),
        "earlier": [str(path) for path in earlier or ()],
    }
    choices = choose(loaded, out, given)
    report = out / "report.html"
    pages, plan = [report, report.with_suffix(".md")], None

    def show(found: Answer) -> None:
        screen.result(found[0] | {"study": loaded.path, "report": report, "next": plan}, found[1])

    if loaded.settings is None and earlier and not dry_run:
        from influence.report import write_reports
        from influence.study import advise

        advice, plan = advise(loaded, out, choices, batch=jobs, notify=screen.note)
        show(_answer(advice, full, as_json, screen.note))
        with stage("writing the report"):
            write_reports(advice, pages)
    else:
        setup = Setup.of_file(loaded, out, seed=choices.seed, jobs=jobs, retry_failed=retry_failed, notify=screen.note)
        if dry_run:
            _dry_run(screen, setup, choices)
            return
        outcome = _tune(setup, choices, began, is_new, again if option else None)
        memo = Memo(out)
        show(answer(screen, memo, lambda note: _answer(outcome(), full, as_json, note), "tune", out, full))
        write_pages(memo, outcome, pages)
    say(f"\nWrote the report to {report}{'' if full or as_json else ' (--full prints more of it here)'}")
    if plan:
        say(f"Wrote the configurations to run next to {plan}")


def _dry_run(screen: Output, setup: "Setup", choices: "Choices") -> None:
    from influence.study import commands_of, first_runs

    commands = commands_of(setup, first_runs(setup, choices))
    say("These runs come first. Later ones depend on what they measure.")
    screen.result({"commands": commands}, "\n".join(commands))


def _tune(setup: "Setup", choices: "Choices", began: float, is_new: bool, again: str | None) -> Callable[[], "Outcome"]:
    """Make what runs are left. The outcome of a study that had none is loaded only if it is asked for."""
    from influence import api, study
    from influence.formats import write_new

    folder = setup.folder
    assert setup.file and folder
    tuning = None if not is_new and study.is_finished(setup, choices) else api.Study.of_file(setup, choices)
    if is_new:
        write_new(setup.file)
    if again:
        opening = "Wrote the study to" if is_new else "The same study is in"
        say(f"{opening} {setup.file.path}. To go on from it: {again}")
    if tuning:
        before = study.Memo(folder).state
        tuning.run(partial(progress_bar, label="tune"), began=began)
        if study.Memo(folder).state != before:
            return tuning.outcome
    return cache(lambda: study.load_outcome(folder))


def _answer(outcome: "Outcome", full: bool, as_json: bool, note: Notify) -> Answer:
    from influence.report import brief, outcome_facts, summary

    with stage("ranking the options"):
        if not as_json:
            return {}, summary(outcome) if full else brief(outcome)
        note(*outcome.notices)  # which the text would show
        return outcome_facts(outcome), ""


def _check_line(study: str, has_options: bool, has_more: bool) -> None:
    is_file = os.path.isfile(study)
    if has_options and is_file and study.endswith(".toml"):
        raise InfluenceError("--option is for a command, not a study file", where=study, fix="Add it under [options].")
    if not has_options and not is_file and (has_more or re.search(r"\{\w+\}", study)):
        fix = "Give each with its values, as in: influence tune -P level=1..9 'gzip -{level} -c data'"
        raise InfluenceError("a command needs options to tune", fix=fix)
    if not has_options and has_more:
        raise InfluenceError("--metric and --run are for a command", where=study, fix="Edit [metrics] and [run] there.")
