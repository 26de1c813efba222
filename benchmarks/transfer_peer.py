"""A tuner that can transfer: BoTorch's multi-task Gaussian process, choosing among the rows of a table.

A run is (task, row, value): a task is a machine or an input, counted from 0, and a failed run has no value.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from peer_process import PeerProcess, serve

STARTS = 5
RANK = 2
FIRST_STEPS = 60
LATER_STEPS = 10
_ASYMPTOTIC = 1e5  # so many deviations short of the best, the improvement falls with their square

METHOD = f"""BoTorch 0.18's `MultiTaskGP` with its default priors and a task covariance of rank {RANK}, on the logarithm
of the metric. It gets each number as its rank and each choice one-hot, and takes the row with the highest log expected
improvement among all that it has not run. A failed run counts as the task's worst. A search begins with the row that
is predicted best on the other tasks, or with {STARTS} random rows if there are none. The first fit has {FIRST_STEPS}
steps of L-BFGS, and each later one {LATER_STEPS} more. A fit that meets a singular covariance is undone."""

Run = tuple[int, int, float | None]


class Peer(PeerProcess):
    def __init__(self, python: str | None) -> None:
        super().__init__(python, "transfer_peer.py")

    def begin(self, options: Any, seed: int) -> None:
        """Start a search. `options` is a DataFrame with a row for each configuration, and NaN where one is inactive."""
        self.call("begin", _points(options).tolist(), seed)

    def at_target(self, runs: Sequence[Run], task: int) -> int:
        """The next row to run on one task."""
        return self.call("at_target", runs, task)

    def across(self, runs: Sequence[Run], tasks: int) -> tuple[int, int, int]:
        """The next task and row for the geometric mean over all tasks, and the row that is now predicted best."""
        return tuple(self.call("across", runs, tasks))


def _points(options: Any) -> np.ndarray:
    """Each row in the unit cube, (rows, axes)."""
    axes = []
    for _, column in options.items():
        codes, levels = column.factorize(sort=True)
        if column.dtype.kind in "biuf" or (len(levels) == 2 and codes.min() == 0):
            axes += [np.where(codes < 0, 0.5, codes / max(len(levels) - 1, 1)), codes < 0]
        else:
            axes += [codes == code for code in range(len(levels))]
    return np.column_stack([axis for axis in axes if axis.min() != axis.max()]).astype(float)


class _MultiTaskSearch:
    def __init__(self, points: list[list[float]], seed: int) -> None:
        import torch

        torch.manual_seed(seed)
        self._points, self._rng = torch.tensor(points, dtype=torch.double), np.random.default_rng(seed)
        self._fitted: dict[tuple[int, ...], dict[str, Any]] = {}

    def at_target(self, runs: Sequence[Run], task: int) -> int:
        taken = [row for where, row, _ in runs if where == task]
        tasks = sorted({where for where, _, value in runs if value is not None})
        if len(runs) < STARTS or not tasks:
            score = self._rng.random(len(self._points))
        elif task in tasks:
            mean, std = self._predict(self._fit(runs, tasks), [tasks.index(task)])
            score = _log_improvement(mean, std, mean[taken].min())
        else:
            score = -self._predict(self._fit(runs, tasks), range(len(tasks)))[0]
        score[taken] = -np.inf
        return int(score.argmax())

    def across(self, runs: Sequence[Run], tasks: int) -> tuple[int, int, int]:
        """As Swersky, Snoek and Adams: the row by its improvement of the mean, and then the task by its own."""
        import torch

        made = np.zeros((len(self._points), tasks), bool)
        for task, row, _ in runs:
            made[row, task] = True
        lacking = sorted(set(range(tasks)) - {task for task, _, value in runs if value is not None})
        if lacking or len(runs) < STARTS:
            task = lacking[0] if lacking else len(runs) % tasks
            row = int(self._rng.choice(np.flatnonzero(~made[:, task])))
            return task, row, runs[0][1] if runs else row
        model, tried = self._fit(runs, range(tasks)), np.flatnonzero(made.any(axis=1))
        mean, std = self._predict(model, range(tasks))
        best = int(tried[mean[tried].argmin()])
        row = int(np.where(made.all(axis=1), -np.inf, _log_improvement(mean, std, mean[best])).argmax())
        with torch.no_grad():
            both = model.posterior(self._points[[row, best]])
        means, stds = both.mean.numpy(), both.variance.sqrt().numpy()
        return int(np.where(made[row], -np.inf, _log_improvement(means[0], stds[0], means[1])).argmax()), row, best

    def _fit(self, runs: Sequence[Run], tasks: Sequence[int]) -> Any:
        import torch
        from botorch.models import MultiTaskGP
        from botorch.optim.fit import fit_gpytorch_mll_scipy
        from gpytorch.mlls import ExactMarginalLogLikelihood
        from linear_operator.utils.errors import NotPSDError

        where, rows, values = np.array([run for run in runs if run[0] in tasks], float).T
        where, costs = np.searchsorted(tasks, where), np.log(values)
        for task in range(len(tasks)):
            own = np.nan_to_num(costs[where == task], nan=np.nanmax(costs[where == task]))
            costs[where == task] = own - own.mean()
        points = torch.column_stack([self._points[rows.astype(int)], torch.tensor(where)])
        model = MultiTaskGP(points, torch.tensor(costs[:, None]), task_feature=-1, rank=min(RANK, len(tasks)))
        before = self._fitted.get(tuple(tasks), {})
        model.load_state_dict(before, strict=False)
        steps = LATER_STEPS if before else FIRST_STEPS
        start, likelihood = deepcopy(model.state_dict()), ExactMarginalLogLikelihood(model.likelihood, model)
        try:
            fit_gpytorch_mll_scipy(likelihood.train(), options={"maxiter": steps})
        except NotPSDError:
            model.load_state_dict(start)
        self._fitted[tuple(tasks)] = {name: value.detach() for name, value in model.named_parameters()}
        return model.eval()

    def _predict(self, model: Any, tasks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the deviation of the average over some tasks, at every row.

        The kernel is a product, so that average takes one matrix where `posterior` would need one for each task.
        """
        import torch

        with torch.no_grad():
            (points,), (by_point, by_task) = model.train_inputs, model.covar_module.kernels
            prior = model.likelihood(model.forward(points), points)
            factor = torch.linalg.cholesky(prior.covariance_matrix)
            each = torch.column_stack([self._points[:1].expand(len(tasks), -1), torch.tensor(list(tasks))])
            rows = torch.column_stack([self._points, torch.zeros(len(self._points))])
            cross = by_point(rows, points).to_dense() * by_task(each, points).to_dense().mean(dim=0)
            known = torch.linalg.solve_triangular(factor, cross.T, upper=False)
            whitened = torch.linalg.solve_triangular(factor, (model.train_targets - prior.mean)[:, None], upper=False)
            mean = model.forward(each).mean.mean() + whitened[:, 0] @ known
            variance = by_task(each).to_dense().mean() - (known**2).sum(dim=0)
        return mean.numpy(), variance.clamp_min(1e-12).sqrt().numpy()


def _log_improvement(mean: np.ndarray, std: np.ndarray, best: Any) -> np.ndarray:
    """The logarithm of the expected improvement, also where that underflows (Ament et al., 2023)."""
    from scipy import special, stats

    gain = (best - mean) / std
    near, far = np.maximum(gain, -1), np.clip(gain, -_ASYMPTOTIC, -1)
    direct = np.log(stats.norm.pdf(near) + near * special.ndtr(near))
    over_density = np.log1p(far * np.sqrt(np.pi / 2) * special.erfcx(-far / np.sqrt(2)))
    over_density -= 2 * np.log(np.minimum(gain, -1) / far)
    return np.where(gain > -1, direct, stats.norm.logpdf(gain) + over_density) + np.log(std)


if __name__ == "__main__":
    serve(_MultiTaskSearch)
