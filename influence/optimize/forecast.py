"""A prediction that a study keeps. It loads no learner, as `status` reads it too."""

from dataclasses import dataclass

from influence.space import Configuration


@dataclass(frozen=True)
class Forecast:
    """A prediction of the first objective, with its 90% interval, made before the configuration was run."""

    configuration: Configuration
    predicted: float
    low: float | None
    high: float | None
