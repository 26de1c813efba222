"""Solve an anisotropic diffusion problem with PyAMG, and print the time for set-up and solve."""

import argparse
import sys
import time
import warnings

import numpy as np
import pyamg
from pyamg.gallery import diffusion_stencil_2d, stencil_grid

GRID = (180, 180)
TOLERANCE = 1e-6
MAX_ITERATIONS = 100


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coarsening", choices=["aggregation", "classical"], required=True)
    parser.add_argument("--threshold", type=float, required=True)
    parser.add_argument("--cycle", choices=["V", "W", "F"], required=True)
    parser.add_argument("--smoother", choices=["gauss_seidel", "jacobi", "chebyshev"], required=True)
    parser.add_argument("--omega", type=float, required=True)
    parser.add_argument("--pre", type=int, required=True)
    parser.add_argument("--post", type=int, required=True)
    parser.add_argument("--krylov", choices=["none", "cg", "gmres", "bicgstab"], required=True)
    parser.add_argument("--max-coarse", type=int, required=True)
    return parser.parse_args()


def smoother(options: argparse.Namespace, sweeps: int) -> tuple[str, dict[str, object]] | None:
    extra = {"gauss_seidel": {"sweep": "symmetric"}, "jacobi": {"omega": options.omega}, "chebyshev": {}}
    return (options.smoother, {"iterations": sweeps, **extra[options.smoother]}) if sweeps else None


def main() -> None:
    options = read_options()
    warnings.simplefilter("ignore")
    np.random.seed(0)  # noqa: NPY002  (PyAMG estimates spectral radii with the global generator)
    matrix = stencil_grid(diffusion_stencil_2d(epsilon=0.05, theta=0.0, type="FD"), GRID, format="csr")
    right = np.random.default_rng(0).random(matrix.shape[0])
    build, measure = {
        "aggregation": (pyamg.smoothed_aggregation_solver, "symmetric"),
        "classical": (pyamg.ruge_stuben_solver, "classical"),
    }[options.coarsening]

    start = time.process_time()  # one thread, so this is its wall time less what other programs took
    solver = build(
        matrix,
        strength=(measure, {"theta": options.threshold}),
        presmoother=smoother(options, options.pre),
        postsmoother=smoother(options, options.post),
        max_coarse=options.max_coarse,
        coarse_solver="splu",
    )
    # PyAMG's `gmres` stops on the preconditioned residual. Its flexible variant stops on the true one, like the others.
    krylov = {"none": None, "gmres": "fgmres"}.get(options.krylov, options.krylov)
    # A Krylov method's own account of the residual drifts by rounding, so all aim a little lower.
    solution = solver.solve(right, tol=TOLERANCE / 2, maxiter=MAX_ITERATIONS, cycle=options.cycle, accel=krylov)
    elapsed = time.process_time() - start

    residual = np.linalg.norm(right - matrix @ solution) / np.linalg.norm(right)
    if not residual <= TOLERANCE:
        sys.exit(f"missed the tolerance: the relative residual is {residual:.1e}")
    print(f"time: {1000 * elapsed:.2f} ms")


if __name__ == "__main__":
    main()
