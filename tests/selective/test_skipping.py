import math
import random
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence.selective import SelectiveError, clock, exact, kernel, tuning
from influence.selective.profile import Timing


def first_skip(ran):
    return next((position for position, call in enumerate(ran) if call != position), len(ran))


def published_rule(durations, tolerance, count):
    """The first call to be skipped, straight from the formula. The call before the samples is the warm-up."""
    for position in range(4, len(durations)):
        samples = durations[1:position]
        if 1.96 * statistics.stdev(samples) / (math.sqrt(count(position)) * statistics.mean(samples)) < tolerance:
            return position
    return len(durations)


@pytest.mark.parametrize("policy", ["conditional", "local", "online", "apriori"])
@pytest.mark.parametrize("tolerance", [0.02, 0.05, 0.33])
@pytest.mark.parametrize("seed", range(4))
def test_skipping_starts_just_when_the_rule_says(play, policy, tolerance, seed):
    draw = random.Random(seed)
    durations = [0.7, 0.7, 1.3, *(draw.uniform(0.8, 1.2) for _ in range(120))]
    _, ran = play(durations, tolerance, policy=policy)
    count = (lambda calls: 1) if policy == "conditional" else (lambda calls: calls)
    assert first_skip(ran) == published_rule(durations, tolerance, count)


def test_apriori_counts_the_calls_of_the_earlier_run(play, tmp_path):
    durations = [1.0, *[0.8, 1.2] * 60]
    first_skips = {}
    for policy in ("online", "apriori"):
        play(durations, policy=policy, profile=tmp_path / policy)
        first_skips[policy] = first_skip(play(durations, policy=policy, profile=tmp_path / policy)[1])
    # 1.96 * 0.2 / sqrt(c) < 0.05 needs c > 61: true of the earlier run's 121 calls at once, of this run's only later.
    assert first_skips["apriori"] == 2
    assert 61 < first_skips["online"] < 66


def test_a_noisy_kernel_is_never_skipped(play):
    durations = [1.0, 9.0] * 1000
    estimate, ran = play(durations, policy="conditional")
    assert ran == list(range(2000))
    assert (estimate.skipped, estimate.seconds) == (0, 10_000)


def test_a_slow_warm_up_is_counted_once_and_stays_out_of_the_mean(play):
    estimate, ran = play([64.0, 32.0, *[1.0] * 48], warmup=2)
    assert ran == [0, 1, 2, 3, 4]
    assert (estimate.seconds, estimate.elapsed, estimate.skipped) == (144, 99, 45)


def test_a_skipped_kernel_is_sampled_again_and_a_change_is_noticed(play):
    _, ran = play([1.0] * 500)
    assert ran == [0, 1, 2, 3, 196, 197, 198, 199, 392, 393, 394, 395]
    estimate, ran = play([1.0] * 190 + [3.0] * 810)
    assert set(range(196, 205)) <= set(ran)  # the change unsettles it for longer than the usual four calls
    assert 2200 < estimate.seconds < 2620  # the truth is 2620, and the first mean alone would say 1000


def test_the_cold_call_after_skips_stays_out_of_the_mean(play):
    estimate, _ = play([1.0] * 196 + [8.0] + [1.0] * 103)
    assert (estimate.seconds, estimate.skipped) == (307, 292)


def test_a_short_kernel_is_warmed_for_ten_milliseconds_and_sampled_for_half_as_many_calls(play):
    estimate, ran = play([1 / 1024] * 4 + [1 / 2048] * 96)
    assert (ran, estimate.seconds) == (list(range(17 + 8)), 104 / 2048)


