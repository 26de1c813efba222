"""The best configurations with predicted beside measured, and plain words on where the formula was wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import partial

from influence.core import Metric, Notice, listed
from influence.model import Model, amount_text
from influence.optimize import Candidate, Forecast, Goal, answer_for, candidate_of, passed_over_notice
from influence.search import Problem, setting_text
from influence.space import Configuration, Space
from influence.study.findings.ablation import KeptChange, changes_of
from influence.study.findings.contest import SpeedUp
from influence.study.findings.favourites import TIME_LIMIT, checked_inputs, favourites
from influence.study.findings.leaders import Standings, chosen, standings
from influence.trials import FAILED, Purpose, Result

_LEADERS = 5
_MISS = 0.1  # a smaller relative error is not worth calling the formula wrong
_WIDE_MISS = 0.25
_ONLY_SUCCESS = "It learns only from runs that succeed: rule out the others with a constraint."


@dataclass(frozen=True)
class Loss:
    """The winner for all inputs at one of them, beside the `best` known there, among the `tried` configurations.

    `ratio` is how many times worse it is, if both values are positive.
    """

    inputs: Configuration
    winner: Candidate
    best: Candidate
    default: Candidate
    tried: int
    ratio: float | None


@dataclass(frozen=True)
class Finding:
    """The answer for one setting of the inputs, which may be the target, or for all of them.

    `leaders` are best first; `ties` are those that the runs cannot tell from the best. `checks` were run to verify the
    formula's predicted best. `verdict` is significant, tie, unrepeated, none (no run meets the bounds) or predicted
    (from a model alone). `ending` is why the repeats ended: clear, negligible (no tie can be much better) or spent.
    A tie may be better by the share `shortfall`. With `final`, the values of the best and the default are those of runs
    made after the best was chosen; the default's only if it is `paired`.

    Unless `across` is each, it is geomean, total, worst or mean, and values are those over all inputs. Then `inputs`
    is empty, the configurations hold the first setting, a run is a pass over all inputs, and `passes` has them.
    """

    inputs: Configuration
    verdict: str
    leaders: list[Candidate]
    default: Candidate
    speed_up: SpeedUp | None = None
    ties: list[Candidate] = field(default_factory=list)
    checks: list[Candidate] = field(default_factory=list)
    front: list[Candidate] = field(default_factory=list)
    ranked: list[Configuration] = field(default_factory=list)  # every run that could have won, best first
    ending: str | None = None
    shortfall: float | None = None
    final: bool = False
    paired: bool = False
    is_target: bool = False
    across: str = "each"
    losses: list[Loss] = field(default_factory=list)
    passes: list[Result] = field(default_factory=list)
    changes: list[KeptChange] = field(default_factory=list)

    @property
    def best(self) -> Candidate | None:
        return self.leaders[0] if self.leaders else None

    @property
    def stands_alone(self) -> bool:
        """Whether it has the study's one winner, although there are several inputs."""
        return self.is_target or self.across != "each"

    def chosen(self, candidate: Candidate, space: Space) -> Configuration:
        return chosen(candidate.configuration, space, across=self.across != "each")


