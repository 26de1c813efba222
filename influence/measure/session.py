"""Opening a study's folder for measuring, and leaving it in order however the study ends."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from influence.core.errors import InfluenceError
from influence.core.notices import Notice
from influence.measure.command_runner import CommandRunner
from influence.measure.executors import Site, open_executor
from influence.measure.journal.reader import JOURNAL, MEASUREMENTS, Journal
from influence.measure.journal.writer import JournalWriter
from influence.measure.lock import locked
from influence.measure.planner import BUILDS, RUNS, Planner, last_run_folder
from influence.measure.program_files import find_files
from influence.measure.replay import TableRunner
from influence.measure.revising import Outputs, Revisions
from influence.measure.runner import Runner
from influence.measure.settings import Settings
from influence.measure.signals import Interrupted, Signals
from influence.measure.tickets import PENDING
from influence.measure.watch import Watch
from influence.study.execution import Driver, Invocation


@dataclass(frozen=True)
class Session:
    """An open study. `revise` begins a new revision with the runs of a recheck that found the program changed."""

    driver: Driver
    tell: Callable[[Notice], None]
    revise: Callable[[str, Collection[int]], None]


@contextmanager
def measuring(
    settings: Settings,
    header: Mapping[str, Any],
    out: Path,
    invocation: Invocation,
    table: TableRunner | None,
    outputs: Outputs,
) -> Iterator[Session]:
    """Yield the folder's session, in the revision that fits the program as it is now."""
    with _disk_errors(out), Signals() as signals, locked(_made(out)) as lock:
        writer = JournalWriter(out)

        def tell(notice: Notice) -> None:
            if notice not in told:
                told.add(notice)
                with signals.held():
                    writer.note(notice)
                invocation.notify(notice)

        told: set[Notice] = set()
        site = Site(settings, out.resolve(), invocation.jobs, lock, tell)
        watch = Watch(partial(find_files, settings, out, out / header["study_path"]), writer.journal.header)
        revisions = Revisions(writer, site, signals, outputs, invocation.notify)
        try:
            with signals.held():
                writer.open()
            revisions.enter({**header, **watch.header})
            writer.journal.last_id = max(writer.journal.last_id, last_run_folder(out))
            for notice in invocation.notices:
                tell(notice)
            driver = Driver(settings, writer, table or _command_runner(site, invocation), invocation, signals, watch)
            with _ending(driver, writer, out, signals, outputs.export):
                driver.resume()
                yield Session(driver, tell, revisions.begin)
        finally:
            writer.close()


def _made(out: Path) -> Path:
    if out.exists() and not out.is_dir():
        raise InfluenceError("this is a file", where=out, fix="Give --out a folder.")
    for path in () if (out / JOURNAL).exists() else (out / name for name in (MEASUREMENTS, RUNS, BUILDS, PENDING)):
        if any(path.iterdir()) if path.is_dir() else path.exists():
            cause = "it would be overwritten, and no journal beside it says that it is this study's"
            raise InfluenceError(cause, where=path, fix="Choose another --out folder.")
    out.mkdir(parents=True, exist_ok=True)
    return out


@contextmanager
def _disk_errors(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) or not error.strerror:
            raise
        fix = "Finished runs are kept. Check free space, quota and permissions, then run the same command again."
        raise InfluenceError(f"cannot be written ({error.strerror})", where=error.filename or out, fix=fix) from None


def _command_runner(site: Site, invocation: Invocation) -> Runner:
    settings = site.settings
    assert settings.program
    planner = Planner(settings, settings.program, site.out, site.tell)
    if invocation.retry_failed:
        planner.builds.clear(only_failed=True)
    return CommandRunner(planner, open_executor(site), site.out, settings.run["resubmit"], site.tell)


@contextmanager
def _ending(
    driver: Driver, writer: JournalWriter, out: Path, signals: Signals, export: Callable[[Journal], None]
) -> Iterator[None]:
    def finish() -> str:
        with signals.held():
            goes_on = driver.close()
            writer.close()
            export(writer.journal)
        return goes_on

    try:
        yield
    except BaseException as error:
        goes_on = ""
        with suppress(InfluenceError, OSError, Interrupted):  # the first trouble is the one to report
            goes_on = finish()
        if isinstance(error, Interrupted):
            kept = f"Finished runs kept in {out}: {len(driver.measurements):,}. Run the same command again to resume."
            error.text = f"{error.text} {kept} {goes_on}".strip()
        elif isinstance(error, InfluenceError) and goes_on:
            error.fix = f"{error.fix or ''} {goes_on}".strip()
        raise
    with suppress(OSError):
        writer.describe({"ended": True})
    finish()
