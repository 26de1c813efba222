import math

import numpy as np
import pytest

from influence.core.noise import Noise


def test_one_wild_configuration_hardly_moves_the_robust_estimate():
    groups = np.random.default_rng(0).lognormal(0, 0.05, (300, 4)).tolist()
    groups[0][0] *= 100
    assert Noise.of(groups).deviation > 0.1
    assert Noise.robust(groups, relative=True).deviation == pytest.approx(0.05, rel=0.1)


def test_a_configurations_variance_is_shrunk_towards_the_pooled_one():
    noise = Noise(relative=False, variance=1.0, freedom=50)
    assert noise.shrunk([7.0]) == 1
    assert noise.shrunk([1, 2, 3, 4, 10]) == pytest.approx((np.var([1, 2, 3, 4, 10], ddof=1) + 1) / 2)


@pytest.mark.parametrize("estimate", [Noise.of_residuals, Noise.of_differences])
def test_without_repeats_a_few_large_values_are_not_noise(estimate):
    values = np.random.default_rng(0).normal(0, 2, 1000)
    values[:20] += 500
    assert estimate(values.tolist(), relative=False).deviation == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("residuals", [[], [1.0, math.nan, 2.0]])
def test_unknown_residuals_give_unknown_noise(residuals):
    assert math.isnan(Noise.of_residuals(residuals, relative=True).deviation)
