import numpy as np
import pytest

from influence.model.stepwise.basis import Basis
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.least_squares import LeastSquares, outlier
from influence.space import Space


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


def test_inner_products_through_the_generators_equal_the_plain_ones():
    options = {
        "on": [False, True],
        "tile": {"values": [1, 8, 64, 512, 4096, 32768], "when": "on"},
        "steps": [0, 1, 2, 3, 4],
        "kind": ["a", "b", "c", "d"],
        "order": {"permutation": ["i", "j", "k"]},
        "rate": {"min": 0.1, "max": 2.0},
    }
    rng = np.random.default_rng(0)
    for names in (list(options)[:-1], [*options, *(f"n{at}" for at in range(6))]):
        space = Space.from_dict({"options": {name: options.get(name, options["steps"]) for name in names}})
        matrix = space.random(600, rng)
        basis = Basis.of(space, matrix)
        plain = np.array([one.block.evaluate(matrix[:, one.block.column]) for one in basis.functions])
        values, sizes = FunctionValues.of(basis, matrix), np.abs(plain).max(axis=1)
        assert np.array_equal(values.values, plain)
        assert len(values.generators) < len(plain)
        for count, share in [(3, 1.0), (300, 1.0), (3, 0.1)]:
            vectors, factor = rng.random((count, 400)), 1.0 * (rng.random(400) < share)
            some, expected = values.take(np.arange(400)), (vectors * factor) @ plain[:, :400].T
            assert np.allclose(some.inner(vectors, factor) / sizes, expected / sizes, rtol=0, atol=1e-11)
            assert np.allclose(some.single(sizes).inner(vectors, factor), expected / sizes, rtol=0, atol=1e-4)
