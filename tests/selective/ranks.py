"""Scenarios for four MPI ranks, each with a planted clock. Rank 0 prints what every rank saw, as JSON."""

import json
import random

import numpy as np
from mpi4py import MPI

from influence import selective
from influence.selective.mpi import wrap

RANK = MPI.COMM_WORLD.rank
RIGHT, LEFT = (RANK + 1) % 4, (RANK - 1) % 4
now = 0.0


def spend(seconds):
    global now
    now += seconds


@selective.kernel
def work(seconds):
    spend(seconds)


def repeat(count, seconds):
    for _ in range(count):
        work(seconds)


class Slow(MPI.Intracomm):
    """A communicator on which an Allreduce or a Recv takes the next of `durations`."""

    def Allreduce(self, *arguments):
        super().Allreduce(*arguments)
        spend(next(self.durations))

    def Recv(self, *arguments):
        super().Recv(*arguments)
        spend(next(self.durations))


def slow(durations):
    comm = Slow(MPI.COMM_WORLD)
    comm.durations = iter(durations)
    return wrap(comm)


def task_graph():
    """0 feeds 1 and 2, which both feed 3."""
    comm, data = slow([0.5] * 2), np.zeros(1000)
    start = selective.clock()
    if RANK == 0:
        repeat(10, 1)
        comm.Send(data, 1)
        repeat(5, 1)
        comm.Send(data, 2)
    elif RANK in (1, 2):
        repeat(3, 1)
        comm.Recv(data, 0)
        repeat(*{1: (10, 3), 2: (10, 2)}[RANK])
        comm.Send(data, 3)
    else:
        comm.Recv(data, 2)
        comm.Recv(data, 1)
        repeat(10, 4)
    own = selective.clock() - start
    comm.Barrier()
    return own


def allreduces(durations):
    comm, delivered = slow(durations), []
    for step in range(len(durations)):
        total = np.zeros(1000)
        comm.Allreduce(np.ones(1000), total)
        if total[0] == 4:
            delivered.append(step)
    return delivered


def all_steady():
    return allreduces([1.0] * 20)


def one_rank_noisy():
    return allreduces([1.0, 9.0] * 10 if RANK == 2 else [1.0] * 20)


def noisy_receivers():
    """A ring in which the odd ranks never find their receives steady."""
    comm, delivered = slow([1.0, 9.0] * 20 if RANK % 2 else [1.0] * 40), 0
    for _ in range(40):
        got, status = np.zeros(20_000), MPI.Status()
        comm.Sendrecv(np.ones(20_000), RIGHT, recvbuf=got, source=LEFT, status=status)
        assert status.Get_count(MPI.DOUBLE) == 20_000
        delivered += int(got[-1])
        comm.Barrier()
    return delivered


def mixed_traffic():
    """Legal but awkward patterns, while each rank's steadiness comes and goes on its own."""
    draw = random.Random(RANK)
    comm = slow(draw.choice([1.0] * 30 + [50.0]) for _ in range(10_000))
    half, ring = comm.Split(RANK % 2), comm.Create_cart([4], periods=[True])
    big, got, other = np.ones(20_000), np.zeros(20_000), np.zeros(20_000)
    for step in range(120):
        repeat(draw.randrange(3), 1)
        request = comm.Irecv(got, MPI.ANY_SOURCE, 1)
        comm.Send(big, RIGHT, 1)  # needs the posted receive to make progress
        request.Wait()
        requests = [ring.Irecv(got, LEFT, 3), ring.Irecv(other), ring.Isend(big, RIGHT, 3), ring.Isend(big, RIGHT, 2)]
        MPI.Request.Waitall(requests)
        ring.Barrier()
        comm.send(step, LEFT, 4)  # every rank sends first
        assert comm.recv(source=RIGHT, tag=4) == step
        comm.Sendrecv(big, MPI.PROC_NULL, recvbuf=got, source=MPI.PROC_NULL)
        half.Bcast(big, root=step % 2)
        comm.Allreduce(MPI.IN_PLACE, got)
        counts = [1, 2000, 2000, 2000]
        comm.Gatherv(big[: counts[RANK]], [got, counts] if RANK == 0 else None)
        small = np.zeros(1)
        comm.Allreduce(np.ones(1), small)
        assert (small[0], comm.allreduce(RANK), comm.bcast([RANK] * 2000)[-1]) == (4, 6, 0)
    unused = comm.Irecv(got, LEFT, 9)
    unused.Cancel()
    unused.Wait()
    half.Free()
    ring.Free()
    comm.Barrier()


def waitall_carries_the_path():
    comm = wrap(MPI.COMM_WORLD)
    repeat(10, RANK + 1)
    MPI.Request.Waitall([comm.Irecv(np.zeros(1000), LEFT), comm.Isend(np.ones(1000), RIGHT)])
    work(100)


def inherited_counts():
    """Rank 1 calls a noisy kernel after rank 0 has called it 400 times."""
    comm, durations = wrap(MPI.COMM_WORLD), iter([0.8, 1.2] * 200)
    noisy = selective.kernel(name="noisy")(lambda: spend(next(durations)))
    for rank, calls in ((0, 400), (1, 20)):
        for _ in range(calls if rank == RANK else 0):
            noisy()
        comm.Barrier()


def kernel_that_communicates():
    comm = wrap(MPI.COMM_WORLD)
    total = selective.kernel(stand_in=0)(lambda: spend(1 if RANK else random.random()) or comm.allreduce(1))
    return sorted({total() for _ in range(20)})


def one_rank_skips():
    comm = wrap(MPI.COMM_WORLD)
    repeat(10 if RANK == 3 else 1, 1)
    before = selective.exact()
    comm.Barrier()
    return before, selective.exact()


def run(scenario, policy="conditional"):
    with selective.tuning(policy=policy, timer=lambda: now) as estimate:
        result = scenario()
    return MPI.COMM_WORLD.gather({"result": result, **vars(estimate)})


if __name__ == "__main__":
    scenarios = [task_graph, all_steady, one_rank_noisy, noisy_receivers, mixed_traffic, waitall_carries_the_path]
    seen = {scenario.__name__: run(scenario) for scenario in (*scenarios, kernel_that_communicates, one_rank_skips)}
    seen |= {policy: run(inherited_counts, policy) for policy in ("local", "online")}
    seen["unwrapped"] = wrap(MPI.COMM_WORLD) is MPI.COMM_WORLD
    if RANK == 0:
        print(json.dumps(seen))
