"""The tuned numbers of the search across inputs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class InputParameters:
    # The model. Two inputs that are as far apart as can be correlate by exp(-disagreement).
    disagreement: float = 0.2  # the median of its log-normal prior
    common_spread: float = 1.0  # the standard deviation of its logarithm
    input_spread: float = 0.7  # and of each input's own part in that
    amplitude_spread: float = 0.7  # of the logarithm of how much the configuration matters on an input
    level_variance: float = 4.0  # of what is left of an input's level, for targets of unit variance
    level_rate: float = 8.0  # at which two inputs' levels cease to correlate

    # A winner for each
    rivals: int = 3  # the least measured settings, which compete for a run

    # One winner for all
    softness: float = 0.15  # of the costs' standard deviation: an input this far from the worst counts 1/e as much
    slack: float = 0.5  # runs for each input that are held back so that a leader can still be replaced
    contender: float = 0.15  # the chance of beating a confirmed leader at which another is confirmed too

    # A target
    patience: int = 6  # runs without a gain at the cheap input, after which its best is run at the target
    opening_share: float = 1 / 3  # of the budget, after which that is done in any case
    closing_share: float = 1 / 6  # of the budget: the last runs are all at the target
    run_price: float = 2.0  # what a run costs beside its time, in runs at the target divided by the budget
    probe_share: float = 0.2  # of the time so far, for first runs at further inputs
    cheap_cutoff: float = 0.1  # of a run at the target: a cheap run is not cut short before it has taken that
    shortlist: int = 200  # configurations whose worth at each cheap input is worked out


INPUTS = InputParameters()
