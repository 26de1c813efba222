"""The numbers that were tuned on the accuracy benchmark: one frozen dataclass for each method.

They are looked up at each use, so an ablation replaces one object for the length of a fit:

    with mock.patch.object(hyperparameters, "SEARCH", replace(hyperparameters.SEARCH, max_order=1)):
        model.fit(X, y)

Limits on time and memory, and numerical tolerances, stay in the modules that they bound.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchParameters:
    """Stepwise regression on the measurements. Costs are description lengths, in nats."""

    max_order: int = 4  # basis functions in one term
    weights_per_term: int = 4  # tables of levels may bring a formula to this many weights for each term allowed
    max_thresholds: int = 16  # for one number, before refinement
    refinements: int = 3  # rounds of finer thresholds
    seeds: int = 24  # see `SearchRules`
    sweeps: int = 3  # of exchanging terms
    max_outlier_share: float = 0.1
    shape_costs: tuple[tuple[str, float], ...] = (
        ("linear", 0.0),
        ("log", 1.0),
        ("inverse", 1.05),
        ("square", 1.1),
        ("log1p", 1.5),
        ("inverse1p", 1.55),
        ("sqrt", 2.0),
        ("cube", 2.1),
    )
    hinge_cost: float = 2.0  # beyond naming the knot
    max_knots: int = 4  # for each kind of hinge of one number, before they are moved
    knot_cost: float = 1.0  # for a knot that is not among those
    max_degree: int = 3  # of one option in one term
    degree_cost: float = 8.0  # for each degree above that
    exponential_cost: float = 1.5  # in a product, for a positive number in the exponent rather than its logarithm
    size_ratio: float = 1.5  # two measured values at least this far apart are those of a size
    whole_table: int = 12  # a choice with this many levels may enter with all of them at once
    long_table: int = 24  # the same in a lenient search, whose single entries grow into useful interactions
    negation_cost: float = 0.7
    default_level_cost: float = 0.05  # breaks ties, so that the other levels are compared with the default one
    entry_cost: float = 0.5  # one more level in a table
    entry_tie_break: float = 0.01  # the share of its full cost that an entry pays as well, so that the plainer wins
    outlier_cost: float = 6.0  # beyond naming the row
    weight_cost: float = 0.05  # where the values are smooth, so that a weight need not be told from noise
    restart_gain: float = 4.0  # by how much a second search must beat the first
    sketch_loss: float = 0.02  # for each row: a form that loses by more on a subsample is dropped
    wide_range: float = 2.5  # over a narrower range of logarithms, absolute noise looks much like relative noise


@dataclass(frozen=True)
class EnsembleParameters:
    """The weighted mean of Gaussian processes and formulas, in the stepwise learner and in the blend."""

    trimmed: float = 0.25  # the share of the weight that is dropped at each end
    margin: float = 0.25  # how far past the measured values a member may predict, as a share of their range
    rough_power: float = -0.5  # the Box-Cox power of the metric that the Matern process models
    shrinkage: float = 0.3  # see `Ensemble`
    sharpness: float = 2.0  # a process with twice the error of another has 2 ** -this of its weight
    narrow_range: float = 0.1  # logarithms that vary less than this look the same under every power
    outlier_trust: float = 0.02  # a row whose weight a process scales below this is an outlier to it
    formula_weight: float = 0.5  # the direct formula's, relative to the sum of the processes' weights
    lead_scale: float = 25.0  # a lead of this many nats multiplies that weight by e
    rows_per_weight: int = 3  # with fewer, the direct formula's lead is not believed
    designed_rows_per_weight: int = 2  # the same in a designed sample
    bag_weight: float = 0.5  # of all bagged formulas, relative to the sum of the processes' weights
    bag_runs: int = 2  # for each form, and twice as many in the blend
    bag_share: float = 0.9  # of the rows
    bag_strictness: float = 0.2


@dataclass(frozen=True)
class DistillationParameters:
    """Fitting a formula to the ensemble's predictions, and when the stepwise learner prefers it to the direct one."""

    strictness: float = 0.16  # see `SearchRules`
    designed_strictness: float = 0.35  # in a pair-wise plan, where each interaction rests on a single row
    novelty: float = 0.03  # see `LeastSquares`
    detail: float = 0.6  # the share of the ensemble's error below which a misfit hardly counts
    wild_misfit: float = 1.0  # beyond the ensemble's error: twice too high, or e times too low
    rows_per_measured: int = 5  # synthetic rows
    rows_per_term: int = 70  # the most synthetic rows, for each term allowed
    clear_lead: float = 8.0  # nats by which the direct formula must beat the processes to be kept
    lag_per_row: float = 0.25  # nats by which a short formula of strong terms may trail them
    strong_term: float = 64.0  # an F statistic: eight standard errors
    tabled_rows: int = 150  # from this many on, strong terms beside a long table need no process to check them
    short_rows_per_weight: int = 4  # a formula with this many rows for each weight is short
    decisive_lead: float = 40.0  # beyond this lead it may stray further, and fall to zero in a corner
    interpolated_stray: float = 0.3  # the most, beyond the error, for a formula that spends a term on one row
    max_miss: float = 1.5  # its mean residual, in leave-one-out errors of the processes
    max_stray: float = 1.0  # its mean misfit to the ensemble over the space, in the same


