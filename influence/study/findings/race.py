"""Which configuration to measure again: a race that chooses the winner, and then a final that measures it.

Each proposal follows from the history alone, so a race resumes from the journal.
"""

import math
from collections.abc import Sequence

from influence.core import FEWEST_RUNS
from influence.search import Problem
from influence.study.findings.contest import NEGLIGIBLE
from influence.study.findings.leaders import FEWEST_PAIRS, Standings, standings
from influence.study.findings.rounds import Comparison, Round, members
from influence.trials import Purpose, Result, Trial, identity

_MOST_ATTEMPTS = 10  # at a full run of an estimate
_ESTIMATE_ERROR = 0.1  # an estimate may seem this much worse than it is
_KNOWN_NOISE = 4  # degrees of freedom
_LARGEST_ROUND = 8
_ROUNDS_AHEAD = 4  # a round takes this share of the runs that are left, so the field narrows
_WIDEST_MARGIN = 0.2  # of the speed-up, relative
_GAIN_IN_MARGINS = 3
_FAR_BEHIND = 2.0  # times the winner's value


def next_repeat(problem: Problem, history: Sequence[Result]) -> Trial | None:
    """The next repeat, or None when every winner is settled. They run one at a time, so that none slows another."""
    if not problem.repeatable or any(seen.status == "pending" for seen in history):
        return None
    overall = standings(problem, history)
    if overall.combination:
        trial = (wanted := _Race(problem, overall).next()) and overall.combination.next_run(wanted)
        return trial if trial and problem.inputs.items() <= trial.configuration.items() else None
    for table in (overall,) if problem.target and not problem.inputs else overall.by_input or (overall,):
        if problem.inputs.items() <= table.inputs.items() and (trial := _Race(problem, table).next()):
            return trial
    return None


