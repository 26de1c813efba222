"""Time one collective: collective.py bcast|allreduce BYTES ALGORITHM.

ALGORITHM is one of Open MPI's names, `default`, or `rules` for the file that RULES_FILE names.
"""

import os
import statistics
import sys
from array import array


def configure(collective: str, algorithm: str) -> None:
    """Open MPI reads these when it starts, which is when mpi4py.MPI is imported."""
    settings = {"priority": "100"}  # or across nodes, Open MPI 5 lets its han component choose
    if algorithm == "rules":
        if not os.path.isfile(rules := os.environ.get("RULES_FILE", "")):
            sys.exit("RULES_FILE names no file, which Open MPI would pass over in silence")
        settings |= {"use_dynamic_rules": "1", "dynamic_rules_filename": rules}
    elif algorithm != "default":
        settings |= {"use_dynamic_rules": "1", f"{collective}_algorithm": algorithm}
    os.environ.update({f"OMPI_MCA_coll_tuned_{name}": value for name, value in settings.items()})


def pin() -> None:
    """Deal unbound ranks out to the cores in turn. Which of them share a core would otherwise vary by launch."""
    if hasattr(os, "sched_getaffinity") and len(cores := sorted(os.sched_getaffinity(0))) == os.cpu_count():
        os.sched_setaffinity(0, {cores[int(os.environ.get("OMPI_COMM_WORLD_LOCAL_RANK", 0)) % len(cores)]})


def main(collective: str, size: int, algorithm: str) -> None:
    pin()
    configure(collective, algorithm)
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    mine, result = (array("d", [world.rank + 1.0]) * (size // 8) for _ in range(2))
    times = []
    for _ in range(max(24, min(1000, 2**25 // size))):
        world.Barrier()
        start = MPI.Wtime()
        if collective == "bcast":
            world.Bcast(result)
        else:
            world.Allreduce(mine, result)
        times.append(MPI.Wtime() - start)
    if result[-1] != (1 if collective == "bcast" else world.size * (world.size + 1) / 2):
        sys.exit("the collective gave a wrong result")
    everyone = world.gather(times[len(times) // 4 :])
    if everyone:
        # A call ends when its slowest rank does.
        print(f"microseconds: {1e6 * statistics.median(map(max, zip(*everyone, strict=True))):.3f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
