import csv
import multiprocessing
import os
import sys
import textwrap
import time
from contextlib import suppress

import psutil
import pytest

from influence.measure.journal.reader import read_journal

# The server imports the package once, so that a driver which is to be killed starts in milliseconds.
_FORKS = multiprocessing.get_context("forkserver")
_PRELOADED = [
    "influence.cli.app",
    "typer._adapters",
    "influence.study.plan",
    "influence.report.terminal.status",
    "influence.study.tuning",
]
_DRIVER = """
import os
from influence.cli.app import main
os.setsid()
file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
os.dup2(file, 1), os.dup2(file, 2)
main(arguments)
"""


class Lab:
    """A folder with a study file and a plan, and ways to run them."""

    def __init__(self, folder, cli):
        self.folder, self.cli = folder, cli
        self.study, self.plan, self.out = folder / "study.toml", folder / "plan.csv", folder / "study.influence"
        self.drivers = []

    def write(self, name, text):
        path = self.folder / name
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        path.chmod(0o755)

    def setup(self, study, **plan):
        """Without options in `study`, the plan's columns are the options."""
        if "[options]" not in study:
            study = "[options]\n" + "".join(f"{k} = {sorted(set(v))}\n" for k, v in plan.items()) + "[run]\n" + study
        self.write("study.toml", study)
        with open(self.plan, "w", newline="") as file:
            csv.writer(file).writerows([list(plan), *zip(*plan.values(), strict=True)])

    def edit(self, old, new):
        assert old in self.study.read_text()
        self.study.write_text(self.study.read_text().replace(old, new))

    def measure(self, *flags):
        return self.cli("measure", self.study, self.plan, *flags)

    def succeed(self, *flags):
        call = self.measure(*flags)
        assert call.code == 0, call.err
        return self.runs

    def refuse(self, *flags):
        call = self.measure(*flags)
        assert call.code == 2, call.out + call.err
        assert call.err.count("error:") >= 1
        return call.err

    def start(self, *flags, command=None):
        """`influence measure` in a process of its own, writing to driver.log."""
        arguments = [str(word) for word in (*(command or ("measure", self.study, self.plan)), *flags)]
        given = {"arguments": arguments, "log": str(self.folder / "driver.log")}
        _FORKS.set_forkserver_preload(_PRELOADED)
        self.drivers.append(_FORKS.Process(target=exec, args=(_DRIVER, given)))
        self.drivers[-1].start()
        return self.drivers[-1]

    @property
    def log(self):
        return (self.folder / "driver.log").read_text()

    @property
    def runs(self):
        return read_journal(self.out).measurements

    @property
    def rows(self):
        with open(self.out / "measurements.csv", newline="") as file:
            return list(csv.DictReader(file))

    def lines(self, name="ledger"):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def processes(self):
        """Everything that runs in this folder, as workers and their programs do."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd().startswith(str(self.folder)) and process.pid != os.getpid():
                    found.append(process)
        return found

    def until(self, condition, seconds=120):
        end = time.monotonic() + seconds
        while not (answer := condition()):
            assert time.monotonic() < end, "the awaited condition never held"
            assert self.drivers[-1].exitcode not in (1, 2), self.log
            time.sleep(0.02)
        return answer


@pytest.fixture
def lab(tmp_path, cli):
    folder = tmp_path.resolve() / "my study"
    folder.mkdir()
    lab = Lab(folder, cli)
    yield lab
    for driver in lab.drivers:
        driver.kill()
        driver.join()
    for process in lab.processes():
        with suppress(psutil.Error):
            process.kill()


@pytest.fixture
def linux():
    if sys.platform != "linux":
        pytest.skip("needs Linux")
