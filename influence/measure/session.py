"""Opening a study's folder for measuring, and leaving it in order however the study ends."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from influence.core.errors import InfluenceError, listed
from influence.core.notices import Notice
from influence.measure.command_runner import CommandRunner
from influence.measure.driver import Driver, Invocation
from influence.measure.executors import Site, open_executor
from influence.measure.journal import JOURNAL, MEASUREMENTS, Journal
from influence.measure.journal_writer import JournalWriter
from influence.measure.lock import locked
from influence.measure.planner import BUILDS, RUNS, Builds, Planner, last_run_folder
from influence.measure.provenance import changes_of_circumstance, changes_of_meaning
from influence.measure.replay import TableRunner
from influence.measure.runner import Runner
from influence.measure.settings import Settings
from influence.measure.signals import Interrupted, Signals
from influence.measure.tickets import PENDING, read_tickets


@contextmanager
def measuring(
    settings: Settings,
    header: Mapping[str, Any],
    out: Path,
    invocation: Invocation,
    table: TableRunner | None,
    export: Callable[[Journal], None],
) -> Iterator[Driver]:
    """Yield the folder's driver. `export` is called at the end, while the folder is still ours."""
    with _disk_errors(out), Signals() as signals, locked(_made(out)) as lock:
        writer = JournalWriter(out)
        fresh = _starts_afresh(writer.journal, header, out)

        def tell(notice: Notice) -> None:
            if notice not in told:
                told.add(notice)
                with signals.held():
                    writer.note(notice)
                invocation.notify(notice)

        told: set[Notice] = set()
        try:
            with signals.held():
                _begin(writer, header, fresh, tell)
            for notice in invocation.notices:
                tell(notice)
            runner = table or _command_runner(Site(settings, out.resolve(), invocation.jobs, lock, tell), invocation)
            driver = Driver(settings, writer, runner, invocation, signals)
            with _ending(driver, writer, out, signals, export):
                driver.resume()
                yield driver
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


def _starts_afresh(journal: Journal, header: Mapping[str, Any], out: Path) -> bool:
    """Refuse another study's journal, unless nothing in it ever succeeded."""
    if not journal.header:
        return True
    tickets = [t for t in read_tickets(out) if t.submission or t.outcome()]
    used = [*(result.configuration for result in journal.results), *(t.task.request.configuration for t in tickets)]
    changed = changes_of_meaning(journal.header, header, used)
    if not changed and not journal.header.get("gave_up"):
        return False
    promising = [t for t in tickets if t.submission or (t.outcome() or {}).get("status") == "ok"]
    if not promising and not any(run.status == "ok" for run in journal.measurements):
        return True
    if not changed:
        return False
    raise InfluenceError(
        f"this journal belongs to a different study; these differ: {listed(changed)}",
        where=journal.path,
        fix=f"Undo the change to resume, or choose another --out folder (`tune --from {out}` learns from these runs).",
    )


def _begin(writer: JournalWriter, header: Mapping[str, Any], fresh: bool, tell: Callable[[Notice], None]) -> None:
    before, out = dict(writer.journal.header), writer.journal.path.parent
    writer.open()
    if fresh and before:
        for ticket in read_tickets(out):
            ticket.remove()
        Builds(None, out).clear(only_failed=False)
    first = {"created": header["updated"], "planned": 0} if fresh else {}
    writer.describe({**header, **first, "gave_up": False, "ended": False}, fresh=fresh and bool(before))
    writer.journal.last_id = max(writer.journal.last_id, last_run_folder(out))
    for notice in () if fresh else changes_of_circumstance(before, header):
        tell(notice)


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
