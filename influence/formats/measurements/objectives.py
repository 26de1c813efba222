"""The metrics of a format that names them, but not whether more is better."""

from collections.abc import Mapping, Sequence

from influence.core import Metric
from influence.formats.tables.table import Run


def ranked_metrics(runs: Sequence[Run], objectives: Sequence[str], units: Mapping[str, str]) -> list[Metric]:
    """The objectives, then all else that the runs measured."""
    names = dict.fromkeys([*objectives, *(name for run in runs for name in run.metrics)])
    return [Metric(name, unit=units.get(name, "")) for name in names]
