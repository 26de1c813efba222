"""The tuned numbers of the drift model. Variances are those of logarithms, and lengths are counted in runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DriftParameters:
    # Medians of the machine's log-normal priors. The shares are of the variance between repeats.
    drift_share: float = 0.6
    noise_share: float = 0.4
    node_share: float = 0.3
    overlap_share: float = 0.3  # for each other job
    length: float = 10.0
    spread: float = 1.0  # the standard deviation of their logarithms
    anchored_spread: float = 0.7  # the same around what the repeats gave, once all runs are looked at

    # Medians for the configurations, as shares of the variance of all runs. The factors share the first two.
    additive_variance: float = 2.0
    decay_rate: float = 1.5
    interaction_variance: float = 0.4
    own_variance: float = 0.01  # what no other configuration tells of one
    common_spread: float = 1.2
    factor_spread: float = 1.3
    family_spread: float = 0.7

    fit_steps: int = 20
    outlier_score: float = 3.0  # standard deviations, beyond which a run tells less of its neighbours

    # When drift is removed
    fewest_returns: int = 3  # runs of a configuration after others have had their turn
    least_deviation: float = 0.01
    repeats_evidence: float = -0.5  # nats for drift, in the repeats alone
    joint_evidence: float = 2.0  # and in all runs

    effect_evidence: float = 3.0  # nats for the claim that configurations differ


PARAMETERS = DriftParameters()