class _Describer:
    def __init__(
        self,
        problem: Problem,
        models: Mapping[str, Model],
        results: Sequence[Result],
        tables: Sequence[Standings],
        forecasts: Sequence[Forecast],
        command: Callable[[Configuration], str | None],
    ) -> None:
        self._space, self._models, self._command = problem.space, models, command
        self._results = {problem.space.key(result.configuration): result for result in results}
        self._tables = {id(result): table for table in tables for result in table.contest.measured}
        self._forecasts = {problem.space.key(forecast.configuration): forecast for forecast in forecasts}

    def __call__(self, configuration: Configuration) -> Candidate:
        key, row = self._space.key(configuration), self._space.encode([configuration])
        predicted = {name: float(model.predict_codes(row)[0]) for name, model in self._models.items()}
        result, command = self._results.get(key), self._command(configuration)
        if result is None:
            return Candidate(configuration, predicted, command=command)
        table = self._tables.get(id(result))
        values, runs = (table.values(result), table.reported(result)) if table else (result.medians, result)
        measured = {name: values[name] for name in self._models if name in values}
        run = Candidate(configuration, predicted, measured, result.status, len(runs.counted), command=command)
        sources = {name: runs if table and name == table.contest.metric.name else result for name in measured}
        unadjusted = {name: value for name, one in sources.items() if (value := one.unadjusted(name))}
        return replace(run, estimated=result.estimated, forecast=self._forecasts.get(key), unadjusted=unadjusted)

    def combined(self, table: Standings, configuration: Configuration) -> Candidate:
        """Its objective over all inputs. It has a status only if it was run on all."""
        combination, name = table.combination, table.contest.metric.name
        assert combination is not None
        parts = [part.configuration for part in combination.parts(configuration)]
        others = [configuration | inputs for inputs in combination.counted]
        parts = parts or (combination.defaults if configuration == combination.default else others)
        predicted = self._models[name].predict_codes(self._space.encode(parts or [configuration])).tolist()
        run = Candidate(configuration, {name: combination.value(predicted)}, command=self._command(configuration))
        result = next((one for one in combination.results if one.configuration == configuration), None)
        if result is None or result.status != "ok":
            return replace(run, status=None if result is None else result.status)
        runs = table.reported(result)
        unadjusted = {name: value} if (value := runs.unadjusted(name)) else {}
        run = replace(run, measured={name: runs.medians[name]}, status="ok", runs=len(runs.counted))
        return replace(run, estimated=result.estimated, unadjusted=unadjusted)

    def losses(self, overall: Standings) -> Iterator[Loss]:
        combination, metric = overall.combination, overall.contest.metric
        if combination is None or overall.winner is None:
            return
        parts = combination.parts(overall.winner.configuration)
        for table in overall.by_input:
            if table.inputs in combination.counted and table.winner:
                at = combination.counted.index(table.inputs)
                winner, default = self(parts[at].configuration), self(combination.defaults[at])
                best = min(winner, self(table.winner.configuration), key=lambda one: _cost(one, metric))
                own, least = (one.measured[metric.name] for one in (winner, best))
                ratio = metric.times_worse(own, least)
                yield Loss(table.inputs, winner, best, default, len(table.contest.results), ratio)


def _cost(candidate: Candidate, metric: Metric) -> float:
    return metric.sign * candidate.measured[metric.name]


def predicted_findings(problem: Problem, models: dict[str, Model]) -> tuple[list[Finding], list[Notice]]:
    """What `optimize` recommends, and for the default inputs what it passed over."""
    space, metric = problem.space, problem.metrics[0]
    goal = Goal(space, models, {metric.name: metric.sign})
    findings: list[Finding] = []
    notices = []
    for inputs in checked_inputs(problem):
        answer = answer_for(goal, inputs, _LEADERS, distinct=True, time_limit=TIME_LIMIT, seed=problem.seed)
        for kind, other in () if findings else answer.passed_over.items():
            notices.append(passed_over_notice(kind, other, models[metric.name]))
        default = candidate_of(models, space.encode([space.closest(inputs) or space.default])[0])
        findings.append(Finding(inputs, "predicted", answer.candidates, default))
    return findings, notices


def measured_findings(
    problem: Problem,
    results: Sequence[Result],
    models: dict[str, Model],
    forecasts: Sequence[Forecast],
    command: Callable[[Configuration], str | None],
    *,
    optimize: bool,
) -> tuple[list[Finding], list[Notice]]:
    space = problem.space
    valid = space.valid(space.encode(result.configuration for result in results))
    results = [result for result, inside in zip(results, valid, strict=True) if inside]
    overall = standings(problem, results)
    describe = _Describer(problem, models, results, overall.by_input or (overall,), forecasts, command)

    def finding(table: Standings) -> Finding:
        combination, usual = table.combination, table.default(space)
        candidate = partial(describe.combined, table) if combination else describe
        checked = (r.configuration for r in results if r.purpose == Purpose.CHECK and not combination)
        final = table.winner is not None and table.reported(table.winner) is not table.winner
        default = table.find(usual)
        return Finding(
            dict(table.inputs),
            table.verdict,
            [candidate(entry.configuration) for entry in table.ranking[:_LEADERS]],
            candidate(usual),
            table.speed_up(usual),
            [candidate(entry.configuration) for entry in table.ties],
            [describe(configuration) for configuration in checked if table.inputs.items() <= configuration.items()],
            [describe(entry.configuration) for entry in table.front],
            [entry.configuration for entry in table.ranking],
            table.ending,
            table.shortfall,
            final,
            final and default is not None and table.reported(default) is not default,
            bool(problem.target) and table.inputs == problem.target,
            combination.how if combination else "each",
            list(describe.losses(table)),
            combination.results if combination else [],
            changes_of(table, candidate),
        )

    findings = [finding(overall), *(finding(table) for table in overall.by_input if table.inputs != overall.inputs)]
    notices = list(_doubts(problem, findings))
    if overall.combination:
        notices += _gaps_across(problem, overall)
    elif optimize:
        notices += _untried(problem, findings[0], models, describe)
    return findings, notices


