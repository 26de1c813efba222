"""What is known of one signature in one run, and the rule that says when its calls are skipped."""

import math
from collections.abc import Callable

from influence.selective.errors import SelectiveError
from influence.selective.profile import Timing

DEFAULT_TOLERANCE = 0.05
DEFAULT_POLICY = "online"
Z_95 = 1.96
# Two samples agree by chance too often to say anything about the spread.
MIN_SAMPLES = 3
# Skipped calls load nothing into the caches, so the next ones are slow until the operands that they share are back.
# That is at most a last-level cache of data, and takes a short kernel many calls.
WARM_SECONDS = 0.01
MAX_WARM_CALLS = 256
# A burst goes on for one sample to this many warming calls: a few short calls would miss the machine's pauses.
WARM_CALLS_PER_SAMPLE = 2
# A skipped kernel is warmed and sampled again after this many skips for each call that doing so takes.
SKIPS_PER_CALL = 48
# Inherited samples are dropped when this run's mean lies this many standard errors from theirs.
DISAGREEMENT = 3.0


class Record:
    """The calls and samples of one signature. `inherited` and `earlier_calls` come from the profile."""

    def __init__(self, signature: str, warmup: int, inherited: Timing, earlier_calls: int) -> None:
        self.signature = signature
        self._cold_calls = warmup
        self._cold_seconds = WARM_SECONDS if warmup else 0.0
        self._warmed_by = 0
        self._sampled = 0  # in this burst of calls that run
        self._least = 1  # samples in a burst
        self.inherited = inherited
        self.earlier_calls = earlier_calls
        self.fresh = Timing()
        self.mean = 0.0
        self.threshold = math.inf  # steady once the policy's count exceeds it
        self.obstacle = ""  # why it must never be skipped
        self.calls = 0
        self.skipped = 0
        self.skipped_seconds = 0.0
        self.streak = 0  # skips since a call last ran
        self.stretch = 0  # how long a streak may get
        self.path_calls = 0
        self.path_seconds = 0.0

    def sample(self, seconds: float, tolerance: float) -> None:
        """Learn from a call that ran."""
        if self.streak:
            self.streak = self.stretch = self._warmed_by = self._sampled = 0
            self._cold_seconds, self._least = WARM_SECONDS, MIN_SAMPLES
        if self._cold_calls > 0 or (self._cold_seconds > 0 and self._warmed_by < MAX_WARM_CALLS):
            self._cold_calls -= 1
            self._cold_seconds -= seconds
            self._warmed_by += 1
            return
        self._sampled += 1
        wanted = self._warmed_by // WARM_CALLS_PER_SAMPLE
        if self._sampled >= max(wanted, self._least):
            self.stretch = SKIPS_PER_CALL * (self._warmed_by + max(wanted, MIN_SAMPLES))
        self.fresh = self.fresh.merged(Timing(1, seconds))
        if self._contradicts_profile(tolerance):
            self.inherited = Timing()
        timing = self.inherited.merged(self.fresh)
        self.mean = timing.mean
        if self.obstacle or timing.samples < MIN_SAMPLES:
            self.threshold = math.inf
        else:
            # The rule, 1.96 s / (sqrt(c) m) < tolerance, solved for c.
            spread = Z_95 * math.sqrt(timing.variance)
            self.threshold = (spread / (tolerance * timing.mean)) ** 2 if timing.mean > 0 else 0.0

    def forbid(self, obstacle: str) -> None:
        self.obstacle = obstacle
        self.threshold = math.inf

    def _contradicts_profile(self, tolerance: float) -> bool:
        """An option or the machine's load can change a kernel's speed without changing its signature."""
        standard_error = math.sqrt(self.inherited.variance / self.fresh.samples)
        allowed = max(tolerance * self.inherited.mean, DISAGREEMENT * standard_error)
        return abs(self.fresh.mean - self.inherited.mean) > allowed


# Each policy gives c, the number of calls over which a kernel's noise is expected to average out.
POLICIES: dict[str, Callable[[Record], int]] = {
    "conditional": lambda record: 1,
    "local": lambda record: record.calls,
    "online": lambda record: record.path_calls,
    "apriori": lambda record: record.earlier_calls or record.path_calls,
}


def check_rule(tolerance: object, policy: object) -> None:
    if isinstance(tolerance, bool) or not isinstance(tolerance, int | float) or not 1e-6 <= tolerance <= 1:
        raise SelectiveError(f"the tolerance is {tolerance!r}. Give a fraction from 1e-6 to 1, such as 0.05 for 5%.")
    if not isinstance(policy, str) or policy not in POLICIES:
        raise SelectiveError(f"unknown policy {policy!r}. Use one of: {', '.join(POLICIES)}.")
