"""The tuned numbers of the default strategy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AutoParameters:
    """Each is a keyword of `AutoStrategy`. Log odds are added to the logarithm of the acquisition function."""

    # The initial design
    n_initial: int = 3  # successful runs
    exploration: float = 7.0  # the weight of the log standard deviation, in choosing them

    # The prior over the optimum
    end_log_odds: float = 1.4  # that a number is best at an end of its range
    end_half_life: int = 10  # runs without a gain, after which that counts half
    power_log_odds: float = 0.8  # that a size is best at a power of two
    product_log_odds: float = 1.0  # against a product of two sizes that is at an end of its range

    # A fair trial
    branch_log_odds: float = 30.0  # for a run that a branch or a level is owed
    branch_runs: int = 3  # that each branch has, once the search has stalled for long

    # Prior variances of kinds of axis, relative to a number's trend or a boolean
    choice_weight: float = 1.5
    jump_weight: float = 0.5
    power_weight: float = 0.5
    curvature_weight: float = 0.3
    total_weight: float = 0.8
    product_weight: float = 1.2
    choice_interaction: float = 0.5  # a choice's decay rate, relative to what its weight would give
    logarithmic_share: float = 0.7  # of the rank of a count that spans several powers of two

    # Medians of the kernel's log-normal priors, for a target of unit variance. The factors share the first two.
    additive_variance: float = 3.0
    decay_rate: float = 1.2
    interaction_variance: float = 0.4
    noise_variance: float = 0.008
    # The standard deviations of their logarithms
    common_spread: float = 0.7
    factor_spread: float = 0.8
    family_spread: float = 0.5
    kernel_spread: float = 0.7  # between a family's additive weight and its decay rate
    noise_spread: float = 1.5

    # The surrogate
    fit_steps: int = 8
    max_rows: int = 500  # its cost grows with the cube of the rows
    stretch: float = 0.7  # of the median's distance from the best: the smaller, the more the good runs are spread out
    pessimism: float = 0.5  # standard deviations by which a run without a value is taken to be worse than predicted

    # The acquisition function
    std_factor: float = 1.1  # hyperparameters fitted to few runs make the predicted standard deviation too small
    failure_aversion: float = 2.0  # the power of the probability of success: a failed run also teaches nothing
    local_after: int = 6  # runs without a gain, after which every other run stays near the best
    local_std_factor: float = 2.5
    local_log_odds: float = 1.5  # against each factor that such a run changes

    # Turning from the search to runs that improve the formula
    min_gain: float = 0.01  # relative; a smaller improvement is no gain
    patience: int = 10  # runs without a gain
    min_patience: int = 4
    min_expected_gain: float = 0.002  # relative; the search goes on while it expects this much of a run
    ample_budget: int = 60  # a smaller budget lowers the patience and the expected gain in proportion
    # The runs that the formula gets even from a search that still expects gains
    search_runs: int = 25  # for each objective and setting of the inputs; of a smaller budget the formula gets none
    formula_share: float = 0.9  # of the budget beyond those
    formula_growth: float = 4.0  # at most this times the root of the budget
    closing_share: float = 0.1  # of the budget: the last runs are the search's again, with what those taught
