import io
import os
import sys
import threading
from types import SimpleNamespace

import pytest

from influence.core import console, progress, progress_bar, say, showing_progress, stage, tracked


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    for module in (console, progress):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now * progress.TICK)
    monkeypatch.setattr(progress, "duration_text", lambda seconds: f"{seconds / progress.TICK:g} s")
    return clock


def test_a_log_hears_of_a_wait_after_two_seconds_and_then_ever_more_rarely(clock, capsys):
    with showing_progress("fit") as display, stage("learning"):
        for _ in range(3600):
            clock.now += 1
            display.tick()
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["fit: learning, 2 s so far", "fit: learning, 5 s so far"]
    assert len(lines) < 15


def test_a_stage_that_counts_says_how_long_it_will_take(clock, capsys):
    with showing_progress("fit") as display, stage("testing"):
        for fold in tracked(range(10), "cross-validating"):
            if fold == 4:
                display.tick()
            clock.now += 3
    assert capsys.readouterr().err == "fit: cross-validating 4/10, 12 s so far, 18 s left\n"


def test_runs_from_before_say_nothing_about_the_pace(clock, capsys):
    with progress_bar(100, "tune") as update:
        update(69)
        clock.now += 2
        update(70, "best 3")
    assert capsys.readouterr().err.splitlines()[-1] == "tune 70/100, best 3, 2 s so far, 60 s left"


def test_a_library_call_shows_nothing(capsys):
    assert list(tracked("ab", "reading")) == ["a", "b"]
    assert capsys.readouterr().err == ""


def test_a_terminal_line_is_drawn_unasked_and_makes_way_for_a_note(monkeypatch):
    drawn = threading.Event()

    class Terminal(io.StringIO):
        isatty, fileno, flush = lambda _: True, lambda _: 2, lambda _: drawn.set()

    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(os, "get_terminal_size", lambda _: os.terminal_size((30, 24)))
    monkeypatch.setattr(progress, "TICK", 0.01)
    with progress_bar(8, "tune") as update:
        update(4, "best \x1b and a note that is too long")
        drawn.clear()
        assert drawn.wait(30)
        say("note: hello")
    frames = screen.getvalue().split("\r")
    assert "tune [========        ] 4/8, " in frames and max(map(len, frames)) < 30
    assert frames[frames.index("note: hello\n") - 1] == " " * 29
