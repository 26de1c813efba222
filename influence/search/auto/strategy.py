"""The default strategy, with all that its proposals share."""

from influence.search.active.strategy import Refiner
from influence.search.auto.branches import Branches
from influence.search.auto.coordinates import SearchCoordinates
from influence.search.auto.parameters import AutoParameters
from influence.search.auto.prior import OptimumPrior
from influence.search.auto.step import Step
from influence.search.auto.surrogate import SurrogateModel
from influence.search.auto.transfer import Transfer
from influence.search.base import ModelBasedStrategy, with_parameters
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.trials import Trial


class AutoStrategy(ModelBasedStrategy):
    """The strategy "auto": Bayesian optimization by expected improvement, of one objective or several.

    Once the expected improvement has become negligible, and for a late part of the budget in any case, it proposes
    the runs of the sampler "active", which teach the formula most.

    Args:
        n_initial: The successful runs that are spread over the space before the surrogate leads the search.
        **parameters: Other fields of `influence.search.auto.parameters.AutoParameters`.

    Example:
        >>> from influence.search import AutoStrategy
        >>> space = Space.from_dict({"options": {"x": [1, 2, 3, 4]}})
        >>> study = Study(space, AutoStrategy(n_initial=2), budget=4)
        >>> for configuration in iter(study.ask, None):
        ...     study.tell(configuration, 1 + (configuration["x"] - 3) ** 2)
        >>> study.best
        {'x': 3}
    """

    name = "auto"
    several_objectives = True

    def __init__(self, n_initial: int = AutoParameters.n_initial, **parameters: float) -> None:
        self.parameters: AutoParameters = with_parameters(AutoParameters(), {"n_initial": n_initial} | parameters)

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        self.prior = OptimumPrior(problem.space, self.parameters)
        self.branches = Branches(problem.space, self.parameters)
        axes = SearchCoordinates(problem.space, self.prior, self.candidates.listed)
        self.model = SurrogateModel(axes, self.parameters)
        self.transfer = Transfer(problem, self.model)
        self.refiner = Refiner(problem)

    def _propose(self, observed: Observations) -> Trial | None:
        row, purpose = Step(self, observed).choose(self.problem.inputs)
        return None if row is None else self._trial(row, purpose)
