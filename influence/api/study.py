"""A study: the loop, with a folder, a way to run a configuration, and the answers."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from time import time as now
from typing import TYPE_CHECKING, Any

from influence.api import arguments
from influence.core import InfluenceError, PathLike, brief, named_metric, pick, progress_bar
from influence.measure import FunctionRunner, JournalWriter, ProgramChanged, Runner, signals_as_usual, told_trials
from influence.search import Problem, StrategyLike, needs_budget
from influence.space import Configuration, Space
from influence.study import (
    DEFAULT_BUDGET,
    Choices,
    Clock,
    Loop,
    Outcome,
    Progress,
    Searching,
    Setup,
    Standings,
    best_predicted,
    fit_models,
    keep_outcome,
    of_study,
    pose,
    read_record,
    search_for,
    standings,
    tune,
    write_record,
)
from influence.trials import Trial

if TYPE_CHECKING:
    import pandas as pd

    from influence.api.model import InfluenceRegressor

_SHOWN = 5  # leaders in a notebook
_TURN = threading.RLock()  # threads take turns at `ask` and `tell`, also those of two studies that share a folder


class Study:
    """A search for the best configuration: the same as `influence tune` makes.

    It runs the default, searches, and spends the end of its budget on the configurations that the formula predicts
    to be best. Give it a function with `optimize`, or make the runs yourself with `ask` and `tell`.

    Args:
        space: The options and their constraints.
        strategy: `auto`, `bliss`, `gp` or a sampler's name. Or an object whose `propose(history)` returns the next
            configuration or None; if it has `prepare(problem)`, that is called first, on a copy.
        budget: How many distinct configurations to run. By default the folder's, and else for `optimize` 60, or as
            many as the `time` allows.
        seed: The same seed gives the same search.
        metrics: Each objective's name with "min" or "max". Several ask for their Pareto front. By default the
            folder's, and else `{"value": "min"}`.
        bounds: Conditions on metrics, such as `"memory < 2000"`.
        earlier: Measurements from elsewhere that guide the search, but never win: a file, a study's folder or a
            DataFrame, or a list of those. Each source has its own scale, and is trusted as far as the runs agree.
        repeatable: Whether `ask` may give a configuration again: on the way to show the machine's drift, and at the
            end until one has clearly won.
        folder: Where every run is kept as it ends. A study on the same folder resumes, and the commands `status`,
            `report`, `optimize` and `explain` read it. Without one, the study is in memory.
        across: With inputs, "each" finds a winner for each setting, and "geomean", "total" or "worst" one for all of
            them. By default the folder's, and else "each".
        target: The one setting of the inputs to tune, such as `{"size": 513}`. Cheaper ones only serve it.
        time: End by the clock, the final comparison included: seconds, or text such as "2h". It counts from the first
            `ask` or `optimize`, and a study that resumes has what was left. A run that has begun is not interrupted.

    Example:
        >>> space = Space.from_dict({"options": {"tile": [8, 16, 32, 64], "simd": [False, True]}})
        >>> study = Study(space, budget=8, folder="out")
        >>> study.optimize(lambda c: 10 + abs(c["tile"] - 32) - 4 * c["simd"])
        >>> Study(space, folder="out").best
        {'tile': 32, 'simd': True}
    """

    def __init__(
        self,
        space: Space,
        strategy: StrategyLike = "auto",
        budget: int | None = None,
        seed: int = 0,
        *,
        metrics: Mapping[str, str] | None = None,
        bounds: Iterable[str] = (),
        earlier: PathLike | pd.DataFrame | Sequence[PathLike | pd.DataFrame] | None = None,
        repeatable: bool = False,
        folder: PathLike | None = None,
        across: str | None = None,
        target: Mapping[str, Any] | None = None,
        time: str | float | timedelta | None = None,
    ) -> None:
        setup = arguments.setup(space, seed, metrics, folder)
        choices = arguments.choices(setup, strategy, budget, bounds, earlier, time)
        choices = arguments.aimed(choices, space, across, target)
        problem = replace(arguments.problem(setup, choices, earlier, named=metrics is not None), repeatable=repeatable)
        self._clock = Clock(choices.time)
        self._begin(setup, problem, choices, strategy)
        with signals_as_usual(), setup.open() as session:
            self._open_loop(session.writer)
            self._search()  # it checks the strategy
            arguments.check_bounded(problem, session.writer.journal)
            if not session.writer.journal.measurements:  # to look at a study is not to change its choices
                self._keep_choices()

    @classmethod
    def of_file(cls, setup: Setup, choices: Choices) -> Study:
        """The study of `influence tune`, which `run` carries out."""
        study = cls.__new__(cls)
        study._clock = Clock(choices.time)
        study._begin(setup, pose(setup, choices), choices, choices.strategy)
        return study

    def _begin(self, setup: Setup, problem: Problem, choices: Choices, strategy: StrategyLike) -> None:
        self._setup, self._problem, self._choices, self._strategy = setup, problem, choices, strategy
        self._outcome: tuple[list[Trial], Outcome] | None = None

    def _open_loop(self, writer: JournalWriter) -> None:
        self._use(Loop(writer, self._setup.settings, problem=self._problem, clock=self._clock))

    def _use(self, loop: Loop) -> None:
        self._loop = loop
        self._searches: dict[object, Searching] = {}

    def _search(self, inputs: Configuration | None = None) -> Searching:
        if (key := tuple(sorted((inputs or {}).items()))) not in self._searches:
            problem = replace(self._problem, inputs=inputs or {})
            self._searches[key] = search_for(self._loop, problem, self._strategy, self._choices)
        return self._searches[key]

    def _keep_choices(self) -> None:
        self._loop.writer.describe({"planned": self._choices.budget or 0})
        if (folder := self._setup.folder) and (stored := read_record(folder))[0] != self._choices:
            write_record(folder, self._choices, stored[1])

    def optimize(
        self, function: Callable[[Configuration], Any], *, repeatable: bool = True, progress: bool = True
    ) -> None:
        """Call a function on configurations until the budget or the time is spent, and the winner is settled.

        Stop it with Ctrl-C at any time: every finished run is kept, and the next call goes on from there.

        Args:
            function: Takes a configuration, and returns what `tell` takes. An exception is a failed run. If the first
                five all fail, the study stops and shows the exception.
            repeatable: Whether the leaders are run again at the end, so that luck does not pick the winner.
            progress: Whether to show a progress bar.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": [0, 1, 2, 4]}}))
            >>> study.optimize(lambda c: 8 / c["n"])
            >>> study.best, study.measurements["status"][0]
            ({'n': 4}, 'failed')
        """
        if not callable(function):
            raise InfluenceError(f"{brief(function)} is not a function", fix="Give one that takes a configuration.")
        if self._choices.budget is None and self._choices.time is None and needs_budget(self._strategy):
            self._choices = replace(self._choices, budget=DEFAULT_BUDGET)
        asked, self._problem = self._problem, replace(self._problem, budget=self._choices.budget, repeatable=repeatable)
        try:
            with signals_as_usual():
                self.run(partial(progress_bar, label="study", shown=progress), FunctionRunner(function, self._read))
        finally:
            self._problem = asked
            self._clock.stop()
            self._open_loop(self._loop.writer)  # a run that was interrupted is no longer open

    def run(self, progress: Progress, runner: Runner | None = None, *, began: float | None = None) -> None:
        """Carry out the search with a runner, or else with that of the study file. Its clock runs since `began`."""
        # A function cannot be built again, and its finished runs are never made twice.
        trusted = runner is not None
        while True:
            try:
                writer = self._loop.writer if runner else None
                with self._setup.execute(self._problem, runner, writer, self._clock) as execution:
                    self._clock.start(began)
                    self._use(execution.loop)
                    self._keep_choices()
                    make_search = partial(search_for, self._loop, self._problem, self._strategy, self._choices)
                    tune(execution, partial(make_search, reports=bool(self._setup.folder)), progress, trusted=trusted)
                    if self._setup.folder and self._loop.succeeded:
                        keep_outcome(self._setup, self._choices, self._problem, self.outcome)
                return
            except ProgramChanged as change:
                setup, trusted = self._setup.reread(), change.measured
                self._begin(setup, pose(setup, self._choices), self._choices, self._strategy)

    def ask(self, inputs: Mapping[str, Any] | None = None) -> Configuration | None:
        """The next configuration to run. Ask several times to run several at once, from any thread.

        Args:
            inputs: The problem to run it on, as values of the space's inputs. By default the study chooses.

        Returns:
            None if nothing is left, or nothing until the open configurations are told.

        Example:
            >>> options = {"tile": [8, 16], "size": {"values": [65, 129], "role": "input"}}
            >>> Study(Space.from_dict({"options": options})).ask(inputs={"size": 129})
            {'tile': 8, 'size': 129}
        """
        with _TURN:
            loop, search = self._loop, self._search(arguments.inputs(self._setup.space, inputs))
            self._clock.start()
            propose, refer = partial(search.propose, patient=False), self._problem.repeatable and not inputs
            if (trial := loop.ask(propose, ahead=len(loop.running) + 1, refer=refer)) is None:
                return None
            trial.started = now()
        return dict(trial.configuration)

    def limit(self, configuration: Mapping[str, Any]) -> float | None:
        """The value of the objective at which you may cut a run short, as it can no longer win. Tell `Stopped()` then.

        It suits an objective that only grows during a run, such as its time or its iterations. The function that
        `optimize` calls may ask for it too.

        Args:
            configuration: One that was asked for, and has not been told yet.

        Returns:
            None if the run should finish, as the default's must. Always None unless there is one objective, which is
            minimised.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": [1, 2, 3, 4, 5, 6]}}), budget=6)
            >>> for configuration in iter(study.ask, None):
            ...     limit, seconds = study.limit(configuration), configuration["n"] ** 3
            ...     study.tell(configuration, Stopped() if limit and seconds > limit else seconds)
            >>> study.best, "stopped" in list(study.measurements["status"])
            ({'n': 1}, True)
        """
        configuration = arguments.configuration(self._setup.space, configuration)
        with _TURN:
            return next((trial.bound for trial in self._loop.asked(configuration)), None)

    def tell(self, configuration: Mapping[str, Any], value: Any, *, seconds: float | None = None) -> None:
        """Record a run. The configuration need not have been asked for, and telling it again adds a repeat.

        Args:
            configuration: A value for each active option.
            value: A number, a list of repeats, a dict of those by metric, or None if the run failed. A configuration
                that fails in more than a tenth of its runs has failed. `Stopped()` if you cut it short at its `limit`.
            seconds: How long the run held the machine, which the search weighs against a run's promise. By default
                the time since `ask`.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": [1, 2]}}), metrics={"rate": "max"})
            >>> study.tell({"n": 1}, [3.0, 3.2])
            >>> study.tell({"n": 2}, {"rate": 5.9, "memory": 140})
            >>> study.best
            {'n': 2}
        """
        with signals_as_usual(held=True):  # Ctrl-C waits until the run is kept
            configuration = arguments.configuration(self._setup.space, configuration)
            ended, seconds = now(), arguments.seconds(seconds)
            with _TURN, self._writing():
                asked = next(iter(self._loop.asked(configuration)), Trial(configuration, started=ended))
                seconds = max(ended - asked.started, 0.0) if seconds is None else seconds
                for trial in self._read(replace(asked, seconds=seconds), value):
                    self._loop.tell(trial)
                self._loop.writer.describe(self._clock.reading)
                self._keep_choices()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Hold the folder, with the loop brought up to date."""
        loop, revision = self._loop, self._loop.journal.revision
        with self._setup.open(loop.writer, enter=False) as session:
            if session.writer.journal.revision is not revision:  # another study has written, or this one starts afresh
                self._open_loop(session.writer)
                for trial in loop.running.values():
                    self._loop.start(replace(trial, id=0))
            yield

    def _read(self, trial: Trial, value: Any) -> list[Trial]:
        """The trials of a told value. A metric that is new to the journal is declared there."""
        problem, writer = self._problem, self._loop.writer
        trials = told_trials(trial, value, [metric.name for metric in problem.metrics], problem.bounded)
        told = [name for run in trials for name in run.metrics]
        arguments.check_names(told, problem.space, self._setup.folder)
        writer.declare(map(named_metric, told))
        return trials

    @property
    def best(self) -> Configuration | None:
        """The best measured configuration within the bounds, or None.

        With inputs it is the best for the target, or else for the default inputs. With `across` it is the one for all
        inputs, and has no values for them; it is None until one has been run on all.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": [1, 2, 3]}}), bounds="memory < 25")
            >>> study.optimize(lambda c: {"value": 6 / c["n"], "memory": 10 * c["n"]})
            >>> study.best
            {'n': 2}
        """
        table = self._standings()
        return None if table.winner is None else table.chosen(table.winner)

    def best_for(self, inputs: Mapping[str, Any]) -> Configuration | None:
        """The best configuration for one problem.

        Args:
            inputs: Values of the space's inputs. Those left out are as in the target, or at their defaults.

        Returns:
            The best that was measured on it. If nothing was, the model's prediction, with a warning that says so.
            None if no run has succeeded within the bounds.

        Example:
            >>> options = {"tile": [8, 16, 32], "size": {"values": [16, 32], "role": "input"}}
            >>> study = Study(Space.from_dict({"options": options}))
            >>> study.optimize(lambda c: c["size"] + abs(c["tile"] - c["size"]))
            >>> study.best_for({"size": 32})
            {'tile': 32, 'size': 32}
        """
        space, table = self._setup.space, self._standings()
        wanted = {name: space.default[name] for name in space.inputs} | self._problem.target
        wanted |= arguments.inputs(space, inputs)
        if found := next((each for each in table.by_input or (table,) if each.inputs == wanted), None):
            return dict(found.winner.configuration) if found.winner else None
        return best_predicted(self._problem, self._loop.journal.results, wanted)

    @property
    def front(self) -> list[Configuration]:
        """The measured configurations that no other beats in every objective. With one objective, the best.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": [1, 2, 8]}}), metrics={"time": "min", "cost": "min"})
            >>> study.optimize(lambda c: {"time": 4 / c["n"] + c["n"] / 2, "cost": c["n"]})
            >>> study.front
            [{'n': 2}, {'n': 1}]
        """
        table = self._standings()
        return [table.chosen(result) for result in table.front or table.ranking[:1]]

    def _standings(self) -> Standings:
        return standings(self._problem, self._loop.journal.results)

    def model(self, metric: str | None = None, *, learner: str = "stepwise") -> InfluenceRegressor:
        """A model of the runs so far.

        Args:
            metric: What to model. By default the first objective.
            learner: `stepwise` for a short formula, `blend` for the most accurate predictions, or `tensor`.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": {"min": 1, "max": 9}}}))
            >>> study.optimize(lambda c: 5 + 2 * c["n"])
            >>> list(study.model().terms_["term"])
            ['base', 'n']
        """
        from influence.api.model import InfluenceRegressor

        problem, journal = self._problem, self._loop.journal
        chosen = pick({known.name: known for known in journal.metrics}, metric or problem.metrics[0].name, "metric")
        models = fit_models(journal.space, journal.results, [chosen], problem.seed, learner=learner)
        if not models:
            raise InfluenceError("no run has succeeded yet", fix="Tell some measurements first.")
        return InfluenceRegressor._of(models[chosen.name])

    @property
    def measurements(self) -> pd.DataFrame:
        """A row for each run, with a column for each option, then for each metric, and `status`.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": [1, 2]}}))
            >>> study.tell({"n": 1}, [3.0, None])
            >>> study.measurements
               n  value  status
            0  1    3.0      ok
            1  1    NaN  failed
        """
        import pandas as pd

        runs = [run for result in self._loop.journal.results for run in result.runs]
        names = [*self._setup.space.names, *dict.fromkeys(name for run in runs for name in run.metrics)]
        status = "run_status" if "status" in names else "status"
        return pd.DataFrame(
            [run.configuration | run.metrics | {status: run.status} for run in runs], None, [*names, status]
        )

    def report(self, path: PathLike = "report.html") -> None:
        """Write the report of the runs so far.

        Args:
            path: Its ending says what to write: a page as `.html` or `.md`, or the formula as `.tex` or `.py`.

        Example:
            >>> study = Study(Space.from_dict({"options": {"n": {"min": 1, "max": 9}}}))
            >>> study.optimize(lambda c: 5 + 2 * c["n"])
            >>> study.report("formula.tex")
        """
        from influence.report import check_targets, write_reports

        check_targets([Path(path)])
        for notice in write_reports(self.outcome(), [Path(path)]):
            notice.warn()

    def outcome(self) -> Outcome:
        """The models and findings of the runs so far: all that a report shows."""
        journal, choices = self._loop.journal, self._choices
        if self._outcome is None or self._outcome[0] != journal.revision.runs[-1:]:
            self._outcome = journal.revision.runs[-1:], of_study(self._problem, journal, choices)
        return self._outcome[1]

    def __repr__(self) -> str:
        journal = self._loop.journal
        return f"<Study: {len(journal.results)} configurations, {len(journal.measurements)} runs, best {self.best}>"

    def _repr_html_(self) -> str:
        from influence.report import study_html

        return study_html(self._standings(), self._loop.journal, _SHOWN)