def _gaps_across(problem: Problem, overall: Standings) -> Iterator[Notice]:
    combination = overall.combination
    assert combination is not None
    if overall.winner and combination.hopeless:
        names = listed(map(setting_text, combination.hopeless))
        message = f"No run succeeded with {names}, so the winner is the best for the other inputs only."
        yield Notice("input-failed", message, "See why under Failures in the report, or leave it out with --where.")
    if combination.how == "mean":
        message = f"Some values of {problem.metrics[0].name} are not above 0, so their plain mean is tuned."
        yield Notice("no-geomean", message, "A geometric mean needs positive values.")


def _doubts(problem: Problem, findings: Sequence[Finding]) -> Iterator[Notice]:
    metric, first = problem.metrics[0], findings[0]
    if first.best is None and problem.bounds:
        subject, where = ("run", "") if first.across == "each" else ("configuration", " on every input")
        message = f"No {subject} satisfied {listed(problem.bounds)}{where}."
        yield Notice("bounds-unmet", message, "Loosen the bound, or run more.")
    if first.default.status in FAILED:
        yield Notice("default-failed", "The default configuration did not finish, so there is no speed-up over it.")
    checks = [check for finding in findings for check in finding.checks]
    if failed := [check for check in checks if check.status in FAILED]:
        message = f"The run failed for {_some(failed, checks)} that the formula predicted to be best."
        yield Notice("favourite-failed", message, _ONLY_SUCCESS)
    pairs = [(c.forecast, c.measured[metric.name]) for c in checks if c.forecast and metric.name in c.measured]
    if missed := [(forecast, value) for forecast, value in pairs if _missed(forecast, value)]:
        forecast, value = max(missed, key=lambda pair: abs(pair[0].predicted - pair[1]))
        gave = _gave(next(check for check in checks if check.forecast is forecast), metric.name)
        predicted, measured = (amount_text(one, metric) for one in (forecast.predicted, value))
        yield Notice(
            "model-wrong",
            f"The formula was wrong about {_some(missed, checks)} run to verify it: "
            f"it predicted {predicted} for one that {gave} {measured}.",
            "It has since learned from those runs, and the best configuration rests on measurements alone.",
        )


def _gave(candidate: Candidate, metric: str) -> str:
    return "gave an adjusted" if metric in candidate.unadjusted else "measured"


def _some(part: Sized, checks: Sized) -> str:
    return "the one configuration" if len(checks) == 1 else f"{len(part)} of the {len(checks)} configurations"


def _missed(forecast: Forecast, value: float) -> bool:
    """An error counts if it is beyond the stated interval, or so large that no interval excuses it."""
    inside = forecast.low is not None and forecast.high is not None and forecast.low <= value <= forecast.high
    return abs(forecast.predicted - value) > (_WIDE_MISS if inside else _MISS) * abs(value)


def _untried(
    problem: Problem,
    finding: Finding,
    models: dict[str, Model],
    describe: _Describer,
) -> Iterator[Notice]:
    """Say so if the final formula and the runs disagree on what is best."""
    metric, best = problem.metrics[0], finding.best
    if best is None or len(problem.metrics) > 1:
        return
    for favourite in map(describe, favourites(problem, models, finding.inputs, 1)):
        measured = best.measured[metric.name]
        value = favourite.measured.get(metric.name, favourite.predicted[metric.name])
        # A gain counts only if it is one over the best run both as measured and as predicted.
        gain = min(metric.sign * (bar - value) for bar in (measured, best.predicted[metric.name]))
        tied = any(tie.configuration == favourite.configuration for tie in finding.ties)
        disagree = not tied and favourite.predicted[metric.name] != best.predicted[metric.name]
        shown = amount_text(value, metric)
        if favourite.status is None and gain > _MISS / 2 * abs(measured):
            message = f"The final formula predicts {shown} for a configuration that has not been run."
            if models[metric.name].neighbours_.failures(problem.space.encode([favourite.configuration]))[0]:
                yield Notice("favourite-failed", f"{message} Runs like it have failed.", _ONLY_SUCCESS)
            else:
                yield Notice("untried-favourite", message, "Raise the budget and run the study again to verify it.")
        elif favourite.status == "ok" and disagree and metric.sign * (value - measured) > _MISS * abs(measured):
            message = (
                f"The formula is wrong about what is best: its predicted best {_gave(favourite, metric.name)} {shown}."
            )
            yield Notice("model-wrong", message, "Trust the measured best. More runs would improve the formula.")
