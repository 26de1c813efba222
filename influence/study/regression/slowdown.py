"""Whether a configuration has become worse than it was in its study, apart from the machine's doing.

A cost is the logarithm of a value, negated where more is better. Each run has the `probe` that followed it, if any.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from influence.core import FEWEST_RUNS, SECONDS_IN, Metric, Noise, is_time
from influence.trials import Trial

Runs = Sequence[Trial]
Cost = Callable[[Trial], float]

_CONFIDENCE = 0.9  # of a two-sided interval, so 95% for each end
_EARLY_CONFIDENCE = 0.99  # to fail before the last run, since each look is another chance to err
_EARLY_SLACK = 2.2  # an early pass may leave open a loss of this many tolerances
_NOISY, _EXACT = 0.15, 0.01  # tolerances: two days differ by more than two runs, unless a count repeats exactly
_PROBE_ERROR = 0.3  # the share of a correction that may be wrong, as no program scales just like the probe
_OTHER_PROCESSOR = math.log(1.15)  # and the least error on another processor, or without the study's probe
_QUEUEING = 1.5  # how many times more or less than the probe a program may queue for a core
_BUSY = 1.5
_ONE_THREAD = 0.4  # by which the probe may overstate a program's threads
_LONGER_THAN_ITS_RUN = 1.5
_MUCH_OF_ITS_RUN = 0.4  # of the CPU time


@dataclass(frozen=True)
class Baseline:
    """The study's runs of the winner, and of each configuration that was repeated.

    `clock` is the built-in quantity that the metric is, if any.
    """

    metric: Metric
    runs: Runs
    repeats: Sequence[Runs]
    clock: str | None = None
    same_processor: bool = True


@dataclass(frozen=True)
class Change:
    """How far a cost has risen, with its interval. `expected` is the old value at the machine's present speed."""

    metric: Metric
    before: float
    runs_before: int
    now: float
    expected: float
    rise: float
    low: float
    high: float
    tolerance: float
    unit: float | None = None
    """For values that are not all positive, the difference that counts as a rise of 1."""
    in_cpu_time: bool = False
    """Whether it is that of the CPU time, because the metric itself was too disturbed to tell."""
    only_waits: bool = False
    """Whether the tolerance was widened, because on a busy machine only the waiting has grown."""
    exact: bool = False
    share: float | None = None
    """The part of the time that follows the machine's speed. None for a metric that does not."""
    probe: float = 1.0
    """How many times longer the probe takes than in the study."""

    @property
    def worse(self) -> bool:
        return self.rise > self.tolerance and self.low > self.tolerance / 3

    def value_at(self, rise: float) -> float:
        """At the study's speed of the machine."""
        rise = self.metric.sign * max(-700.0, min(rise, 700.0))
        return self.before + rise * self.unit if self.unit else self.before * math.exp(rise)


def probe_width(runs: Runs) -> int | None:
    return statistics.median_high(widths) if (widths := [r.extra["probe"]["width"] for r in _probed(runs)]) else None


def is_settled(baseline: Baseline, runs: Runs, tolerance: float | None) -> bool:
    """Whether more runs would hardly change the verdict."""
    comparison = _Comparison(baseline, runs, tolerance)
    change = comparison.of_metric(_CONFIDENCE)
    if len(runs) < FEWEST_RUNS:
        return change.exact and change.now == change.before
    if change.exact:
        return True
    if change.worse:
        return comparison.of_metric(_EARLY_CONFIDENCE).worse
    return change.rise <= change.tolerance / 2 and change.high <= change.tolerance * _EARLY_SLACK


def judge(baseline: Baseline, runs: Runs, tolerance: float | None) -> Change:
    """Where a load leaves the metric undecided, the CPU time still shows a program that does more work."""
    comparison = _Comparison(baseline, runs, tolerance)
    change = comparison.of_metric(_CONFIDENCE)
    if (work := comparison.of_cpu_time(change)) is None:
        return change
    if not change.worse:
        return work if work.worse and change.high > work.low and not comparison.is_a_phase else change
    is_busy = max(run.extra["probe"]["load"] for run in _probed([*baseline.runs, *runs])) > _BUSY
    if is_busy and work.rise < change.tolerance:
        return replace(change, tolerance=change.tolerance * (1 + (change.share or 0)), only_waits=True)
    return change


