"""Input past a limit is refused by that limit, before it has used up a small allowance of memory."""

import gzip
import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through /proc")

CAPPED = """
import json, resource, sys
import influence.api.study, influence.model.fitting, influence.select.selection
from influence.cli.app import main
from influence.core import progress
from influence.formats import read_dataset
progress.TICK = 3600  # or a slow machine adds lines
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (150 << 20),) * 2)
for words in json.loads(sys.argv[1]):
    try:
        main(words)
    except SystemExit as end:
        print(end.code)
"""


def refusals(commands, folder=None):
    call = [sys.executable, "-c", CAPPED, json.dumps(commands, default=str)]
    done = subprocess.run(call, capture_output=True, text=True, check=False, cwd=folder)
    assert done.stdout.split() == ["2"] * len(commands), done.stderr
    return done.stderr.splitlines()


def test_a_table_past_the_limits_is_refused_before_its_memory_is_spent(write):
    def packed(separator, thousands):
        header = separator.join(f"c{n}" for n in range(1000)) + "\n"
        return (
            gzip.compress(header.encode())
            + gzip.compress((separator.join("1" * 1000) + "\n").encode() * 1000) * thousands
        )

    paths = [
        write(packed(",", 101), "commas.gz"),
        write(packed(" ", 101), "blanks.gz"),
        write("ab," * 3_000_000 + "t\n" + "12," * 3_000_000 + "1\n", "wide.csv"),
        write(",".join(f"c{n}" for n in range(1000)) + "\n" + "1,2\n" * 2_000_000, "ragged.csv"),
        write(packed(",", 30), "within.gz"),
    ]
    *refused, too_large = refusals([["fit", path] for path in paths])
    assert ["past the limit" in line for line in refused] == [True] * 4, refused
    assert "not enough memory" in too_large


def test_each_kind_of_input_has_its_limit(tmp_path):
    names, ones = [f"p{n}" for n in range(10_001)], [1] * 10_001
    wide, some = dict.fromkeys(names, 1), "-f" + " -f".join(names[:6000])
    study = "[run]\ncommand = 'true {n}'\n[options]\nn = [1, 2]\n"
    inputs = "".join(f"i{n} = {{ values = [1, 2], role = 'input' }}\n" for n in range(40))
    jmh = {"benchmark": "a", "mode": "avgt", "primaryMetric": {"score": 1, "scoreUnit": "s", "rawData": [ones]}}
    tuned = {"tuning_parameter": {"n": 1}, "evaluation_result": {"y": 1}}
    repeated = tuned | {"evaluation_detail": {"y": {"evaluations": ones}}}
    cells = "100,000,000 cells"
    cases = [
        ("space", f"{study}o = {{ permutation = {names} }}", "2 to 18 items"),
        ("space", f"{study}a = {{ flags = '{'-fa ' * 3_000_000}' }}", "limit of 10,000"),
        ("space", f"{study}a = {{ flags = '{some}' }}\nb = {{ flags = '{some}' }}", "'b': the flags are past"),
        ("space", f"{study}a = {{ flags = '{some}', on = '{'{}' * 9999}', off = '-{{}}' }}", "4,000,000 characters"),
        ("space", f"{study}a = {{ flags = '{some}', when = '{'n == 1 or ' * 9999}n == 1' }}", "4,000,000 characters"),
        ("tune --time 400d", study, "up to a year"),
        ("tune --across worst", study + inputs, "256 settings"),
        ("tune" + " --from old.csv" * 65, study, "Give the 64"),
        ("tune -P n=1..1e300:x1.000001", "", "the limit is 10,000"),
        ("fit", [jmh | {"params": wide}], cells),
        ("fit", [jmh | {"secondaryMetrics": {name: {"score": 1} for name in names}}], cells),
        ("fit", {"func_eval": [repeated | {"tuning_parameter": wide}]}, cells),
        ("fit", {"func_eval": [repeated | {"additional_output": wide}]}, cells),
        ("fit", {"func_eval": [tuned | {"constants": {name: 1}} for name in names]}, cells),
        ("fit", {"benchmarks": [{"name": f"BM/{name}:1", "real_time": 1, "cpu_time": 1} for name in names]}, cells),
        ("fit", {"benchmarks": [{"name": "a/" * 5001, "real_time": 1, "cpu_time": 1}]}, "10,000 characters"),
        (
            "fit",
            {"benchmarks": [{"name": "t", "params": {n: 1}, "stats": {"mean": 1, "rounds": 1}} for n in names]},
            cells,
        ),
        ("fit", {json.dumps({name: 1}): 1 for name in names}, cells),
        ("space", f"a {{x, y}} [x]\n{{{'a == x && ' * 10_001}a == y}}", "100,000 characters"),
        ("space", 'a "" i (1, 9)\n[forbidden]\n' + "a %in% 1:60000\n" * 999, "line 4: the file's sequences"),
        ("space", {"input_parameters": {"p": {"parameter_type": "permutation", "values": [10**9]}}}, "limit of 18"),
        (
            "select --choice a --inputs n",
            "a,n,time\n" + "".join(f"a{n % 500},{n},1.5\n" for n in range(20_001)),
            "10,000,000",
        ),
    ]
    for at, (_, content, _) in enumerate(cases):
        (tmp_path / f"case{at}").write_text(content if isinstance(content, str) else json.dumps(content))
    commands = [[*words.split(), "true {n}" if "-P" in words else f"case{at}"] for at, (words, *_) in enumerate(cases)]
    for said, (*_, limit) in zip(refusals(commands, tmp_path), cases, strict=True):
        assert limit in said