@dataclass(frozen=True)
class BlendParameters:
    """The blend's further member. Its weight is relative to the sum of those of the stationary processes."""

    uneven_weight: float = 0.4  # of the non-stationary process; fixed, since its leave-one-out error is too low


@dataclass(frozen=True)
class TensorParameters:
    """CP completion, the choice of its shape, and the trends beyond the measured range."""

    ridges: tuple[float, ...] = (3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 2e-5, 4e-6, 1e-6, 1e-7)  # times sqrt(rows)
    opening_ridge: float = 1e-3  # weak, since a strong ridge would flatten the products before they fit anything
    main_ridge: float = 0.1  # a main effect's ridge, as a share of a product's
    sweeps: int = 6  # of alternating least squares, at each ridge
    huber: float = 2.0  # median errors: beyond it an error counts by its size, not its square
    nodes: tuple[int, ...] = (3, 6, 12, 24, 56, 128, 256)  # this and the next two are tried by cross-validation
    stiffness: tuple[float, ...] = (0.002, 0.01, 0.05, 0.2, 0.8, 3.0)
    ranks: tuple[int, ...] = (0, 2, 4, 8, 14, 24, 36)
    worthwhile: float = 0.985  # a costlier model must lower the error to this share
    restarts: int = 2
    edge: float = 0.08  # the share of an axis from which a value at its end is taken
    # Each trend's rank, and its penalty on bending. Stiff factors make it a sum of power laws.
    trends: tuple[tuple[int, float], ...] = ((1, 1e-4), (1, 10.0), (2, 1e-3), (2, 10.0), (3, 10.0), (4, 10.0))
    knots: int = 5
    backtest_from: float = 0.65  # the place on an axis beyond which a backtest hides the rows
    trend_huber: float = 0.1  # in log time
    leeway: float = 0.15  # how far, relatively, one trend's growth may lie from the median
    usual_drift: float = 0.5  # the error in log time, one axis length out, where the rows are too few for a backtest


@dataclass(frozen=True)
class HybridParameters:
    """Analytical terms with a learned correction."""

    huber: float = 0.1  # in log time: beyond it an error counts by its size, not its square
    worthwhile: float = 0.95  # a correction must lower the held-out error to this share


@dataclass(frozen=True)
class ExtrapolationParameters:
    """The mean error that a formula's logarithm is expected to gain beyond the measured range."""

    growth_error: float = 0.2  # as a share of the growth that it predicts from the edge
    drift: float = 0.15  # for each factor of e by which a number lies outside


SEARCH = SearchParameters()
ENSEMBLE = EnsembleParameters()
DISTILLATION = DistillationParameters()
BLEND = BlendParameters()
TENSOR = TensorParameters()
HYBRID = HybridParameters()
EXTRAPOLATION = ExtrapolationParameters()
