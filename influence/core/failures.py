"""When a configuration counts as failed."""

TOLERATED = 0.1  # the share of its runs that a sound configuration may lose to the machine


def unreliable(failed: int, runs: int) -> bool:
    """Whether a configuration that failed in some of its runs fails too often to be recommended."""
    return failed > TOLERATED * runs
