"""Text that is no table, text in other code pages, and tables past the limits."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError
from influence.core.files import decode
from influence.formats.measurement_readers import read_dataset
from influence.formats.space_readers import read_space


@pytest.mark.parametrize("rows", [2, 5000])
@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("cp1251", "потоки,время"),
        ("cp1251", "n,Время работы"),
        ("koi8-r", "потоки,время"),
        ("cp1252", "Größe,Zeit"),
        ("cp1252", "n,time (µs)"),
        ("cp1252", "n,área (m²)"),
        ("cp1252", "tamaño,duração"),
        ("cp1250", "wątki,czas obliczeń"),
        ("cp1253", "νήματα,χρόνος"),
        ("shift_jis", "スレッド,実行時間"),
        ("gbk", "线程,时间"),
        ("euc-kr", "스레드,시간"),
        ("utf-16", "потоки,время"),
        ("utf-16-le", "n,Größe"),
        ("utf-16-be", "n,time"),
        ("utf-32", "n,時間"),
    ],
)
def test_names_survive_their_code_page(write, encoding, header, rows):
    text = header + "\r\n" + "".join(f"{n % 7},{n}.5\r\n" for n in range(rows))
    dataset = read_dataset(write(text.encode(encoding)))
    assert [*dataset.space.names, dataset.metrics[0].name] == header.split(",")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff")))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


NO_TABLES = {
    "ranges": "decay [0.5,0.99]\nphase {0,1}\nrestart {luby,geom}\n",
    "a script that quotes irace": "library(irace)\np <- readParameters(text='\nants \"\" i (5, 100)\n')\nprint(p)\n",
    "settings": "solver = cg\nthreads = 4\ntile = 32\n",
    "settings without gaps": "solver=cg\nthreads=4\ntile=32\n",
    "sections": "[solver]\nkind=cg\nthreads=4\n",
    "yaml": "solver: cg\nthreads: 4\ntile: 32\n",
    "log": "threads=1, time=3.5\nthreads=2, time=1.9\nthreads=4, time=1.1\n",
    "script": "#!/bin/sh\nmodule load gcc\nmake all\n./solver input.dat\n",
    "code": "import os\nimport sys\n\nprint(os.getcwd(), sys.argv)\n",
    "prose": "These runs were made in May, on the old cluster.\nAsk the desk, they know more.\n",
}


@pytest.mark.parametrize("name", NO_TABLES)
def test_other_text_is_not_read_as_a_table(write, name):
    with pytest.raises(InfluenceError, match=r"not a table.*not known.*Google Benchmark.*PCS"):
        read_space(write(NO_TABLES[name]))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("solver\ncg\ngmres\n", ("solver",)),
        ("flags\n-O2 -g\n-O3 -march=native\n", ("flags",)),
        ("solver,pc\ncg,ilu\n", ("solver", "pc")),
        ("solver pc\ncg ilu\ncg amg\ngmres ilu\n", ("solver", "pc")),
        ("# threads time\n1 3.5\n2 1.9\n4 1.1\n", ("threads",)),
        ("-march=native,Param: n,time\n0,2,3.5\n1,4,2.5\n", ("-march=native", "Param: n")),
    ],
)
def test_plain_tables_are_still_tables(write, text, names):
    assert read_space(write(text))[0].names == names


def test_the_name_of_a_file_settles_a_doubt_but_no_more(write):
    assert read_space(write("text\nx = 1;\na b c d e\n", "plan.csv"))[0].count() == 2
    with pytest.raises(InfluenceError, match="not a table"):
        read_space(write(NO_TABLES["ranges"], "space.csv"))


def test_a_plain_table_and_a_study_file_need_no_heavy_library(write, fixtures):
    study = write(f"[run]\ntable = '{fixtures / 'runs.csv'}'\n", "replay.toml")
    program = "import sys; from influence.formats import read_study; read_study(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, study], capture_output=True, text=True, check=True)
    assert {"pandas", "scipy", "openpyxl", "optuna", "yaml", "defusedxml"}.isdisjoint(done.stdout.split())