@pytest.mark.parametrize(("seconds", "operands"), [(20e-6, 100), (60e-6, 64), (120e-6, 48)])
def test_caches_that_skips_have_emptied_do_not_slow_the_estimate(timer, seconds, operands):
    """The calls go round their operands, and take a fifth longer for one that has not been used in the last round."""
    used = {}

    @kernel(key=lambda position: ())
    def work(position):
        cached = used.get(position % operands) == position - operands
        timer.spend(seconds * (1 if cached else 1.2))
        used[position % operands] = position

    with tuning(0.05, timer=timer) as estimate:
        for position in range(40_000):
            work(position)
    assert estimate.seconds == pytest.approx(40_000 * seconds, rel=0.005)
    assert estimate.skipped > 0.965 * 40_000


def test_path_time_adds_kernels_and_unmarked_code(timer):
    @kernel
    def square(size):
        timer.spend(size**2)

    with tuning(timer=timer) as estimate:
        start = clock()
        for _ in range(20):
            square(2)
            timer.spend(0.5)
            square(3)
        assert clock() - start == 20 * 13.5
    assert estimate.path == {"square(2)": (20, 80), "square(3)": (20, 180)}
    assert estimate.elapsed == 4 * 13 + 10


def test_stand_ins_are_returned_only_in_a_tuning_run(timer):
    computed = kernel(stand_in=lambda x: -x)(lambda x: timer.spend(1) or 2 * x)
    constant = kernel(stand_in="unknown")(lambda: timer.spend(1) or "known")
    with tuning(timer=timer):
        assert [computed(1.5) for _ in range(4)] == [3.0] * 4
        assert exact()
        assert computed(1.5) == -1.5
        assert not exact()
        assert [constant() for _ in range(5)] == ["known"] * 4 + ["unknown"]
    assert {(computed(1.5), constant()) for _ in range(50)} == {(3.0, "known")}
    assert exact()


def test_a_result_without_a_stand_in_is_always_computed(timer):
    double = kernel(lambda x: timer.spend(1) or 2 * x)
    with tuning(timer=timer):
        assert {double(1.5) for _ in range(50)} == {3.0}


def test_only_the_innermost_kernels_are_skipped_and_counted(timer):
    @kernel
    def recurse(depth):
        timer.spend(1)
        for _ in range(2 if depth else 0):
            recurse(depth - 1)

    with tuning(timer=timer) as estimate:
        recurse(6)
    assert (estimate.seconds, estimate.skipped, estimate.path) == (127, 60, {"recurse(0)": (64, 64)})


def test_a_call_that_raises_is_no_sample(timer):
    @kernel(key=lambda fail: ())
    def work(fail):
        timer.spend(100 if fail else 1)
        if fail:
            raise ZeroDivisionError

    with tuning(timer=timer) as estimate:
        work(False)
        with pytest.raises(ZeroDivisionError):
            work(True)
        for _ in range(9):
            work(False)
    assert (estimate.seconds, estimate.skipped) == (110, 6)


def test_other_threads_run_in_full(timer):
    from concurrent.futures import ThreadPoolExecutor

    answer = kernel(stand_in=0)(lambda: timer.spend(1) or 42)
    with tuning(timer=timer), ThreadPoolExecutor(1) as pool:
        assert {pool.submit(answer).result() for _ in range(20)} == {42}


@given(st.lists(st.floats(0, 1e3), min_size=2, max_size=40), st.integers(0, 40))
def test_merged_timings_have_the_mean_and_variance_of_all_samples(samples, cut):
    halves = [Timing(), Timing()]
    for position, seconds in enumerate(samples):
        halves[position < cut] = halves[position < cut].merged(Timing(1, seconds))
    expected = len(samples), statistics.mean(samples), statistics.variance(samples)
    assert halves[0].merged(halves[1]) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tolerance": 5}, "0.05 for 5%"),
        ({"tolerance": 0}, "tolerance is 0"),
        ({"tolerance": math.nan}, "tolerance is nan"),
        ({"policy": "eager"}, "conditional, local, online, apriori"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SelectiveError, match=message), tuning(**settings):
        pass


def test_runs_do_not_nest():
    with tuning(), pytest.raises(SelectiveError, match="already under way"), tuning():
        pass