class _Race:
    def __init__(self, problem: Problem, table: Standings) -> None:
        self._problem, self._table, self._contest = problem, table, table.contest
        self._default = table.find(table.default(problem.space))
        if problem.target and self._is_far_behind(self._default):
            self._default = None

    def _is_far_behind(self, result: Result | None) -> bool:
        """A few more runs of such a default at a dear input would take longer than the search did."""
        contest = self._contest
        if result is None or result.estimated or contest.winner is None or not contest.noise.relative:
            return False
        return contest.evidence.gap(result, contest.winner) > math.log(_FAR_BEHIND)

    def next(self) -> Trial | None:
        contest = self._contest
        if result := self._unproven() or self._unrepeated_on_front():
            return Trial(result.configuration, purpose=Purpose.CONFIRM)
        if (winner := contest.winner) is None or (winner.estimated and winner.attempts >= _MOST_ATTEMPTS):
            return None
        if contest.noise.freedom and not contest.noise.variance:
            return self._exact(winner)
        # A clear winner needs no race. Whether it is clear depends on the noise, which the final's first runs show.
        opening = not contest.raced and contest.noise.freedom < _KNOWN_NOISE and not self._has_pairs(FEWEST_PAIRS)
        if not opening and not self._table.front and (result := self._in_race()):
            return Trial(result.configuration, purpose=Purpose.RACE)
        if contest.overturned:  # any other run ends that final
            lost = all(result.configuration != contest.finalist for result in contest.ranking)
            affordable = lost or self._table.left >= 0
            return Trial(winner.configuration, purpose=Purpose.CONFIRM) if affordable else None
        result = self._in_final(winner)
        return None if result is None else Trial(result.configuration, purpose=Purpose.FINAL)

    def _unproven(self) -> Result | None:
        """The best estimate that might win or lie on the front, which only a full run can show."""
        contest, ranking = self._contest, self._contest.ranking
        estimates = (result for result in ranking if result.estimated and result.attempts < _MOST_ATTEMPTS)
        confirmed = sum(result.attempts > len(result.counted) for result in ranking if not result.estimated)
        error = _ESTIMATE_ERROR * contest.unit if confirmed < FEWEST_RUNS else 0
        gap = contest.evidence.gap
        return next((one for one in estimates if gap(one, ranking[0]) <= error or one in self._table.front), None)

    def _unrepeated_on_front(self) -> Result | None:
        """The winner's and the default's repeats are left to the final."""
        table = self._table
        if table.left <= 2 * FEWEST_PAIRS:
            return None
        few = [one for one in table.front if one.attempts < FEWEST_RUNS and one not in (table.winner, self._default)]
        return min(few, key=lambda result: result.attempts, default=None)

    def _exact(self, winner: Result) -> Trial | None:
        """All repeats have agreed. A few show that this is no accident."""
        default = self._default
        wanted = [one for one in (winner, default) if one and one.attempts < FEWEST_RUNS]
        wanted += [default] if default and default.estimated and default.attempts < _MOST_ATTEMPTS else []
        if (result := min(wanted, key=lambda result: result.attempts, default=None)) is None:
            return None
        in_final = self._contest.final or (result is winner and not self._contest.overturned)
        return Trial(result.configuration, purpose=Purpose.FINAL if in_final else Purpose.CONFIRM)

    def _in_race(self) -> Result | None:
        contest, left = self._contest, self._table.left
        last = contest.rounds[-1] if contest.rounds and contest.rounds[-1][-1] is contest.runs[-1] else []
        if last and last[0].purpose == Purpose.RACE:
            field = self._field(contest.before(last[0]), left + len(last))
            if len(members(last)) < len(field) and (result := self._draw(field, last)):
                return result
        elif contest.final and not self._has_pairs(len(contest.final)):
            return None
        if not self._is_open():
            return None
        field = self._field(contest.everything, left)
        # The journal shows where a round begins by a configuration that comes again.
        again = [one for one in field if identity(one.configuration) in members(last)]
        return self._draw(again if again and last[0].purpose == Purpose.RACE else field, [])

    def _is_open(self) -> bool:
        """Spare budget also goes to ties that are not better, but may prove to be worse."""
        contest, table = self._contest, self._table
        unsure = table.spare > table.earned and any(tie.margin > NEGLIGIBLE * contest.unit for tie in contest.ties)
        return bool(contest.rivals) or unsure

    def _field(self, comparison: Comparison, left: int) -> list[Result]:
        """The leader, and those with the best chance of beating it."""
        contest, runs = self._contest, self._table.for_race(left)
        if runs < 2 or (leader := contest.choice(comparison)) is None:
            return []
        others = [one for one in contest.ranking if one is not leader]
        others.sort(key=lambda one: comparison.gap(one, leader) - comparison.error(one, leader))
        close = [one for one in others if comparison.gap(one, leader) <= comparison.margin(one, leader)]
        size = min(_LARGEST_ROUND, runs, max(runs // _ROUNDS_AHEAD + 1, FEWEST_RUNS))
        return [leader, *(close or others[:1])][:size]

    def _draw(self, field: Sequence[Result], begun: Round) -> Result | None:
        waiting = [one for one in field if identity(one.configuration) not in members(begun)]
        waiting.sort(key=lambda one: one.runs[0].id)
        step = sum(result.attempts for result in self._contest.results)
        return waiting[self._problem.rng(step).integers(len(waiting))] if waiting else None

    @property
    def _finalists(self) -> list[Result]:
        pair = (self._contest.winner, self._default)
        return list({identity(one.configuration): one for one in pair if one}.values())

    def _has_pairs(self, count: int) -> bool:
        final = self._contest.final
        return len(final) >= count and len(members(final[-1])) >= len(self._finalists)

    def _in_final(self, winner: Result) -> Result | None:
        final = self._contest.final
        if not final:
            return winner
        if not self._has_pairs(len(final)):
            return self._draw(self._finalists, final[-1])
        table = self._table
        affordable = len(final) < table.pairs or (len(final) < 2 * table.pairs and table.left >= len(self._finalists))
        wanted = len(final) < FEWEST_PAIRS or (affordable and not self._precise(winner))
        return self._draw(self._finalists, []) if wanted else None

    def _precise(self, winner: Result) -> bool:
        """A small gain needs a narrow interval. What the final shows of the gain has no say, or luck would end it."""
        contest, default = self._contest, self._default
        if default is None or default is winner:
            error = contest.noise.quantile(0.95) * contest.noise.deviation / math.sqrt(len(contest.final))
            return error <= _WIDEST_MARGIN * contest.unit
        expected = abs(contest.evidence.gap(default, winner)) / _GAIN_IN_MARGINS
        wanted = min(max(expected, NEGLIGIBLE * contest.unit), _WIDEST_MARGIN * contest.unit)
        gain = contest.speed_up(default)
        if gain and gain.low and gain.high and contest.noise.relative:
            return math.log(gain.high / gain.low) / 2 <= wanted
        return contest.noise.quantile(0.95) * contest.noise.deviation * math.sqrt(2 / len(contest.final)) <= wanted
