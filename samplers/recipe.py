"""A sampler's name with its settings."""

from dataclasses import dataclass

from influence.core import InfluenceError

MAX_LEVELS = 1_000


@dataclass(frozen=True)
class Recipe:
    """What to sample. None leaves a setting to the sampler.

    `n` is the most rows wanted, `t` the number of options to combine, `levels` the number of values to try for each
    number and `share` that as a fraction of its values. With `only`, all other options are kept minimal.
    """

    name: str
    n: int | None = None
    seed: int = 0
    t: int | None = None
    levels: int | None = None
    share: float | None = None
    distribution: str | None = None
    only: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for setting, least in (("n", 1), ("seed", 0), ("t", 1), ("levels", 2)):
            value = getattr(self, setting)
            if value is not None and value < least:
                raise InfluenceError(f"{self.name}: {setting} is {value}", fix=f"Make it at least {least}.")
        if (self.levels or 0) > MAX_LEVELS:
            raise InfluenceError(f"{self.name}: levels is {self.levels:,}", fix=f"Make it at most {MAX_LEVELS:,}.")
        if self.share is not None and not 0 < self.share <= 1:
            raise InfluenceError(f"{self.name}: share is {self.share}", fix="Make it above 0 and at most 1.")

    @property
    def settings(self) -> set[str]:
        """The settings that are given, of those that only some samplers take."""
        return {name for name in ("t", "levels", "share", "distribution") if getattr(self, name) is not None}
