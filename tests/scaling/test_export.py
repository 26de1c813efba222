import itertools
import json
import runpy
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from influence import InfluenceError
from influence.select import selector
from influence.select.export.openmpi_file import read_file
from influence.select.selector import Split
from influence.space.options.choice import ChoiceOption

ODD = 'x"\\??/*\nµ'
ALGORITHMS = ("default", "chain", "binary_tree", ODD)
MODE = ChoiceOption("class", ("core", ODD))
POINTS = list(itertools.product([1, 2, 3, 4, 6, 8, 9, 64, 65], [0, 1023, 1024, 4096, 4097], MODE.values))


def ask(column, kind, code, yes, no):
    return Split(selector.Test(column, kind, code), yes, no)


PLAIN = ask(1, "<", 1024, "default", ask(0, "power of two", 0, "chain", ask(1, "<=", 4096, "binary_tree", "default")))
TREE = ask(2, "==", 0, PLAIN, ODD)


def wanted(ranks, size, mode):
    if mode != "core":
        return ODD
    if size < 1024:
        return "default"
    return "chain" if ranks & (ranks - 1) == 0 else "binary_tree" if size <= 4096 else "default"


def by_the_file(text, ranks, size):
    """Open MPI's reading of a file with one collective: its number, and the rule for a call."""
    numbers = iter(int(word) for line in text.splitlines() for word in line.partition("#")[0].split())
    assert next(numbers) == 1
    collective, blocks = next(numbers), []
    for _ in range(next(numbers)):
        blocks.append((next(numbers), [list(itertools.islice(numbers, 4)) for _ in range(next(numbers))]))
    released = [rules for bound, rules in blocks if bound <= ranks][-1]
    main_branch = next((rules for bound, rules in blocks if ranks < bound), blocks[-1][1])
    assert released == main_branch
    return collective, [rule for start, *rule in released if start <= size][-1]


def test_the_python_function_makes_the_trees_choices(cli, saved_selector, tmp_path):
    assert (
        cli("export", saved_selector(TREE, ALGORITHMS, MODE), "--format", "python", "-o", tmp_path / "f.py").code == 0
    )
    choose = runpy.run_path(str(tmp_path / "f.py"))["choose_algorithm"]
    assert [choose(*point) for point in POINTS] == [wanted(*point) for point in POINTS]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_function_compiles_cleanly_and_makes_the_trees_choices(cli, saved_selector, tmp_path):
    code = cli("export", saved_selector(TREE, ALGORITHMS, MODE), "--format", "c", "--json").json["text"]
    calls = "".join(f'printf("%s|", choose_algorithm({p}, {m}, v[{1 + (mode == ODD)}]));' for p, m, mode in POINTS)
    (tmp_path / "f.c").write_text(f"{code}#include <stdio.h>\nint main(int n, char **v) {{ (void)n; {calls} }}\n")
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "f.c", "-o", "f"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "f", b"core", ODD.encode()]).decode()
    assert printed.split("|")[:-1] == [wanted(*point) for point in POINTS]


def test_rules_read_as_ranges(cli, saved_selector):
    assert cli("export", saved_selector(PLAIN, ALGORITHMS)).out.splitlines() == [
        "default      if bytes < 1024",
        "chain        if ranks is a power of two and bytes >= 1024",
        "binary_tree  if ranks is not a power of two and 1024 <= bytes <= 4096",
        "default      if ranks is not a power of two and bytes > 4096",
    ]


def test_the_open_mpi_file_makes_the_trees_choices(cli, saved_selector):
    path = saved_selector(ask(2, "==", 0, PLAIN, "default"), ALGORITHMS[:3], MODE)
    assert "--fix class=core" in cli("export", path, "--format", "openmpi").err
    text = cli("export", path, "--format", "openmpi", "--fix", "class=core").out
    numbers = {"default": [0, 0, 0], "chain": [2, 4, 0], "binary_tree": [5, 0, 0]}
    for ranks, size, _ in POINTS:
        assert by_the_file(text, ranks, size) == (7, numbers[wanted(ranks, size, "core") if ranks > 1 else "default"])


def test_nodes_become_ranks_and_an_alltoalls_sizes_grow_with_them(cli, saved_selector):
    path = saved_selector(
        ask(0, "<=", 2, "default", ask(1, "<", 100, "mine", "pairwise")), ("default", "mine", "pairwise")
    )
    flags = ("--format", "openmpi", "--ranks-per-node", 4, "--algorithm", "mine=modified_bruck:segment=64")
    text = cli("export", path, *flags).out
    rules = [by_the_file(text, ranks, size)[1] for ranks, size in ((8, 0), (12, 1199), (12, 1200), (16, 1599))]
    assert rules == [[0, 0, 0], [3, 0, 64], [2, 0, 0], [3, 0, 64]]


@pytest.mark.parametrize(("name", "radix"), [("bruck", 2), ("2", 2), ("bruck-k-fanout", 4), ("bruck:fanout=3", 3)])
def test_bruck_has_its_radix(cli, saved_selector, name, radix):
    text = cli(
        "export", saved_selector(name, ("default", name)), "--format", "openmpi", "--collective", "allgather"
    ).out
    assert by_the_file(text, 8, 64) == (0, [2, radix, 0])


