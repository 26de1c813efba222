"""Optuna's samplers for several objectives, for `fronts.py`, run by a Python that has them and needs no Influence."""

from typing import Any

from peer_process import serve

SAMPLERS: dict[str, dict[str, Any]] = {
    "GPSampler": {"deterministic_objective": True},
    "TPESampler": {"multivariate": True},
    "NSGAIISampler": {"population_size": 10},
}


class _OptunaSearch:
    """`levels` has each option's number of values, or 0 for a real number from 0 to 1."""

    def __init__(self, sampler: str, levels: list[int], objectives: int, seed: int) -> None:
        import optuna
        from optuna.distributions import FloatDistribution, IntDistribution

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        chosen = getattr(optuna.samplers, sampler)(seed=seed, **SAMPLERS[sampler])
        self._study = optuna.create_study(sampler=chosen, directions=["minimize"] * objectives)
        self._space = {
            f"x{at}": IntDistribution(0, count - 1) if count else FloatDistribution(0, 1)
            for at, count in enumerate(levels)
        }

    def ask(self) -> list[float]:
        self._trial = self._study.ask(self._space)
        return [self._trial.params[name] for name in self._space]

    def tell(self, point: list[float], costs: list[float]) -> None:
        """The point may be another than was asked for."""
        from optuna.trial import TrialState, create_trial

        params = dict(zip(self._space, point, strict=True))
        if params == self._trial.params:
            self._study.tell(self._trial, costs)
            return
        generation = self._study.trials[self._trial.number].system_attrs
        self._study.tell(self._trial, state=TrialState.FAIL)
        kept = {name: value for name, value in generation.items() if "generation" in name}
        self._study.add_trial(create_trial(params=params, distributions=self._space, values=costs, system_attrs=kept))


if __name__ == "__main__":
    serve(_OptunaSearch)
