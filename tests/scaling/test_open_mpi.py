"""Real Open MPI. Its own count of messages shows which algorithm ran; no test looks at a time."""

import re
import subprocess
import sys

import pytest

from influence import load_profile
from influence.select import selector
from influence.select.export.openmpi_file import COLLECTIVES

pytestmark = pytest.mark.mpi

CALL = """
import sys
from mpi4py import MPI
size, world = int(sys.argv[2]), MPI.COMM_WORLD
if sys.argv[1] == "bcast":
    world.Bcast(bytearray(size))
elif sys.argv[1] == "allreduce":
    world.Allreduce([bytearray(size), MPI.UINT8_T], [bytearray(size), MPI.UINT8_T])
else:
    world.Allgather(bytearray(size), bytearray(size * world.size))
"""
# Joining digits does not commute. Ranks pass 0 for the send counts that MPI ignores.
RESULTS = """
import numpy as np
from mpi4py import MPI
world = MPI.COMM_WORLD
def join(left, right, _):
    left, right = np.frombuffer(left, "d"), np.frombuffer(right, "d")
    right += left * 10 ** np.floor(np.log10(right) + 1)
op, whole = MPI.Op.Create(join, commute=False), float("123456789"[: world.size])
for each in (1, 5000):
    own, got = np.full(each * world.size, world.rank + 1.0), np.zeros(each * world.size)
    world.Allreduce(own, got, op)
    assert (got == whole).all()
    world.Reduce(own, got, op, root=1)
    assert (got == whole).all()
    world.Reduce_scatter(own, got[:each], [each] * world.size, op)
    assert (got == whole).all()
    world.Scatter(own if world.rank == 0 else None, got[:each])
    assert (got[:each] == 1).all()
    world.Gather(own[:each] if world.rank else MPI.IN_PLACE, got)
    assert world.rank or (got[::each] == np.arange(world.size) + 1).all()
"""
STAR = {(0, 1), (0, 2), (0, 3)}
TREE = {(0, 1), (0, 2), (1, 3)}
LINE = {(0, 1), (1, 2), (2, 3)}


@pytest.fixture
def messages(tmp_path):
    """The number of messages from each rank to each other in one call."""

    def count(collective, size, rules=None, ranks=4):
        settings = {"pml_monitoring_enable": 2, "pml_monitoring_enable_output": 3}
        settings |= {"pml_monitoring_filename": tmp_path / "sent", "pml": "ob1,monitoring"}
        if rules:
            settings |= {"coll_tuned_use_dynamic_rules": 1, "coll_tuned_dynamic_rules_filename": rules}
            settings |= {"coll_tuned_priority": 100}
        flags = [str(word) for setting in settings.items() for word in ("--mca", *setting)]
        command = ["mpirun", "-np", str(ranks), *flags, sys.executable, "-c", CALL, collective, str(size)]
        subprocess.run(command, check=True, timeout=300, stdin=subprocess.DEVNULL)
        counts = {}
        for rank in range(ranks):
            path = tmp_path / f"sent.{rank}.prof"
            for target, sent in re.findall(r"^[IE]\t\d+\t(\d+)\t\d+ bytes\t([1-9]\d*) msgs", path.read_text(), re.M):
                counts[rank, int(target)] = counts.get((rank, int(target)), 0) + int(sent)
            path.unlink()
        print(f"\n{collective} of {size} bytes on {ranks} ranks, {'rules' if rules else 'no rules'}: {counts}", end="")
        return counts

    return count


@pytest.fixture
def exported(cli, runs_of, tmp_path):
    """Select and export from planted times: `small` wins up to 4096 bytes, and `large` above."""

    def export(collective, small, large, *flags):
        times = {
            small: lambda p, m: 1 + 2 * (m > 4096),
            large: lambda p, m: 3 - 2 * (m > 4096),
            "default": lambda p, m: 4,
        }
        runs_of(times, counts=(3, 4)).to_csv(tmp_path / "runs.csv", index=False)
        saved, rules = tmp_path / "selector.json", tmp_path / "rules"
        assert (
            cli("select", tmp_path / "runs.csv", "--choice", "algorithm", "--inputs", "ranks,bytes", "-o", saved).code
            == 0
        )
        assert cli("export", saved, "--format", "openmpi", "--collective", collective, *flags, "-o", rules).code == 0
        (tmp_path / "sizes.csv").write_text("ranks,bytes\n" + "".join(f"4,{size}\n" for size in range(4096, 16385)))
        choices = cli("predict", saved, tmp_path / "sizes.csv", "--json").json["choice"]
        return rules, 4096 + choices.index(large)

    return export


