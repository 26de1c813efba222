import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from influence.selective import handover
from influence.selective.account import critical_path

pytestmark = pytest.mark.mpi

LAUNCH = "mpirun --timeout 240 --oversubscribe --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1"
# As variables, because Open MPI 5 refuses the second as a flag.
THIS_MACHINE_ONLY = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo"}
PYTHON = [sys.executable, "-m", "mpi4py"]
DISTRIBUTED = Path(__file__).parents[2] / "case_studies" / "factorization" / "distributed.py"


def mpirun(*arguments):
    command = [*LAUNCH.split(), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | THIS_MACHINE_ONLY)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def seen():
    everything = json.loads(mpirun("-np", 4, *PYTHON, Path(__file__).with_name("ranks.py")))
    return lambda scenario, field=None: (
        [rank[field] for rank in everything[scenario]] if field else everything[scenario]
    )


def test_path_times_on_a_known_task_graph_are_exact(seen):
    # Rank 1 ends at 10 + 0.5 + 30 and rank 2 at 15 + 0.5 + 20; rank 3 takes the later message and adds 0.5 + 40.
    assert seen("task_graph", "result") == [15, 40.5, 35.5, 81]
    assert seen("task_graph", "seconds") == [81] * 4
    assert seen("task_graph", "skipped") == [11, 6, 6, 6]
    for path in seen("task_graph", "path"):
        kernels = {signature: row for signature, row in path.items() if signature.startswith("work")}
        assert kernels == {"work(1)": [10, 10], "work(3)": [10, 30], "work(4)": [10, 40]}


def test_a_collective_is_skipped_when_all_ranks_agree(seen):
    assert seen("all_steady", "result") == [[0, 1, 2, 3]] * 4
    assert seen("all_steady", "seconds") == [20] * 4


def test_one_rank_that_needs_samples_makes_all_communicate(seen):
    assert seen("one_rank_noisy", "result") == [list(range(20))] * 4
    assert seen("one_rank_noisy", "seconds")[2] == 100


def test_a_message_is_skipped_only_with_its_receivers_consent(seen):
    delivered = seen("noisy_receivers", "result")
    assert delivered[1::2] == [40, 40]
    assert all(4 <= count < 20 for count in delivered[::2])


def test_ranks_that_disagree_finish_mixed_traffic(seen):
    assert len(set(seen("mixed_traffic", "seconds"))) == 1
    assert all(skipped > 40 for skipped in seen("mixed_traffic", "skipped"))


def test_waitall_carries_the_path(seen):
    assert seen("waitall_carries_the_path", "seconds") == [140, 120, 130, 140]


def test_only_the_online_policy_counts_calls_made_by_other_ranks(seen):
    assert (seen("local", "skipped")[1], seen("online", "skipped")[1]) == (0, 16)


def test_a_kernel_that_communicates_is_never_skipped(seen):
    assert seen("kernel_that_communicates", "result") == [[4]] * 4


def test_ranks_learn_that_another_has_skipped(seen):
    assert seen("one_rank_skips", "result") == [[True, False]] * 3 + [[False, False]]


def test_outside_a_tuning_run_the_communicator_is_untouched(seen):
    assert seen("unwrapped") is True


@pytest.mark.parametrize(("variant", "rows"), [("collective", 2), ("ring", 4)])
def test_the_distributed_cholesky_is_right(variant, rows):
    output = mpirun("-np", 4, *PYTHON, DISTRIBUTED, "--variant", variant, "--rows", rows, "--size", 448, "--tile", 64)
    assert float(output.split("residual:")[1]) < 1e-13


def test_a_request_that_reaches_one_rank_is_followed_by_all(tmp_path):
    [(name, value)] = handover.request(1, "online", tmp_path / "profile.json", tmp_path).items()
    program = [*PYTHON, DISTRIBUTED, "--variant", "ring", "--rows", 2, "--size", 1920, "--tile", 32]
    assert "not checked" in mpirun("-np", 1, "env", f"{name}={value}", *program, ":", "-np", 3, *program)
    accounts = handover.read_accounts(tmp_path, 0)
    gemm = "gemm(float64[32x32], float64[32x32], float64[32x32])"
    assert len(accounts) == 4
    assert sum(account.usage[gemm].calls for account in accounts) == 60 * 59 * 58 // 6
    assert 0 < critical_path(accounts)[1][gemm][0] < 60 * 59 * 58 // 6
