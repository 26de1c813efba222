"""The numbers of Bliss."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BlissParameters:
    """Each is a keyword of `BlissStrategy`."""

    # Maturity. It is delayed by the errors in predicting `probe_runs` runs shortly before `min_maturity`.
    min_maturity: int = 20
    probe_runs: int = 4
    delay_per_error: float = 30.0
    max_delay: int = 50

    # Once the pool is mature
    round_runs: int = 5  # in a row by one member
    max_skips: int = 10  # proposals after a round that predictions may stand in for
    cutoff: float = 2.5  # times the best value, at which a run is stopped

    # The members
    candidates: int = 1024  # random rows that a member chooses from
    fit_rows: int = 48  # are enough for a kernel's one or two hyperparameters, and keep a member light
    prior_spread: float = 3.0  # the standard deviation of their logarithms

    # The portability aid
    slow_ratio: float = 2.0  # times the best value, from which an earlier run was slow
    near_share: float = 0.05  # of the number of levels of all factors, within which it is near
    max_rejections: int = 10
