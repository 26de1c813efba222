"""A tuning run inside the caller's own process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from influence.selective.account import Account, updated
from influence.selective.errors import SelectiveError
from influence.selective.profile import FilePath, read_profile, this_machine, write_profile
from influence.selective.rule import DEFAULT_POLICY, DEFAULT_TOLERANCE
from influence.selective.run import Run


class Estimate:
    """What a `tuning` block found, filled in when the block ends.

    Attributes:
        seconds: How long the block would have taken with nothing skipped.
        elapsed: How long it took.
        calls: This process's calls to kernels.
        skipped: How many of them were skipped.
        path: For each signature on the critical path, its calls and their seconds.

    Example:
        >>> from influence.selective import tuning
        >>> with tuning() as estimate:
        ...     pass
        >>> estimate.calls, estimate.skipped, estimate.path
        (0, 0, {})
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self.elapsed = 0.0
        self.calls = 0
        self.skipped = 0
        self.path: dict[str, tuple[int, float]] = {}

    def __repr__(self) -> str:
        return f"<Estimate: {self.seconds:.4g} s in {self.elapsed:.4g} s, {self.skipped} of {self.calls} calls skipped>"


@contextmanager
def tuning(
    tolerance: float = DEFAULT_TOLERANCE,
    *,
    policy: str = DEFAULT_POLICY,
    profile: FilePath | None = None,
    timer: Callable[[], float] = time.perf_counter,
) -> Iterator[Estimate]:
    """Skip predictable kernels inside the block. `influence tune` needs no such block: it starts the run itself.

    Args:
        tolerance: The half-width of the 95% confidence interval, as a share of the mean, at which skipping starts.
        policy: "conditional", "local", "online" or "apriori".
        profile: A file of kernel statistics that is read before the block and updated after it.
        timer: The source of time, in seconds.

    Example:
        >>> from influence.selective import kernel
        >>> update = kernel(lambda tile: tile.sort())
        >>> with tuning(0.05) as estimate:
        ...     for _ in range(500):
        ...         update(np.ones(10_000))
        >>> estimate.calls
        500
    """
    if Run.current is not None:
        raise SelectiveError("a tuning run is already under way. Remove the inner `tuning` block.")
    machine = this_machine()
    estimate = Estimate()
    run = Run.current = Run(tolerance, policy, {} if profile is None else read_profile(profile, machine)[1], timer)
    try:
        yield estimate
    finally:
        Run.current = None
    account = Account.of(run)
    estimate.seconds, estimate.elapsed = account.elapsed + account.ahead, account.elapsed
    estimate.calls = sum(usage.calls for usage in account.usage.values())
    estimate.skipped = sum(usage.skipped for usage in account.usage.values())
    estimate.path = account.path
    if profile is not None:
        write_profile(profile, machine, updated(run.profile, [account]))
