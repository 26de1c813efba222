import numpy as np
import pytest

from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.least_squares import LeastSquares, outlier


def refit(fit, products, y):
    design = np.column_stack([fit.column(product) for product in products])
    weights = np.linalg.lstsq(design, y, rcond=None)[0]
    return weights, np.sum((y - design @ weights) ** 2)


@pytest.mark.parametrize("seed", range(3))
def test_updates_agree_with_fitting_afresh(seed):
    rng = np.random.default_rng(seed)
    functions = np.vstack([rng.random((3, 40)) < 0.4, rng.random((3, 40))])
    y, scale = rng.random(40), rng.uniform(0.5, 2, 40)
    fit = LeastSquares(FunctionValues(functions), y, scale)
    fit.add_parents([(), (0,), (3,)])
    for product in [(0,), (1, 4), outlier(7), (5,), (2, 3)]:
        assert fit.add(product)
    fit.remove(2)
    fit.add_parents([(0, 1), (4,)])

    weights, rss = refit(fit, fit.products, y * scale)
    assert fit.weights == pytest.approx(weights)
    assert fit.rss == pytest.approx(rss)
    others = fit.products[:1] + fit.products[2:]
    without, gains_without = fit.without(1)
    assert without == pytest.approx(refit(fit, others, y * scale)[1]) == pytest.approx(rss + fit.losses()[1])
    assert fit.joint_loss([1, 3]) == pytest.approx(refit(fit, fit.products[::2], y * scale)[1] - rss)
    assert fit.outlier_gains()[3] == pytest.approx(rss - refit(fit, [*fit.products, outlier(3)], y * scale)[1])
    for parent, row in fit.parents.items():
        for function in range(len(functions)):
            added = refit(fit, [*fit.products, (*parent, function)], y * scale)[1]
            assert fit.gains()[row, function] == pytest.approx(rss - added, abs=1e-9)
            swapped = refit(fit, [*others, (*parent, function)], y * scale)[1]
            assert gains_without[row, function] == pytest.approx(without - swapped, abs=1e-9)


def test_a_column_that_is_already_spanned_is_refused():
    on = np.array([0.0, 1, 1, 0, 1])
    fit = LeastSquares(FunctionValues(np.array([on, 1 - on])), np.arange(5.0), np.ones(5))
    assert fit.add((0,))
    assert not fit.add((1,))
