import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Tests run side by side on small matrices, where threads only get in each other's way.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# A process that has collected thousands of tests spends long on each full collection.
gc.set_threshold(20_000, 20, 50)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@dataclass
class Call:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """What a command says must not depend on how busy the machine is."""
    monkeypatch.setattr("influence.core.progress.TICK", 1000.0)


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""
    from influence.cli.app import main

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Call(ended.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def public_data():
    """The folder of public measurements, which is not part of the project."""
    folder = Path(os.environ.get("INFLUENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data is missing: set INFLUENCE_DATA to its folder (see docs/benchmarks.md)")
    return folder