def test_a_broadcast_follows_the_file_on_both_sides_of_the_threshold(exported, messages):
    rules, threshold = exported("bcast", "pipeline", "binomial:segment=2048")
    below, above = dict.fromkeys(LINE, 1), dict.fromkeys(TREE, -(-threshold // 2048))
    assert messages("bcast", threshold - 1, rules) == below
    assert messages("bcast", threshold, rules) == above
    assert messages("bcast", threshold - 1) != below
    assert messages("bcast", threshold) != above


def test_an_allreduce_follows_the_file_on_both_sides_of_the_threshold(exported, messages):
    rules, threshold = exported("allreduce", "basic_linear", "ring", "--commutative")
    assert messages("allreduce", threshold - 1, rules) == dict.fromkeys(STAR | {edge[::-1] for edge in STAR}, 1)
    assert messages("allreduce", threshold, rules) == dict.fromkeys(LINE | {(3, 0)}, 6)


def test_an_allgathers_threshold_is_scaled_by_the_ranks(exported, messages):
    rules, threshold = exported("allgather", "recursive_doubling", "ring")
    assert set(messages("allgather", threshold - 1, rules)) == {(r, r ^ bit) for r in range(4) for bit in (1, 2)}
    assert messages("allgather", threshold, rules) == dict.fromkeys(LINE | {(3, 0)}, 3)


def test_each_number_of_ranks_gets_its_own_block(cli, saved_selector, messages, tmp_path):
    tree = selector.Split(selector.Test(0, "<=", 3), "basic_linear", "pipeline")
    cli("export", saved_selector(tree, ("default", *tree[1:])), "--format", "openmpi", "-o", tmp_path / "rules")
    assert set(messages("bcast", 64, tmp_path / "rules", ranks=3)) == {(0, 1), (0, 2)}
    assert set(messages("bcast", 64, tmp_path / "rules", ranks=4)) == LINE


@pytest.mark.parametrize(
    ("collective", "name"),
    [
        (collective, name)
        for collective in ("allreduce", "reduce", "reduce_scatter", "gather", "scatter")
        for name in COLLECTIVES[collective].algorithms
    ],
)
def test_a_correct_program_stays_correct_whatever_the_selector_chooses(cli, saved_selector, tmp_path, collective, name):
    path = saved_selector(selector.Split(selector.Test(1, "<", 64), "1", name), ("default", "1", name))
    assert cli("export", path, "--format", "openmpi", "--collective", collective, "-o", tmp_path / "rules").code == 0
    settings = {"use_dynamic_rules": 1, "dynamic_rules_filename": tmp_path / "rules", "priority": 100}
    flags = [str(word) for key, value in settings.items() for word in ("--mca", f"coll_tuned_{key}", value)]
    command = ["mpirun", "-np", "5", *flags, sys.executable, "-m", "mpi4py", "-c", RESULTS]
    subprocess.run(command, check=True, timeout=60, stdin=subprocess.DEVNULL)


def test_the_algorithm_numbers_are_this_open_mpis():
    info = subprocess.check_output(["ompi_info", "--param", "coll", "tuned", "--level", "9", "--parsable"], text=True)
    for name, collective in COLLECTIVES.items():
        listed = dict(re.findall(rf"coll_tuned_{name}_algorithm:enumerator:value:(\d+):(\S+)", info))
        assert tuple(listed[str(at + 1)] for at in range(len(collective.algorithms))) == collective.algorithms


def test_calibrate_measures_every_pair_and_keeps_the_times(cli, tmp_path):
    times, saved = tmp_path / "times.csv", tmp_path / "machine.json"
    measured = cli("calibrate", times, "--launcher", "mpirun -np 3", "-o", saved, "--json").json
    pairs = {tuple(line.split(",")[:2]) for line in times.read_text().splitlines()[1:]}
    assert pairs == {("0", "1"), ("0", "2"), ("1", "2")}
    assert load_profile(saved).levels[-1].groups == ((0, 1, 2),)
    assert cli("calibrate", times, "--json").json == measured | {"output": None}
