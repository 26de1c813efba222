"""What other programs say or read: a run's output, Slurm's answers and Open MPI's rules."""

import math
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from fuzzing.target import Target, again, text_of, texts
from influence.measure.executors import slurm, slurm_commands
from influence.measure.worker.output import Capture
from influence.measure.worker.readers import TAKES, Reader, Unreadable
from influence.select.export.openmpi_file import Method, file_text, look_up, read_file

_OUTPUTS = [
    'time: 1.5\r\n[info] ready\n{"results": [{"mean": 2.5e-3}], "a.b": "4"}\ntime: 2.5D+01,\nL2 error: 1.3e-9\n12\n',
    '  [\n {"results": [{"mean": -1}, {"mean": null}]}\n]\nFatal error: out of memory\n0 errors\ntime: .5\n+7.\n',
]
_SOURCES = [{"pattern": r"time: (\S+)"}, {"json": "results.0.mean"}, {"json": "a.b"}, {}]
# The answers of squeue, `scontrol show job` and `scontrol show partition`, with an empty line between them.
_SLURM = [
    "17_0|0|PENDING|PartitionConfig|runs\n18|N/A|RUNNING|None|other\n\nJobId=17 Partition=short,long NumNodes=2-4\n"
    "   TimeLimit=1-02:00:00 Comment=a=b\n\nMaxTime=01:00:00 MaxNodes=UNLIMITED MinNodes=0 TotalNodes=8",
    "17_0|0|PENDING|QOSMaxCpuPerUserLimit|runs\n19_[1-4]|1|TIMEOUT|Nodes, n[1-2]|x\n\nPartition=a\n\nMaxNodes=1",
]
_RULES = {
    "bcast": [(1, [(0, Method(6)), (4096, Method(2, 4, 8192))]), (64, [(0, Method())])],
    "allgather": [(1, [(0, Method(2, 2))]), (2, [(0, Method(6))]), (3, [(0, Method(4))])],
    "gather": [(1, [(0, Method(2))])],
}


def _output(path: Path) -> None:
    data = path.read_bytes()
    plain = {"pattern": None, "json": None, "file": None, "take": list(TAKES)[len(data) % len(TAKES)]}
    capture = Capture([Reader(plain | source) for source in _SOURCES])
    capture.feed(data)
    capture.finish()
    capture.errors(), capture.last_lines()
    for reader in capture.readers:
        with suppress(Unreadable):
            assert math.isfinite(reader.value()), "a metric is not finite"


def _slurm(path: Path) -> None:
    """No command is run: the input stands for its answer."""
    queue, job, partition = (*text_of(path).split("\n\n", 2), "", "")[:3]
    answers = {"job": job, "partition": partition}
    cluster = slurm.Slurm.__new__(slurm.Slurm)
    cluster._site = SimpleNamespace(
        tell=lambda _: None, settings=SimpleNamespace(resources=SimpleNamespace(varying={"time"}))
    )
    with (
        patch.object(slurm, "answer", lambda *_, **__: queue),
        patch.object(slurm_commands, "answer", lambda *words, **_: answers[words[2]]),
    ):
        assert cluster.states([{"cluster": "", "job": "17_0", "name": "runs", "index": 0}]), "a job has no state"


def _rules(path: Path) -> None:
    collectives = read_file(text_of(path))
    for blocks in collectives.values():
        look_up(blocks, 2, 1000)
    assert again(lambda: read_file(file_text(collectives))) == collectives, "writing changes the rules"


TARGETS = {
    "program-output": Target("metrics by pattern, JSON or line, and lines of errors", texts(*_OUTPUTS), _output),
    "slurm": Target("the answers of `squeue` and `scontrol`", texts(*_SLURM), _slurm),
    "openmpi-rules": Target("a file of dynamic rules", texts(file_text(_RULES)), _rules),
}
