"""From a trial to a job for the worker, and from the job's outcome back to the trial."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from influence.core import Notice, is_time
from influence.measure.journal.provenance import digest
from influence.measure.selective import Estimator
from influence.measure.settings import Settings
from influence.measure.settings.placeholders import RUN_DIR, Values
from influence.measure.settings.program import Program, ProgramStep, values_for
from influence.measure.settings.sources import BUILTINS, FILE_SIZE, WALL_TIME, with_metrics
from influence.measure.tickets import Ticket, ticket_path
from influence.measure.worker import store
from influence.measure.worker.store import Document
from influence.space import Configuration
from influence.trials import Trial

BUILDS, RUNS = "builds", "runs"
_STAMP = ".outcome.json"
_EXTRAS = ("output", "errors", "job", "node", "queued", "shared", "probe")


def last_run_folder(out: Path) -> int:
    """It may lie past the journal's last run, if that was restored from a copy."""
    names = os.listdir(out / RUNS) if (out / RUNS).is_dir() else ()
    return max((int(name) for name in names if name.isdecimal() and len(name) < 10), default=0)


class Builds:
    """One folder for each combination of the options that the build names. A stamp in it says how the build ended."""

    def __init__(self, step: ProgramStep | None, out: Path) -> None:
        self._root = out / BUILDS
        whole = step.whole if step else None
        self._slots = None if whole is None else list({(s.name, s.format): s for s in whole.slots if s.option}.values())

    def folder(self, configuration: Configuration) -> Path | None:
        if self._slots is None:
            return None
        values = Values(configuration, {})
        return self._root / digest({f"{slot.target}:{slot.format}": slot.words(values) for slot in self._slots})

    def outcome(self, folder: Path) -> Document | None:
        return store.load(folder / _STAMP)

    def clear(self, *, only_failed: bool) -> None:
        for folder in self._root.glob("*/"):
            if not only_failed or (self.outcome(folder) or {}).get("cause") == "build":
                self.discard(folder)

    def discard(self, folder: Path) -> None:
        (folder / _STAMP).unlink(missing_ok=True)  # first, so that half a build is never taken for a whole one
        shutil.rmtree(folder, ignore_errors=True)


class Planner:
    def __init__(self, settings: Settings, program: Program, out: Path, tell: Callable[[Notice], None]) -> None:
        self.builds = Builds(program.build, out)
        self.probe_width: int | None = None
        self._timed = any(is_time(metric.name, metric.unit) for metric in settings.metrics)
        self._settings = settings
        self._program = program
        self._out = out
        self._estimator = Estimator(settings, out, tell) if "selective" in settings.run else None
        texts = [*(step.whole for step in program.steps.values()), *(s.file for s in settings.sources if s.file)]
        self._uses_run_dir = bool(self._estimator) or any(RUN_DIR in text.paths for text in texts)

    def run_dir(self, number: int) -> Path:
        return self._out / RUNS / f"{number:06d}"

    def ticket(self, trial: Trial, *, warm: bool) -> Ticket:
        """Plan a run, clearing away what an unfinished attempt left."""
        settings, program, configuration = self._settings, self._program, trial.configuration
        run_dir, build_dir = self.run_dir(trial.id), self.builds.folder(configuration)
        values = values_for(configuration, build_dir, run_dir)
        ticket = Ticket(ticket_path(self._out, trial.id), trial, {})
        ticket.forget_attempt()
        shutil.rmtree(run_dir, ignore_errors=True)
        build = None
        if program.build and build_dir and self.builds.outcome(build_dir) is None:
            shutil.rmtree(build_dir, ignore_errors=True)
            build = self._step(program.build, values) | {"dir": str(build_dir), "stamp": str(build_dir / _STAMP)}
        ticket.job = {
            "folder": str(settings.folder),
            "run_dir": str(run_dir),
            "uses_run_dir": self._uses_run_dir,
            "outcome": str(ticket.outcome_path),
            "save": True,
            "build": build,
            "prepare": program.prepare and self._step(program.prepare, values),
            "run": self._step(program.run, values) | {"success_codes": program.run.success_codes},
            "timed_env": self._estimator.environment(trial, run_dir) if self._estimator else {},
            "check": program.check and self._step(program.check, values),
            "sources": self._sources(values),
            # `influence check` compares with the winner's repeats, and needs the machine's speed at each.
            "probe": {"width": self.probe_width} if self._timed and trial.purpose.is_repeat else None,
            "warmup": 0 if warm else settings.run["warmup"],
            "grace": settings.run["grace"],
            "cutoff": trial.seconds or None,
            "ticket": str(ticket.path) if trial.awaits_limit else None,
            "deadline": None,
            "linger": 0,
        }
        return ticket

    def _step(self, step: ProgramStep, values: Values) -> Document:
        files = [
            {
                "path": str(self._settings.folder / template.target.render(values)),
                "text": template.text.render(values),
                "executable": template.is_executable,
            }
            for template in step.templates
        ]
        argv = (step.command.argv(values) or [""]) if step.command else None
        return {"argv": argv, "env": step.environment(values), "files": files, "timeout": step.timeout}

    def _sources(self, values: Values) -> list[Document]:
        return [
            {"name": source.metric.name, "pattern": source.pattern, "json": source.json, "take": source.take}
            | {"file": source.file and source.file.render(values)}
            | {"size": source.builtin == FILE_SIZE, "built": source.sizes_a_build}
            for source in self._settings.sources
            if source.is_read
        ]

    def ended(self, trial: Trial, outcome: Document) -> Trial:
        status, cause = outcome["status"], outcome.get("cause", "")
        metrics, detail = {}, outcome.get("detail", "")
        if status == "ok":
            metrics = {name: outcome[name] for name in BUILTINS} | outcome["values"]
        elif status == "stopped":
            cut = replace(trial, seconds=outcome[WALL_TIME]).cut_short(self._settings.objectives[0].name)
            metrics, cause, detail = cut.metrics, cut.cause, cut.detail
        extra = {key: outcome[key] for key in _EXTRAS if outcome.get(key)}
        if outcome.get("output"):
            log = self.builds.folder(trial.configuration) if cause == "build" else self.run_dir(trial.id)
            extra["log"] = os.path.relpath(log or self._out, self._out)
        run = replace(
            trial,
            status=status,
            metrics=metrics,
            bound=trial.bound if status == "stopped" else None,
            started=outcome["started"],
            seconds=outcome.get(WALL_TIME, 0.0),
            build_seconds=0.0 if outcome.get("shared") else outcome.get("build_seconds", 0.0),
            other_seconds=outcome.get("other_seconds", 0.0),
            detail=detail,
            extra=extra,
            cause=cause,
        )
        if status == "ok" and self._estimator:
            run = self._estimator.finish(run, self.run_dir(trial.id))
        return with_metrics(run, self._settings.sources) if run.status == "ok" else run
