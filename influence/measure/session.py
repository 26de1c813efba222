"""Opening a study's folder for measuring, and leaving it in order however the study ends."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, Notice
from influence.measure.command_runner import CommandRunner
from influence.measure.executors import Site, open_executor
from influence.measure.journal.reader import JOURNAL, MEASUREMENTS
from influence.measure.journal.writer import JournalWriter
from influence.measure.lock import locked
from influence.measure.planner import BUILDS, RUNS, Planner, last_run_folder
from influence.measure.program_files import ProgramFiles, find_files
from influence.measure.revising import Outputs, Revisions
from influence.measure.settings import Settings
from influence.measure.signals import Interrupted, Signals
from influence.measure.tickets import PENDING, read_tickets, remove_orphans
from influence.measure.watch import Watch

_SCRATCH = f".{'[0-9a-f]' * 32}.tmp"  # as `replace_file` names them


class Session:
    """A journal that is ours to write. `notify` hears of trouble as it happens; `tell` also keeps it."""

    def __init__(self, writer: JournalWriter, signals: Signals, notify: Callable[[Notice], None], lock: int) -> None:
        self.writer, self.signals, self.notify, self._lock = writer, signals, notify, lock
        self.watch = Watch(ProgramFiles, {})
        self.unfinished: list[Path] = []
        """Files that were being written at the start. If they still are at the end, their writer was killed."""
        self._told: set[Notice] = set()

    def tell(self, notice: Notice) -> None:
        if notice not in self._told:
            self._told.add(notice)
            with self.signals.held():
                self.writer.note(notice)
            self.notify(notice)

    def enter(self, settings: Settings, header: Mapping[str, Any], outputs: Outputs, jobs: int = 1) -> None:
        """Turn to the revision that fits the program as it is now."""
        journal = self.writer.journal
        if (out := journal.folder) is None:
            if journal.header.get("gave_up"):
                self.writer.turn_to(len(journal.revisions) + 1)
            self.writer.describe({"created": header["updated"], "planned": 0, **header, "gave_up": False})
            return
        remove_orphans(out)
        self.unfinished = [*out.glob(_SCRATCH), *out.glob(f"*/{_SCRATCH}")]
        self._site = Site(settings, out.resolve(), jobs, self._lock, self.tell)
        self.watch = Watch(partial(find_files, settings, out, out / header["study_path"]), journal.header)
        self.note_writes()
        self.revisions = Revisions(self.writer, self._site, self.signals, outputs, self.notify)
        self.revisions.enter({**self.watch.header, **header})
        journal.last_id = max(journal.last_id, last_run_folder(out))

    def note_writes(self) -> None:
        """A start that is stopped before it records a run has not learned which files the program itself writes."""
        journal = self.writer.journal
        spans = [span for ticket in read_tickets(journal.folder) if (span := ticket.span())] if journal.folder else []
        if spans and journal.header and all(run.started < journal.header["resumed"] for run in journal.revision.runs):
            self.watch.note_writes(spans, journal.header)

    def command_runner(self, *, retry_failed: bool) -> CommandRunner:
        site, settings = self._site, self._site.settings
        assert settings.program
        planner = Planner(settings, settings.program, site.out, site.tell)
        if retry_failed:
            planner.builds.clear(only_failed=True)
        return CommandRunner(planner, open_executor(site), site.out, settings.run["resubmit"], site.tell)


@contextmanager
def open_session(
    out: Path | None,
    outputs: Outputs,
    notify: Callable[[Notice], None],
    writer: JournalWriter | None = None,
    *,
    brief: bool = False,
) -> Iterator[Session]:
    """Lock the folder, if there is one. An earlier `writer` is used again unless someone else has written since."""
    with _disk_errors(out), Signals() as signals, ExitStack() as stack:
        lock = -1 if out is None else stack.enter_context(locked(_made(out), brief=brief))
        writer = writer if writer and writer.current else JournalWriter(out)
        session = Session(writer, signals, notify, lock)

        def finish() -> None:
            with signals.held():
                writer.close()
                if out and writer.journal.header:
                    outputs.export(writer.journal)
                for path in session.unfinished:
                    path.unlink(missing_ok=True)

        try:
            with signals.held():
                writer.open()
            yield session
        except BaseException:
            with suppress(InfluenceError, OSError, Interrupted):  # the first trouble is the one to report
                finish()
            raise
        finish()


def _made(out: Path) -> Path:
    if out.exists() and not out.is_dir():
        raise InfluenceError("this is a file", where=out, fix="Name a folder.")
    for path in () if (out / JOURNAL).exists() else (out / name for name in (MEASUREMENTS, RUNS, BUILDS, PENDING)):
        if any(path.iterdir()) if path.is_dir() else path.exists():
            cause = "it would be overwritten, and no journal beside it says that it is this study's"
            raise InfluenceError(cause, where=path, fix="Choose another --out folder.")
    out.mkdir(parents=True, exist_ok=True)
    return out


@contextmanager
def _disk_errors(out: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if out is None or isinstance(error, BrokenPipeError) or not error.strerror:
            raise
        fix = "Finished runs are kept. Check free space, quota and permissions, then run the same command again."
        raise InfluenceError(f"cannot be written ({error.strerror})", where=error.filename or out, fix=fix) from None
