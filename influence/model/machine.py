"""What a study's model remembers of the machine that it was measured on."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Size = Annotated[float, Meta(ge=0)]


@dataclass(frozen=True)
class Machine:
    """`scatter` is the standard deviation of the logarithm between repeats as they were measured. `drift` is that of
    the factors which were removed from the values, or 0.

    If the machine alone explains the runs, `hidden` has for each option the largest relative change that it may make.
    """

    scatter: Size
    drift: Size = 0.0
    hidden: dict[str, Size] | None = None
