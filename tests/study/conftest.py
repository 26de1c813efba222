import pytest

from influence.report import write


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr(write, "write_reports", lambda *_: None)
