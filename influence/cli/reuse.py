"""The answers and reports that a study's folder already holds."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import astuple
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from influence.cli.output import Output, plain_data
from influence.core import Notice, stage, write_atomic

if TYPE_CHECKING:
    from influence.study import Memo, Outcome

Notify = Callable[..., None]  # of any number of notices
Answer = tuple[dict[str, Any], str]  # for --json, and as text


def answer(screen: Output, memo: "Memo | None", work: Callable[[Notify], Answer], *question: object) -> Answer:
    """What `work` returns and notes, unless the memo has that. The `question` holds the command's arguments."""
    if memo is None:
        return work(screen.note)
    question = (*question, screen.as_json, shutil.get_terminal_size())
    if found := memo.recall(*question):
        screen.note(*starmap(Notice, found[2]))
        return found[0], found[1]
    notices: list[Notice] = []
    facts, text = work(lambda *more: notices.extend(more))
    screen.note(*notices)
    memo.keep([plain_data(facts), text, list(map(astuple, notices))], *question)
    return facts, text


def write_pages(
    memo: "Memo", outcome: Callable[[], "Outcome"], paths: Sequence[Path], *, anonymous: bool = False
) -> list[Notice]:
    """Like `write_reports`, but a page that is up to date stays, and another name for one gets a copy."""
    from influence.report import HTML_SUFFIXES, MARKDOWN_SUFFIXES, figures_folder, writer_facts

    questions = {
        path: ("page", anonymous, writer_facts(), None if path.suffix.lower() in HTML_SUFFIXES else path.resolve())
        for path in paths
        if path.suffix.lower() in (*HTML_SUFFIXES, *MARKDOWN_SUFFIXES)
    }
    found = {path: Path(page) for path, question in questions.items() if (page := memo.recall(*question))}
    for path, page in found.items():
        if page != path.resolve():
            write_atomic(path, page.read_bytes())
    if not (missing := [path for path in paths if path not in found]):
        return []
    with stage("writing the report"):
        from influence.report import write_reports

        notices = write_reports(outcome(), missing, None, anonymous)
    for path in filter(Path.is_file, questions.keys() & missing):
        figures = figures_folder(path).glob("*.svg") if path.suffix.lower() in MARKDOWN_SUFFIXES else ()
        memo.keep(str(path.resolve()), *questions[path], files=[path, *figures])
    return notices
