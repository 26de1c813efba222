import contextlib
import io
import itertools
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space
from influence.cli.app import main
from influence.core.metric import Metric
from influence.model.fitting import model_from_formula
from influence.model.formula import HINGES, Block, Formula, Term
from influence.study.findings.outcome import load_outcome

# Every name is hostile to some renderer. The noise comes from a counter, so each run of the tests sees the same.
STUDY = r"""
name = "</title><script>window.broken = 1</script> $x$"
[options]
"<script>" = ["$x$", "a|b", "求解 \"q\"", "_<img src=x onerror=alert(1)>"]
"$\\bad_n$" = { min = 1, max = 6 }
"ёж|*k*" = [false, true]
omega = { values = [0.5, 1.0, 1.5], when = "`<script>` == 'a|b'" }
idle = [false, true]
[constraints]
"<b>small</b>" = "not `ёж|*k*` or `$\\bad_n$` > 1"
[run]
command = ["sh", "program.sh", "{<script>}", "{$\\bad_n$}", "{ёж|*k*}", "{idle}", "{omega}"]
[metrics]
time = { pattern = 'time: (\S+)', unit = "$s$", goal = "min" }
size = { pattern = 'size: (\S+)', unit = "MB", goal = "min" }
[tune]
budget = 44
strategy = "random"
"""
PROGRAM = r"""
echo >> counter
if [ "$2" = 3 ]; then printf '```\n</pre><script>window.broken = 2</script> | $x$ \033[31m\n'; exit 1; fi
case $1 in '$x$') kind=60;; 'a|b') kind=0;; *) kind=25;; esac
case $3 in [tT]*|1) on=1;; *) on=0;; esac
awk -v kind=$kind -v n="$2" -v on=$on -v omega="${5:-0}" -v run="$(wc -l < counter)" 'BEGIN {
    print "time:", (100 + kind + 12 * n - 70 * on + 9 * on * n + 8 * omega) * (1 + sin(run * run) / 500)
    print "size:", 70 - 10 * n }'
"""


@pytest.fixture(scope="session")
def tuned(tmp_path_factory):
    """The folder of a finished study, and what `tune` printed."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    (folder / "program.sh").write_text(PROGRAM, encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()) as out, pytest.raises(SystemExit) as ended:
        main(["tune", str(folder / "study.toml"), "--full"])
    assert not ended.value.code
    return folder / "study.influence", out.getvalue()


@pytest.fixture(scope="session")
def outcome(tuned):
    return load_outcome(tuned[0])


@pytest.fixture(scope="session", params=["additive", "multiplicative"])
def every_block(request):
    """An imported formula with every kind of block, on plain and on conditional options."""
    options = {
        "on": [False, True],
        "kind": ["a", "it's \\ {b}", "c%"],
        "n": {"min": 0, "max": 200},
        "w_1": {"min": 0.0, "max": 2.0, "when": "kind != 'a'"},
        "deep": {"values": [False, True], "when": "on"},
    }
    space = Space.from_dict({"options": options, "constraints": {"cap": "n % 7 != 3 or w_1 > 1"}})
    shapes = ("linear", "square", "cube", "sqrt", "log", "inverse", "log1p", "inverse1p", ">=", "<", "!=")
    shapes += ("log_ratio", *HINGES)
    products = [[("w_1", shape, 0.5)] for shape in (*shapes, "active", "inactive")]
    products += [[("n", shape, 1.0), ("on", "==", 1.0)] for shape in shapes[3:]]
    products += [[("kind", "==", 1.0)], [("kind", "!=", 2.0), ("deep", "==", 0.0)], [("deep", "!=", 1.0)]]
    weights = np.random.default_rng(0).uniform(-0.05, 0.05, len(products)).tolist()
    terms = tuple(
        Term(weight, tuple(Block(space.index(name), name, kind, code) for name, kind, code in blocks))
        for weight, blocks in zip(weights, products, strict=True)
    )
    formula = Formula(5.0, terms, request.param == "multiplicative")
    return model_from_formula(space, formula, Metric("time", unit="ms"))


@pytest.fixture(scope="session")
def one_hot():
    """A table with a one-hot group, which lacks the rows with `solver_lu` and 8 threads."""
    rows = [row for row in itertools.product(range(3), [1, 2, 4, 8], [0, 1], [0, 1]) if row[:2] != (2, 8)]
    solver, threads, a, b = np.array(rows).T
    frame = pd.DataFrame({f"solver_{name}": (solver == at) * 1 for at, name in enumerate(("cg", "gmres", "lu"))})
    values = (1 + solver) * 50 / threads * 0.7**a * np.random.default_rng(0).normal(1, 0.01, len(rows))
    return frame.assign(threads=threads, a=a, b=b), pd.Series(values, name="time")


@pytest.fixture(scope="session")
def planted():
    """800 - 300 a - 400 b + 250 a b - 30 a (not c) + 20 n; d does nothing."""
    frame = pd.DataFrame(itertools.product(*[[False, True]] * 4, [1, 2, 3]), columns=list("abcdn"))
    a, b, c, _, n = (frame[name] * 1 for name in frame)
    time = 800 - 300 * a - 400 * b + 250 * a * b - 30 * a * (1 - c) + 20 * n
    return InfluenceRegressor().fit(frame, time.rename("time"))


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed: run `make browser`")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, timeout=180_000)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    """Opens a file, and fails the test if the page logs an error, opens a dialog or asks for anything else."""
    context = browser.new_context(offline=True)
    context.set_default_timeout(180_000)
    faults = []

    def opened(path):
        page, address = context.new_page(), path.as_uri()
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url.startswith((address, "data:")) or faults.append(asked.url))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert not faults