@pytest.mark.parametrize(
    ("collective", "name", "number"),
    [
        ("allreduce", "ring", 4),
        ("allreduce", "5", 5),
        ("reduce", "binomial", 5),
        ("reduce", "pipeline:segment=64", 3),
        ("reduce_scatter", "butterfly", 4),
    ],
)
def test_an_algorithm_that_reorders_operands_is_exported_only_on_request(cli, saved_selector, collective, name, number):
    path = saved_selector(ask(1, "<", 1024, "1", name), ("default", "1", name))
    command = ("export", path, "--format", "openmpi", "--collective", collective)
    safe, asked = cli(*command), cli(*command, "--commutative")
    assert [by_the_file(safe.out, 4, size)[1][0] for size in (1023, 1024)] == [1, 0]
    assert [by_the_file(asked.out, 4, size)[1][0] for size in (1023, 1024)] == [1, number]
    assert ("--commutative" in safe.err, "--commutative" in asked.err) == (True, False)


@pytest.fixture
def export_runs(cli, tmp_path):
    def export(runs, *flags, inputs="ranks,bytes"):
        runs.to_csv(tmp_path / "runs.csv", index=False)
        cli("select", tmp_path / "runs.csv", "--choice", "algorithm", "--inputs", inputs, "-o", tmp_path / "s.json")
        return cli("export", tmp_path / "s.json", "--format", "openmpi", *flags).out

    return export


REDUCTIONS = {"ring": lambda p, m: 1, "rabenseifner": lambda p, m: 2 if m > 4096 else 8, "default": lambda p, m: 4}


def test_the_best_safe_algorithm_stands_in_where_it_beats_the_default(export_runs, runs_of):
    gathers = runs_of({"ring": lambda p, m: 1, "bruck": lambda p, m: 2, "default": lambda p, m: 4})
    runs = pd.concat([runs_of(REDUCTIONS).assign(call="allreduce"), gathers.assign(call="allgather")])
    for call, numbers in (("allreduce", [0, 6]), ("allgather", [4, 4])):
        text = export_runs(runs[["call", *gathers]], "--collective", call, inputs="call,ranks,bytes")
        assert [by_the_file(text, 8, 8**n)[1][0] for n in (3, 6)] == numbers


def test_nothing_stands_in_without_a_default_to_compare_with(export_runs, runs_of):
    text = export_runs(runs_of(REDUCTIONS).query("algorithm != 'default'"))
    assert by_the_file(text, 8, 8**6) == (2, [0, 0, 0])


@pytest.mark.parametrize("collective", ["gather", "scatter"])
def test_one_algorithm_serves_every_size_where_ranks_may_disagree_on_it(export_runs, runs_of, collective):
    times = {
        "basic_linear": lambda p, m: 1 if m < 10**5 else 9,  # the best on average, but not safe from a regression
        "binomial": lambda p, m: 3 if p >= 8 else 5,
        "default": lambda p, m: 4,
    }
    text = export_runs(runs_of(times), "--collective", collective)
    assert [{by_the_file(text, p, 4**n - 1)[1][0] for n in range(15)} for p in (4, 12)] == [{0}, {2}]


def test_a_selector_of_version_1_exports_safely_and_is_saved_whole(cli, tmp_path):
    old = selector.load_selector(path := Path(__file__).parents[1] / "release" / "stored" / "0.1.0" / "selector.json")
    old.save(tmp_path / "new.json")
    added = {"version": 2, "metric": None, "measured": None}
    assert json.loads((tmp_path / "new.json").read_text()) == json.loads(path.read_text()) | added
    text = cli("export", path, "--format", "openmpi", "--algorithm", "tree=rabenseifner").out
    assert [by_the_file(text, 8, size)[1][0] for size in (100, 10000)] == [6, 0]


@pytest.mark.parametrize(
    ("name", "flags", "said"),
    [
        ("binomal", ("--collective", "bcast"), "Did you mean 'binomial'"),
        ("12", ("--collective", "bcast"), "no algorithm '12'"),
        ("binomial", (), "Add --collective"),
        ("bruck:fanout=1", ("--collective", "allgather"), "radix"),
        ("two_proc", ("--collective", "alltoall"), "two_proc would abort"),
    ],
)
def test_a_file_that_open_mpi_would_not_follow_is_not_written(cli, saved_selector, tmp_path, name, flags, said):
    result = cli(
        "export", saved_selector(name, ("default", name)), "--format", "openmpi", *flags, "-o", tmp_path / "out"
    )
    assert result.code == 2
    assert said in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("tail", ["1 1 0 1 0", "1 1 8 1 0 0", "1 1 0 010 0 0", "4 1 0 1 0 0", "1 2 0 1 0 0 0 2 0 0"])
def test_the_check_refuses_what_open_mpi_would_pass_over(tail):
    assert read_file("1 7 1 1 1 0 1 0 0")
    with pytest.raises(InfluenceError, match="would not follow"):
        read_file(f"1 7 1 {tail}")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"version": 3}, "version 3"),
        ({"metric": {"name": "time", "goal": "up"}}, "damaged"),
        ({"measured": {"points": [[2, 16]], "losses": [[0]], "margin": 0}}, "damaged"),
        ({"measured": {"points": [[0, 16]], "losses": [[0, 0, 0, 0]], "margin": 0}}, "damaged"),
        ({"tree": "other"}, "damaged"),
        ({"tree": {"if": ["bytes", "==", 1]}}, "damaged"),
        ({"count": []}, "damaged"),
        ({"validation": 0}, "damaged"),
    ],
)
def test_a_damaged_or_newer_selector_is_refused(cli, saved_selector, change, said):
    path = saved_selector(PLAIN, ALGORITHMS)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert said in cli("export", path).err


@pytest.mark.parametrize(("language", "escaped"), [("c", r'"chain\355\240\200"'), ("python", r"'chain\ud800'")])
def test_half_of_a_character_is_exported_as_an_escape(cli, saved_selector, language, escaped):
    path = saved_selector(PLAIN, ALGORITHMS)
    path.write_text(path.read_text().replace('"chain"', r'"chain\ud800"'))
    assert escaped in cli("export", path, "--format", language).out
