"""The one loop: budget, check, settling the winner, findings and the folder."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.study.across import answer_across
    from influence.study.agreement import Agreement, compared_at
    from influence.study.dry_run import commands_of, first_runs
    from influence.study.earlier import read_earlier
    from influence.study.evaluation import Score, evaluate
    from influence.study.findings.ablation import KeptChange
    from influence.study.findings.favourites import best_predicted, fit_models
    from influence.study.findings.finding import Finding, Loss
    from influence.study.findings.leaders import Standings, standings
    from influence.study.findings.outcome import Outcome, load_outcome, of_models, of_study
    from influence.study.finished import is_finished, keep_outcome
    from influence.study.folder.memo import Memo
    from influence.study.folder.models import adjustments, lost_measurements, machine_in, open_model, read_models
    from influence.study.folder.record import Choices, read_record, study_bounds, write_record
    from influence.study.folder.status import Best, Flight, StudyStatus, read_status, summarise
    from influence.study.loop.clock import Clock
    from influence.study.loop.state import Loop
    from influence.study.offline import advise
    from influence.study.plan import measure_plan, read_plan
    from influence.study.regression import MOST_RUNS
    from influence.study.regression.gate import Check, check_winners, todays_study
    from influence.study.regression.slowdown import Change
    from influence.study.search import Search
    from influence.study.setup import DEFAULT_BUDGET, Setup, choose, pose
    from influence.study.tuning import Progress, Searching, search_for, tune
    from influence.study.winners import find_winners, stored_outcome, study_path
else:
    __getattr__ = lazy_exports(__name__)
