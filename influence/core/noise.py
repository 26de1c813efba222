"""The one estimate of noise: the scatter between repeats, pooled over configurations."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

FEWEST_RUNS = 3  # two agree by chance too often
_MEDIAN_VARIANCE = 1.4  # of the median of a few runs, against that of their mean
_MOST_VARIANCE_RATIO = 25  # to the median variance, in a robust estimate
_PRIOR_FREEDOM = 4  # the pooled variance counts as this many runs beside a configuration's own
MAD_TO_DEVIATION = 1.4826
_MOST_DIFFERENCES = 2000

Repeats = Sequence[float]


@dataclass(frozen=True)
class Noise:
    """The variance of one run, with its degrees of freedom. It is that of the logarithm if `relative`."""

    relative: bool
    variance: float
    freedom: int

    @classmethod
    def of(cls, groups: Iterable[Repeats], *, relative: bool | None = None) -> "Noise":
        """Each group holds the repeats of one configuration. Values that are all positive are compared by ratios."""
        groups = list(groups)
        if relative is None:
            relative = all(value > 0 for group in groups for value in group)
        repeated = [list(map(math.log, group)) if relative else group for group in groups if len(group) > 1]
        freedom = sum(len(group) - 1 for group in repeated)
        return cls(relative, sum(map(_squares, repeated)) / max(freedom, 1), freedom)

    @classmethod
    def robust(cls, groups: Iterable[Repeats], *, relative: bool) -> "Noise":
        """Like `of`, but each configuration counts alike, and one with wild repeats has its variance capped."""
        each = [cls.of([group], relative=relative) for group in groups if len(group) > 1]
        if not each:
            return cls(relative, 0.0, 0)
        cap = _MOST_VARIANCE_RATIO * statistics.median(one.variance for one in each)
        return cls(relative, statistics.fmean(min(one.variance, cap) for one in each), sum(one.freedom for one in each))

    @classmethod
    def of_residuals(cls, residuals: Sequence[float], *, relative: bool) -> "Noise":
        """An upper bound where nothing was repeated: from the median absolute error of a model. NaN without any."""
        known = residuals and not any(map(math.isnan, residuals))
        deviation = MAD_TO_DEVIATION * statistics.median(map(abs, residuals)) if known else math.nan
        return cls(relative, deviation**2, len(residuals))

    @classmethod
    def of_differences(cls, differences: Sequence[float], *, relative: bool) -> "Noise":
        """That of a difference between two runs, by Rousseeuw and Croux's Qn, which holds if half of them are real."""
        from statsmodels.robust.scale import qn_scale

        some = differences[:: math.ceil(len(differences) / _MOST_DIFFERENCES)]
        return cls(relative, float(qn_scale(some)) ** 2, len(differences))

    def shrunk(self, group: Repeats) -> float:
        """One configuration's own variance, shrunk towards the pooled one."""
        if len(group) < 2:
            return self.variance
        own = Noise.of([group], relative=self.relative)
        return (own.freedom * own.variance + _PRIOR_FREEDOM * self.variance) / (own.freedom + _PRIOR_FREEDOM)

    @property
    def deviation(self) -> float:
        return math.sqrt(self.variance)

    def scaled(self, value: float) -> float:
        """A value on the scale on which the noise is the same everywhere."""
        return math.log(value) if self.relative else value

    def difference(self, first: Repeats, second: Repeats) -> float:
        """That of the two medians, on the same scale."""
        return self.scaled(statistics.median(first)) - self.scaled(statistics.median(second))

    def margin(self, *groups: Repeats, confidence: float = 0.95) -> float:
        """Half the confidence interval of a sum or difference of these groups' medians."""
        return self.quantile(confidence) * math.sqrt(sum(map(self._of_median, groups))) if self.freedom else math.inf

    def quantile(self, confidence: float) -> float:
        """Student's t for a two-sided interval."""
        return _student(self.freedom, confidence)

    def _of_median(self, group: Repeats) -> float:
        """A configuration that scatters more than the others is judged by its own variance."""
        if len(group) < FEWEST_RUNS:
            return self.variance / len(group)
        return _MEDIAN_VARIANCE * max(self.variance, Noise.of([group], relative=self.relative).variance) / len(group)


def _squares(values: Repeats) -> float:
    """About the first value, so that equal repeats give exactly 0."""
    gaps = [value - values[0] for value in values]
    mean = math.fsum(gaps) / len(gaps)
    return math.fsum((gap - mean) ** 2 for gap in gaps)


@cache
def _student(freedom: int, confidence: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + confidence) / 2))
