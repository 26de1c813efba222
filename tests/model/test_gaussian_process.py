import numpy as np
import pytest
from scipy.optimize import approx_fprime, rosen, rosen_der
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import kernels as reference

from influence import Space
from influence.gp.coordinates import Coordinates
from influence.gp.hints import HintedCoordinates
from influence.gp.hyperparameters import Hyperparameter, Hyperprior
from influence.gp.kernels import RBF, Constant, Linear, Matern, RationalQuadratic, Variance
from influence.gp.lbfgs import minimize
from influence.gp.process import Covariance, GaussianProcess
from influence.model.smoother import UNEVEN, SmootherPriors

OPTIONS = {
    "simd": [False, True],
    "block": ["32x1", "64x2", "128x1"],
    "pad": {"min": 0, "max": 256, "step": 32},
    "omega": {"min": 0.5, "max": 1.5, "when": "simd"},
}


@pytest.fixture
def process():
    rng, space = np.random.default_rng(0), Space.from_dict({"options": OPTIONS})
    covariance = UNEVEN.covariance(HintedCoordinates(space))
    theta, weights = 0.3 * rng.standard_normal(covariance.hyperprior.size), rng.uniform(0.5, 2, 25)
    return GaussianProcess(covariance, space.random(25, rng), rng.random(25), weights, theta)


def covariance_of(process):
    points, theta = process.points, process.theta
    noise = process.covariance.noise_variance(theta, points) / process.weights
    return points, process.covariance.kernel(theta, points, points.copy()) + np.diag(noise)


def check_likelihood(process):
    points, covariance = covariance_of(process)

    def likelihood(theta):
        return process.covariance.log_marginal_likelihood(theta, points, process.y, process.weights)

    value, gradient = likelihood(process.theta)
    assert value - 12.5 * np.log(2 * np.pi) == pytest.approx(multivariate_normal(cov=covariance).logpdf(process.y))
    assert gradient == pytest.approx(approx_fprime(process.theta, lambda at: likelihood(at)[0], 1e-7), abs=2e-3)


def test_the_learners_likelihood_and_its_gradient(process):
    check_likelihood(process)


@pytest.mark.parametrize("kind", [RBF, Matern, RationalQuadratic])
def test_sums_and_products_of_kernels_that_share_hyperparameters(kind):
    rng, prior = np.random.default_rng(1), Hyperprior()
    shared = prior.normal(0.7, 3) + prior.normal(0.5)
    more = {"log_alpha": prior.normal(1.0)} if kind is RationalQuadratic else {}
    effect = kind(shared, Variance(prior.normal(1.0), prior.normal(0.3, 3)), **more) * (Constant() + Linear(shared))
    kernel = effect.on(slice(3)) + Matern(prior.normal(1.0)).on([3])
    covariance = Covariance(np.asarray, kernel, Variance(prior.log_normal(0.1, 1.0), prior.normal(0.5, 4)), prior)
    theta = rng.standard_normal(prior.size)
    process = GaussianProcess(covariance, rng.random((25, 4)), rng.random(25), rng.uniform(0.5, 2, 25), theta)
    check_likelihood(process)
    assert kernel.diagonal(theta, process.points) == pytest.approx(kernel.gram(theta, process.points)[0].diagonal())


def test_the_kernels_equal_those_of_scikit_learn():
    left, right = np.random.default_rng(0).random((2, 6, 2))
    one, half = Hyperparameter.fixed([0, 0]), Hyperparameter.fixed(np.log([0.5, 0.5]))
    pairs = [
        (RBF(half), reference.RBF()),
        (Matern(one), reference.Matern(nu=1.5)),
        (RationalQuadratic(half, log_alpha=Hyperparameter.fixed(np.log(3))), reference.RationalQuadratic(alpha=3)),
        ((Linear(one) + Constant()) * RBF(half), reference.DotProduct() * reference.RBF()),
    ]
    for ours, theirs in pairs:
        assert ours(np.empty(0), left, right) == pytest.approx(theirs(left, right))


def test_a_kernel_on_run_order_separates_drift_from_the_effect():
    rng, prior = np.random.default_rng(0), Hyperprior()
    x, order = rng.random(60), np.linspace(0, 1, 60)
    kernel = RBF(prior.normal(2.0), Variance(prior.normal(1.0))).on([0]) + Matern(prior.normal(2.0)).on([1])
    covariance = Covariance(np.asarray, kernel, Variance(prior.log_normal(0.01, 2.0)), prior)
    process = GaussianProcess(covariance, np.column_stack([x, order]), x**2 + np.sin(7 * order)).fit()
    low, high = process.predict(np.array([[0.1, 0.5], [0.9, 0.5]]))
    assert high - low == pytest.approx(0.8, abs=0.02)


def test_leaving_one_out_equals_conditioning_on_the_rest(process):
    covariance = covariance_of(process)[1]
    pull = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    mean, deviation = process.leave_one_out()
    assert mean[0] == pytest.approx(process.y.mean() + pull @ (process.y[1:] - process.y.mean()))
    assert deviation[0] == pytest.approx(process.y.std() * np.sqrt(covariance[0, 0] - pull @ covariance[0, 1:]))


def test_the_posterior_of_many_rows_equals_that_of_a_plain_solve():
    rng, prior = np.random.default_rng(0), Hyperprior()
    covariance = Covariance(np.asarray, RBF(prior.normal(1.0, 3)), Variance(prior.log_normal(0.01, 1.0)), prior)
    process, new = GaussianProcess(covariance, rng.random((151, 3)), rng.random(151)), rng.random((5, 3))
    cross = covariance.kernel(process.theta, new, process.matrix)
    explained = np.diag(cross @ np.linalg.solve(covariance_of(process)[1], cross.T))
    assert process.predict_with_std(new)[1] == pytest.approx(process.y.std() * np.sqrt(1 - explained))


def test_the_optimizer_follows_a_curved_valley_and_backs_away_from_a_wall():
    assert minimize(lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1.0]), 60) == pytest.approx(1, abs=0.01)

    def walled(x):
        return (np.nan, x * np.nan) if x[0] > 0.3 else ((x[0] - 0.2) ** 2, 2 * (x - 0.2))

    assert minimize(walled, np.zeros(1), 10) == pytest.approx(0.2, abs=1e-3)


def test_it_learns_a_smooth_function_and_is_unsure_of_what_it_has_not_seen():
    space = Space.from_dict({"options": {"x": {"min": 0.0, "max": 6.0}, "idle": [False, True]}})
    rows = space.random(60, np.random.default_rng(0))
    near, far = rows[rows[:, 0] < 4], rows[rows[:, 0] > 5.5]
    process = GaussianProcess(SmootherPriors().covariance(Coordinates(space)), near[5:], np.sin(near[5:, 0])).fit()
    mean, deviation = process.predict_with_std(near[:5])
    assert mean == pytest.approx(np.sin(near[:5, 0]), abs=0.03)
    assert process.predict_with_std(far)[1].min() > 3 * deviation.max()


def test_levels_with_numbers_in_their_names_are_ordered():
    space = Space.from_dict({"options": {"page": ["PS16K", "PS1K", "PS4K"]}})
    rows = np.arange(3.0)[:, None]
    added = HintedCoordinates(space)(rows)[:, Coordinates(space)(rows).shape[1]]
    assert added.tolist() == [1, 0, 0.5]
