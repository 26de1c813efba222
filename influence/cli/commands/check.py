from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from influence.cli import flags
from influence.cli.output import Output
from influence.core import InfluenceError
from influence.study import MOST_RUNS

_TOLERANCE = "The loss that passes, such as 0.05. Default: 0.15, or 0.01 for a size or count that repeats exactly."


def command(
    study: Annotated[Path, Argument(metavar="STUDY", help="The study file, or the study's folder.")],
    out: flags.Out = None,
    runs: Annotated[int, Option(metavar="N", min=3, max=1000, help="The most runs of a winner.")] = MOST_RUNS,
    tolerance: Annotated[float | None, Option(metavar="FRACTION", help=_TOLERANCE)] = None,
    fix: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Check only the winner for this input.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="Check the best measured configuration that meets this.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Measure a study's winner again, as a gate for CI.

    The exit status is 0 if it holds, 1 if it fails or is worse beyond the noise, and 2 for bad input. A probe tells
    a slower machine from a slower program. The study's folder is only read.

    Example: influence check study.toml
    """
    from influence.report import check_facts, check_text
    from influence.study import check_winners, find_winners, stored_outcome, todays_study

    if tolerance is not None and not 0 <= tolerance < 1:
        raise InfluenceError(f"--tolerance cannot be {tolerance:g}", fix="Give a fraction below 1: 5% is 0.05.")
    if out and study.is_dir():
        raise InfluenceError("--out is for a study file, and this is a folder", where=study, fix="Leave it out.")
    outcome, screen = stored_outcome(study, out), Output(as_json)
    today = todays_study(outcome, None if study.is_dir() else study)
    chosen, notices = find_winners(outcome, flags.read_pairs(fix), where or ())
    screen.note(*notices)
    checks = list(check_winners(outcome, today, chosen, most_runs=runs, tolerance=tolerance, notify=screen.note))
    facts = check_facts(checks)
    screen.result(facts, check_text(checks))
    raise Exit(0 if facts["holds"] else 1)