class _Machine:
    """The factor by which the machine's speed moves a run's time, against that of the `usual` runs.

    Only the `share` of the time in which the program computes, or queues for a core, follows the probe.
    """

    def __init__(self, usual: Runs, now: Runs = ()) -> None:
        if probed := _probed(usual):
            self._pace, self._load = (statistics.median(r.extra["probe"][k] for r in probed) for k in ("pace", "load"))
            self._computing = statistics.median(_cpu_time(run) / run.seconds for run in probed)
        else:  # the study is taken to have had this machine, and to itself
            self._pace, self._load = statistics.median(run.extra["probe"]["pace"] for run in now), 1.0
            seconds = statistics.median(run.seconds for run in usual)
            self._computing = statistics.median(map(_cpu_time, now)) / seconds if seconds else 0

    def share(self, queueing: float = 1.0) -> float:
        """If the usual runs queued `queueing` times as long as their probes."""
        return min(self._computing * (1 + queueing * (self._load - 1)), 1.0)

    def pace(self, run: Trial) -> float:
        return run.extra["probe"]["pace"] / self._pace if "probe" in run.extra else 1.0

    def probe(self, run: Trial) -> float:
        return self.pace(run) * run.extra["probe"]["load"] / self._load if "probe" in run.extra else 1.0

    def unloaded(self, run: Trial) -> float:
        return 1 + self.share() * (self.pace(run) - 1)

    def loaded(self, run: Trial, queueing: float = 1.0) -> float:
        return 1 + self.share(queueing) * (self.probe(run) - 1)


Factor = Callable[[_Machine, Trial], float]

_LOADED: list[Factor] = [partial(_Machine.loaded, queueing=times) for times in (1, 1 / _QUEUEING, _QUEUEING)]


