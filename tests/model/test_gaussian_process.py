import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from influence import Space
from influence.gp.coordinates import Coordinates
from influence.gp.hints import HintedCoordinates
from influence.gp.kernel import Kernel
from influence.gp.process import GaussianProcess
from influence.model.smoother import UNEVEN

OPTIONS = {
    "simd": [False, True],
    "block": ["32x1", "64x2", "128x1"],
    "pad": {"min": 0, "max": 256, "step": 32},
    "omega": {"min": 0.5, "max": 1.5, "when": "simd"},
}


@pytest.fixture
def process():
    rng, space = np.random.default_rng(0), Space.from_dict({"options": OPTIONS})
    kernel = Kernel(HintedCoordinates(space), UNEVEN)
    settings, weights = 0.3 * rng.standard_normal(kernel.size), rng.uniform(0.5, 2, 25)
    return GaussianProcess(space, space.random(25, rng), rng.random(25), UNEVEN, weights, settings, kernel=kernel)


def covariance_of(process):
    points = process.axes(process.matrix)
    points -= points.mean(axis=0)
    noise = process.kernel.noise(process.settings, points) / process.weights
    return points, process.kernel.between(process.settings, points, points) + np.diag(noise)


def test_the_likelihood_and_its_gradient(process):
    points, covariance = covariance_of(process)

    def surprise(settings):
        return process.kernel.surprise(settings, points, process.y, process.weights)

    value, gradient = surprise(process.settings)
    assert value + 12.5 * np.log(2 * np.pi) == pytest.approx(-multivariate_normal(cov=covariance).logpdf(process.y))
    assert gradient == pytest.approx(approx_fprime(process.settings, lambda s: surprise(s)[0], 1e-7), abs=2e-3)


def test_leaving_one_out_equals_conditioning_on_the_rest(process):
    covariance = covariance_of(process)[1]
    pull = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    mean, deviation = process.leave_one_out()
    assert mean[0] == pytest.approx(process.y.mean() + pull @ (process.y[1:] - process.y.mean()))
    assert deviation[0] == pytest.approx(process.y.std() * np.sqrt(covariance[0, 0] - pull @ covariance[0, 1:]))


def test_it_learns_a_smooth_function_and_doubts_what_it_has_not_seen():
    space = Space.from_dict({"options": {"x": {"min": 0.0, "max": 6.0}, "idle": [False, True]}})
    rows = space.random(60, np.random.default_rng(0))
    near, far = rows[rows[:, 0] < 4], rows[rows[:, 0] > 5.5]
    process = GaussianProcess.fit(space, near[5:], np.sin(near[5:, 0]))
    mean, deviation = process.predict_with_std(near[:5])
    assert mean == pytest.approx(np.sin(near[:5, 0]), abs=0.03)
    assert process.predict_with_std(far)[1].min() > 3 * deviation.max()


def test_levels_with_numbers_in_their_names_are_ordered():
    space = Space.from_dict({"options": {"page": ["PS16K", "PS1K", "PS4K"]}})
    rows = np.arange(3.0)[:, None]
    added = HintedCoordinates(space)(rows)[:, Coordinates(space)(rows).shape[1]]
    assert added.tolist() == [1, 0, 0.5]
