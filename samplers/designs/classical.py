"""Classical designs: fixed patterns of points, of which those that break a constraint are repaired."""

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from influence.core import InfluenceError
from influence.space.rows import row_key
from samplers.designs.orthogonal import orthogonal_array, resolution_five
from samplers.repair import repaired
from samplers.task import Rounds, Task
from samplers.views import Row

_HYPERCUBE_TRIES = 20
_MOST_COMPARED = 1000


def _placed(task: Task, fractions: np.ndarray) -> Iterator[Row | None]:
    """The valid rows nearest to points of the unit cube."""
    codes = [factor.option.spread(column) for factor, column in zip(task.space.factors, fractions.T, strict=True)]
    return repaired(task.space, np.column_stack(codes))


def _product(task: Task, axes: Sequence[np.ndarray]) -> Iterator[Row | None]:
    """Every combination of the axes' codes; a random part of them if there is a budget for fewer."""
    sizes = [len(axis) for axis in axes]
    total, n = math.prod(sizes), task.recipe.n
    task.expect(total)
    if total > task.limit:
        picks = task.rng.integers(sizes, size=(min(4 * task.size, task.limit), len(sizes))).T
    else:
        order = np.arange(total) if n is None or n >= total else task.rng.permutation(total)
        picks = np.array([order // math.prod(sizes[f + 1 :]) % size for f, size in enumerate(sizes)])
    return repaired(task.space, np.column_stack([axis[pick] for axis, pick in zip(axes, picks, strict=True)]))


def full_factorial(task: Task) -> Rounds:
    """Every value of every option. A continuous range has no such list, and is represented by its levels."""
    factors = task.space.factors
    rows = task.space.listing(task.limit)
    if rows is None:
        task.expect(max(factor.size or 0 for factor in factors))
        yield _product(task, [f.thinned(f.size if f.size and f.size <= task.limit else None) for f in factors])
    else:
        yield rows if task.recipe.n is None else task.rng.permutation(rows)


def factorial(task: Task) -> Rounds:
    levels = task.recipe.levels or 2
    yield _product(task, [factor.thinned(levels) for factor in task.space.factors])


def grid(task: Task) -> Rounds:
    share = task.recipe.share or 0.5
    counts = [max(2, round(share * (factor.size or len(factor.levels)))) for factor in task.space.factors]
    task.expect(max(counts))
    yield _product(task, [f.thinned(min(n, task.limit)) for f, n in zip(task.space.factors, counts, strict=True)])


def one_factor_at_a_time(task: Task) -> Rounds:
    """Numbers start from their middle, the other options from the minimal row."""
    space = task.space
    base = space.base
    middle = [
        f.option.spread(np.array([0.5]))[0] if f.ordered else code for f, code in zip(space.factors, base, strict=True)
    ]
    centre = next(repaired(space, np.array([middle])))
    assert centre is not None, "a space has a row"
    levels = task.recipe.levels or 3
    moves = [[(f, code) for code in factor.thinned(levels)] for f, factor in enumerate(space.factors)]
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*moves)))
    yield itertools.chain([centre], (_moved(task, np.array(middle), f, code) for f, code in in_turn))


def _moved(task: Task, centre: Row, f: int, code: float) -> Row | None:
    point = centre.copy()
    point[f] = code
    row = next(repaired(task.space, point[None], [f]))
    return next(repaired(task.space, point[None])) if row is None else row


def central_composite(task: Task) -> Rounds:
    """Inscribed: the axial points are the ends of the ranges, and the cube lies on the sphere through them."""
    k = len(task.space.factors)
    cube = resolution_five(k) / math.sqrt(k)
    yield _placed(task, (1 + np.vstack([np.zeros(k), np.eye(k), -np.eye(k), cube])) / 2)


def box_behnken(task: Task) -> Rounds:
    """The centre, and the four corners of each pair of numbers with the others at their middle."""
    k = len(task.space.factors)
    task.expect(2 * k * (k - 1))
    points = [np.full(k, 0.5)]
    for corner in ((0, 0), (1, 1), (0, 1), (1, 0)):
        for pair in itertools.combinations(range(k), min(k, 2)):
            points.append(np.full(k, 0.5))
            points[-1][list(pair)] = corner[:k]
    if k == 2:  # four corners cannot tell the two squares apart
        points += [np.array(point) for point in ((0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1))]
    yield _placed(task, np.array(points))


def plackett_burman(task: Task) -> Rounds:
    """An orthogonal array: every pair of levels of any two options occurs equally often."""
    factors = task.space.factors
    levels = task.recipe.levels or (3 if any(factor.ordered and factor.size != 2 for factor in factors) else 2)
    array = orthogonal_array(len(factors), levels, min(task.recipe.n or 0, task.limit), task.limit)
    yield _placed(task, array / (levels - 1))


def latin_hypercube(task: Task) -> Rounds:
    """Of several hypercubes, the one whose two closest points are farthest apart."""
    from scipy.spatial.distance import pdist

    n, k = task.size, len(task.space.factors)
    task.expect(n)
    cubes = (
        (task.rng.permuted(np.tile(np.arange(n), (k, 1)), axis=1).T + task.rng.random((n, k))) / n
        for _ in range(_HYPERCUBE_TRIES if n * k <= _MOST_COMPARED**2 // 10 and n <= _MOST_COMPARED else 1)
    )
    yield _filled(task, _placed(task, max(cubes, key=lambda cube: pdist(cube[:_MOST_COMPARED]).min(initial=k))))


def sobol(task: Task) -> Rounds:
    from scipy.stats import qmc

    k = len(task.space.factors)
    if k > qmc.Sobol.MAXDIM:
        raise InfluenceError(f"sobol takes at most {qmc.Sobol.MAXDIM:,} options", fix="Use latin-hypercube.")
    task.expect(task.size)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that the count is no power of two: the user chose it
        points = qmc.Sobol(k, seed=task.rng).random(min(2 * task.size, task.limit))
    yield _filled(task, _placed(task, points))


def _filled(task: Task, rows: Iterator[Row | None]) -> Iterator[Row]:
    """Exactly `size` rows if the space has them: points that fell on the same row are replaced by random ones."""
    found: dict[bytes, Row] = {}
    for row in rows:
        if row is not None and found.setdefault(row_key(row), row) is row:
            yield row
        if len(found) == task.size:
            return
    yield from task.space.random(task.size - len(found), task.rng, np.array(list(found.values())))
