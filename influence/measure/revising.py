"""Turning a study to the revision that fits its program, without losing a run of the one that it leaves."""

import tomllib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, Notice, listed, stage
from influence.measure.executors import Site, open_executor
from influence.measure.journal.provenance import changes, suspicion
from influence.measure.journal.reader import Journal
from influence.measure.journal.revision import Revision, goals
from influence.measure.journal.writer import JournalWriter
from influence.measure.planner import Builds, Planner
from influence.measure.settings import Settings, read_settings
from influence.measure.settings.resources import RESOURCE_KEYS
from influence.measure.signals import Signals
from influence.measure.tickets import NOT_MEASURED, Ticket, read_tickets
from influence.measure.worker.store import Document

CHANGED = "program-changed"


@dataclass(frozen=True)
class Outputs:
    """What is derived from the journal. Each is called while the folder is ours.

    `export` brings the table of runs up to date. `archive` moves all that speaks for the current revision out of the
    way, and says where to. `withdraw` removes what speaks for a goal that no longer holds.
    """

    export: Callable[[Journal], None]
    archive: Callable[[Journal], Path | None]
    withdraw: Callable[[Journal], None]


class Revisions:
    def __init__(
        self, writer: JournalWriter, site: Site, signals: Signals, outputs: Outputs, notify: Callable[[Notice], None]
    ) -> None:
        self._writer = writer
        self._journal = writer.journal
        self._site = site
        self._signals = signals
        self._outputs = outputs
        self._notify = notify

    def enter(self, header: Mapping[str, Any]) -> None:
        """Go on with the current revision if the program is the same, and else with an earlier or a new one."""
        journal = self._journal
        if journal.header and (changed := _changes(journal.revision, header)):
            self._collect()
            same = (old for old in reversed(journal.revisions) if old.succeeded and not _changes(old, header))
            if earlier := next(same, None):
                self._return_to(earlier)
            else:
                self.begin(f"{listed(changed, 4)} changed", ())
        elif journal.header.get("gave_up") and not any(map(_promising, read_tickets(self._site.out))):
            self._collect()
            self.begin("", ())
        before, used = dict(journal.header), bool(journal.revision.runs)
        news = {"suspect": before.get("suspect") or suspicion(before, header)} if used else {"suspect": ""}
        if before and goals(before) != goals(header):
            self._outputs.withdraw(journal)
        first = {} if used else {"created": header["updated"], "planned": 0}
        with self._signals.held():
            self._writer.describe({**header, **first, **news, "gave_up": False, "ended": False})

    def begin(self, reason: str, moved: Collection[int]) -> None:
        runs, succeeded = len(self._journal.revision.runs) - len(moved), self._journal.revision.succeeded
        kept = self._leave(len(self._journal.revisions) + 1, moved)
        if succeeded and kept:
            message = f"The study started again, as {reason}. The earlier runs ({runs:,}) only guide the search."
            self._site.tell(Notice(CHANGED, message, f"They stay in the journal, and in {kept}."))

    def _return_to(self, revision: Revision) -> None:
        self._leave(revision.number, ())
        message = (
            f"The program is as it was in revision {revision.number}, whose runs count again: {len(revision.runs):,}."
        )
        self._notify(Notice(CHANGED, message))

    def _leave(self, number: int, moved: Collection[int]) -> Path | None:
        """The journal comes last, so that a start which is killed on the way does all this again."""
        with self._signals.held():
            Builds(None, self._site.out).clear(only_failed=False)
            kept = self._outputs.archive(self._journal)
            self._writer.turn_to(number, moved)
        return kept

    @stage("waiting for earlier jobs")
    def _collect(self) -> None:
        """Journal the runs that were in flight. A job may have started after the edit, so none of them counts."""
        journaled, tickets = self._journal.ids, read_tickets(self._site.out)
        if open_tickets := [ticket for ticket in tickets if ticket.trial.id not in journaled and _begun(ticket)]:
            site = replace(self._site, settings=_collecting(self._journal.revision, self._site.settings))
            assert site.settings.program
            planner, executor = Planner(site.settings, site.settings.program, site.out, site.tell), open_executor(site)
            ended = [(ticket, outcome) for ticket in open_tickets if (outcome := ticket.outcome())]
            waiting = sum(executor.adopt(ticket) for ticket in open_tickets if not ticket.outcome())
            if waiting:
                message = f"Waiting for the jobs that were submitted before the program changed: {waiting:,}."
                self._notify(Notice("waiting", message, "Their runs will not count, so they may be cancelled."))
            self._journal_all(planner, ended)
            while waiting:
                waiting -= len(ended := executor.wait(None))
                self._journal_all(planner, ended)
        for ticket in tickets:
            ticket.remove()

    def _journal_all(self, planner: Planner, ended: list[tuple[Ticket, Document]]) -> None:
        for ticket, outcome in ended:
            with self._signals.held():
                if outcome["status"] not in NOT_MEASURED:
                    self._writer.add(replace(planner.ended(ticket.trial, outcome), doubtful=True))
                ticket.remove()


def _changes(revision: Revision, header: Mapping[str, Any]) -> list[str]:
    """Version 1 of the journal only made a note of an edit, and then mixed the runs."""
    mixed = revision.header["version"] == 1 and any(notice.kind == CHANGED for notice in revision.noted)
    return changes(revision.header, header) or ["the program"] * mixed


def _begun(ticket: Ticket) -> bool:
    return bool(ticket.submission or ticket.measured())


def _promising(ticket: Ticket) -> bool:
    return bool(ticket.submission) or (ticket.outcome() or {}).get("status") == "ok"


def _collecting(revision: Revision, now: Settings) -> Settings:
    """Enough of a revision's settings to read the outcomes of its runs. Its program may be gone."""
    with suppress(tomllib.TOMLDecodeError, InfluenceError):
        study = tomllib.loads(revision.header["study"])
        run = {key: value for key, value in study["run"].items() if key in ("executor", "selective", *RESOURCE_KEYS)}
        return read_settings(run | {"command": "true"}, study.get("metrics", {}), revision.space, now.folder)
    raise InfluenceError("the journal's copy of the study file is damaged", fix="Restore the journal from a copy.")