class _Comparison:
    def __init__(self, baseline: Baseline, runs: Runs, tolerance: float | None) -> None:
        self._baseline, self._metric, self._now = baseline, baseline.metric, runs
        metric, name = self._metric, self._metric.name
        values = [run.metrics[name] for group in (baseline.runs, runs, *baseline.repeats) for run in group]
        self._unit = None
        if min(values) <= 0:
            self._unit = abs(self._median(baseline.runs)) or max(map(abs, values)) or 1.0
        noise = Noise.of([run.metrics[name] for run in group] for group in baseline.repeats)
        steady = len({run.metrics[name] for run in runs}) == 1
        self._exact = not noise.variance and steady and (noise.freedom > 0 or len(runs) >= FEWEST_RUNS)
        timed = is_time(name, metric.unit)
        self._follows = timed and not self._exact and not self._unit and not self._simulated and bool(_probed(runs))
        self._before = (self._follows and _probed(baseline.runs)) or baseline.runs
        share = tolerance if tolerance is not None else _EXACT if self._exact and not timed else _NOISY
        self._tolerance = share if self._unit else metric.sign * math.log(max(1 + metric.sign * share, 1e-9))

    def _median(self, runs: Runs) -> float:
        return statistics.median(run.metrics[self._metric.name] for run in runs)

    @property
    def _simulated(self) -> bool:
        """A time that is longer than the run that gave it comes from no clock of this machine."""
        runs, seconds = self._now, SECONDS_IN.get(self._metric.unit, 0)
        longest = max(max(run.seconds, run.extra.get("probe", {}).get("cpu_time", 0)) for run in runs)
        return self._median(runs) * seconds > _LONGER_THAN_ITS_RUN * longest

    @property
    def is_a_phase(self) -> bool:
        """Whether a printed time is so small a part of its run that the rest may be what has grown."""
        seconds = self._median(self._now) * SECONDS_IN.get(self._metric.unit, math.inf)
        computing = statistics.median(map(_cpu_time, _probed(self._now)))
        return not self._baseline.clock and seconds < _MUCH_OF_ITS_RUN * computing

    @property
    def _factors(self) -> list[Factor]:
        """A time that the program reports may or may not feel a load: it may be CPU time, or the least of many."""
        by_clock: dict[str | None, list[Factor]] = {"wall_time": _LOADED, "cpu_time": [_Machine.pace]}
        return by_clock.get(self._baseline.clock, [*_LOADED, _Machine.unloaded])

    def _cost(self, run: Trial) -> float:
        value = run.metrics[self._metric.name]
        return self._metric.sign * (value / self._unit if self._unit else math.log(value))

    def of_metric(self, confidence: float) -> Change:
        factors: list[Factor | None] = [*self._factors] if self._follows else [None]
        each = [self._change(self._cost, factor, confidence) for factor in factors]
        nearest = min(each, key=lambda change: abs(change.rise))
        return replace(nearest, low=min(one.low for one in each), high=max(one.high for one in each))

    def of_cpu_time(self, change: Change) -> Change | None:
        """A study without a probe has no CPU times. They were at most its wall times, for each thread."""
        if change.share is None:
            return None
        probes = [(run.extra["probe"], run.seconds) for run in self._now]
        threads = max(math.ceil(statistics.median(p["cpu_time"] * p["load"] / s for p, s in probes) - _ONE_THREAD), 1)

        def cost(run: Trial) -> float:
            return math.log(
                max(run.extra["probe"]["cpu_time"] if "probe" in run.extra else threads * run.seconds, 1e-6)
            )

        work = self._change(cost, _Machine.pace, _CONFIDENCE, robust=False)  # CPU times have no wild outliers
        rise, low, high = (
            math.log1p(change.share * math.expm1(min(max(x, -30), 30))) for x in (work.rise, work.low, work.high)
        )
        return replace(change, rise=rise, low=low, high=high, in_cpu_time=True)

    def _change(self, cost: Cost, factor: Factor | None, confidence: float, *, robust: bool = True) -> Change:
        def freed(runs: Runs, usual: Runs) -> list[float]:
            machine = factor and _Machine(usual, self._now)
            return [cost(run) - (math.log(factor(machine, run)) if factor and machine else 0) for run in runs]

        before, now = freed(self._before, self._before), freed(self._now, self._before)
        repeats = self._baseline.repeats
        if factor and _probed(self._before):
            repeats = list(filter(None, map(_probed, repeats)))
        noise = Noise.of((freed(one, one) for one in repeats), relative=False)
        margin = 0.0 if self._exact else _margin(before, now, noise, confidence, robust=robust)
        middle = statistics.median if robust else statistics.fmean
        rise = middle(now) - middle(before)
        correction = middle(list(map(cost, self._now))) - middle(list(map(cost, self._before))) - rise
        was, value = self._median(self._before), self._median(self._now)
        change = Change(self._metric, was, len(before), value, was, rise, rise, rise, self._tolerance, self._unit)
        if machine := factor and _Machine(self._before, self._now):
            known = self._baseline.same_processor and _probed(self._before)
            other = 0 if known else machine.share() * _OTHER_PROCESSOR
            margin = math.hypot(margin, max(_PROBE_ERROR * abs(correction), other))
            expected, probe = (
                was * math.exp(self._metric.sign * correction),
                statistics.median(map(machine.probe, self._now)),
            )
            change = replace(change, expected=expected, share=machine.share(), probe=probe)
        return replace(change, low=rise - margin, high=rise + margin, exact=self._exact)


def _margin(before: list[float], now: list[float], noise: Noise, confidence: float, *, robust: bool) -> float:
    """Welch's, for a difference of medians if `robust` and else of means. `noise` is that of the study."""
    own = Noise.of([now], relative=False)
    if not own.freedom:
        return math.inf
    if noise.freedom < min(own.freedom, FEWEST_RUNS):  # too few repeats to tell the study's own
        noise = replace(own, variance=max(noise.variance, own.variance))
    old, new = (
        (one.margin(group) / one.quantile(0.95)) ** 2 if robust else one.variance / len(group)
        for one, group in ((noise, before), (own, now))
    )
    spread = old**2 / noise.freedom + new**2 / own.freedom
    both = Noise(False, old + new, round((old + new) ** 2 / spread) if spread else own.freedom)
    return both.quantile(confidence) * both.deviation


def _probed(runs: Runs) -> list[Trial]:
    return [run for run in runs if "probe" in run.extra and run.seconds]


def _cpu_time(run: Trial) -> float:
    """On each of the cores that it kept busy."""
    return run.extra["probe"]["cpu_time"] / run.extra["probe"]["width"]
