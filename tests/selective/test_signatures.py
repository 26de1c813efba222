import subprocess
import sys

import numpy as np
import pytest

from influence.selective import SelectiveError, kernel, tuning


def signatures(*calls, **settings):
    marked = kernel(name="f", **settings)(lambda *arguments, **keywords: None)
    with tuning() as estimate:
        for call in calls:
            call(marked)
    return list(estimate.path)


@pytest.mark.parametrize(
    ("arguments", "signature"),
    [
        ((np.ones((3, 4)), np.ones(5, "f4")), "f(float64[3x4], float32[5])"),
        ((7, np.int64(8), True, "lower", None), "f(7, 8, True, lower, None)"),
        ((0.25, np.float64(3), object()), "f(float, float64[], object)"),
        (([np.ones(2), 3], list(range(100)), {1: 2}, b"abc"), "f((float64[2], 3), list[100], dict[1], bytes[3])"),
        (("x" * 1000, len), "f(str[1000], len)"),
        ((np.float32, np.dtype("f4")), "f(float32, float32)"),
        ((np.ones(2), np.ones(3)), "f(float64[2], float64[3])"),
        ((((1, 2), (3, 4)), ((1, 2), (3, 5))), "f(((1, 2), (3, 4)), ((1, 2), (3, 5)))"),
    ],
)
def test_default_signatures(arguments, signature):
    assert signatures(lambda f: f(*arguments)) == [signature]


def test_classes_given_as_arguments_are_told_apart():
    found = signatures(lambda f: f(np.ndarray), lambda f: f(int), lambda f: f(np.float32))
    assert found == ["f(ndarray)", "f(int)", "f(float32)"]


def test_a_list_that_holds_itself():
    loop = []
    loop.append(loop)
    assert len(signatures(lambda f: f(loop))) == 1


def test_the_order_of_keywords_and_the_values_of_floats_do_not_matter():
    assert signatures(lambda f: f(1.0, a=1, b=2), lambda f: f(2.0, b=2, a=1)) == ["f(float, a=1, b=2)"]


def test_a_key_replaces_the_arguments():
    calls = [lambda f, step=step: f(step, "big" if step > 1 else "small") for step in range(4)]
    assert signatures(*calls, key=lambda step, size: size) == ["f(small)", "f(big)"]
    with pytest.raises(SelectiveError, match=r"key of f is \[0\]"):
        signatures(*calls, key=lambda step, size: [step])


def test_functions_of_one_name_keep_their_own_statistics(timer):
    fast = kernel(lambda: timer.spend(1))
    slow = kernel(lambda: timer.spend(10))
    with tuning(timer=timer) as estimate:
        for function in [fast] * 10 + [slow] * 10:
            function()
    assert estimate.seconds == 110


def test_calls_past_the_limit_on_signatures_run_in_full(timer):
    step = kernel(lambda number: timer.spend(1))
    with tuning(timer=timer) as estimate:
        for number in range(10_050):
            step(number)
    assert (estimate.seconds, len(estimate.path)) == (10_050, 10_000)


def test_a_marked_method_keeps_its_name_and_its_result():
    class Solver:
        @kernel
        def solve(self, x):
            """Solve."""
            return x + 1

    assert (Solver().solve(1), Solver.solve.__name__, Solver.solve.__doc__) == (2, "solve", "Solve.")


@pytest.mark.parametrize("misuse", [lambda: kernel("name"), lambda: kernel(key=3), lambda: kernel(warmup=-1)])
def test_misuse_is_refused(misuse):
    with pytest.raises(SelectiveError):
        misuse()


def test_the_import_loads_only_the_standard_library():
    code = "import sys; before = set(sys.modules); import influence.selective; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    foreign = {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names}
    lazy_loading = {"influence", "influence.core", "influence.core.lazy"}
    assert {name for name in foreign if not name.startswith("influence.selective")} == lazy_loading
