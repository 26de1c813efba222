"""Tables as people save them give the clean file's result, or a message."""

import csv
import datetime
import gzip
import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from influence import InfluenceError, InfluenceWarning, Space, read_measurements
from influence.formats.measurement_readers import read_configurations, read_dataset
from influence.formats.tables.writer import table_text, write_table
from influence.space.options.choice import ChoiceOption
from influence.space.options.discrete import DiscreteOption

HEADER = ["solver", "simd", "threads", "omega", "time"]
ROWS = [["cg", 0, 1, 0.5, 1412.25], ["cg", 1, 4, 1.5, 980.5], ["größe", 0, 4, 0.5, 420.75], ["größe", 1, 1, 1.5, 3.125]]


def text(rows=ROWS, header=HEADER, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


def numbered(start):
    return [[number, *row] for number, row in enumerate(ROWS, start)]


def with_words(off, on):
    return text([[row[0], (off, on)[row[1]], *row[2:]] for row in ROWS])


SAVED = {
    "byte-order mark": text().encode("utf-8-sig"),
    "UTF-16 with tabs": text(separator="\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows code page": text().replace("\n", "\r\n").encode("cp1252"),
    "decomposed accents": text().replace("ö", "o\u0308"),
    "decimal commas": text(separator=";").replace(".", ","),
    "German thousands": text(separator=";").replace(".", ",").replace("1412", "1.412"),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text()),
    "English thousands": text().replace("1412.25", '"1,412.25"'),
    "trailing separator": text(separator=";").replace("\n", ";\n"),
    "title": "Runs of 3 May, node 12\n\n" + text(),
    "padded title": "Runs,,,,\n,,,,\n" + text(),
    "comments": "# node 12\n" + text() + "# done\n",
    "separator line": "sep=;\n" + text(separator=";"),
    "empty rows": text().replace("\n", "\n,,,,\n\n"),
    "padded cells": text(separator=" ,  "),
    "aligned by spaces": text(separator="   "),
    "Markdown": "".join(f"| {' | '.join(map(str, row))} |\n" for row in [HEADER, ["---"] * 5, *ROWS]),
    "TRUE": with_words("FALSE", "TRUE"),
    "yes": with_words("no", "Yes"),
    "on": with_words("off", "on"),
    "R's write.csv": text([[f'"{row[0]}"', *row[1:]] for row in numbered(1)], ['""', *HEADER]),
    "R's write.table": text(numbered(1), separator=" "),
    "pandas' index": text(numbered(0), ["", *HEADER]),
    "pandas' index, saved again": text(numbered(0), ["Unnamed: 0", *HEADER]),
    "numbered runs": text(numbered(1), ["Run", *HEADER]),
    "remarks": text([[*row, "rerun" * (row[1] == 1)] for row in ROWS], [*HEADER, "notes"]),
    "two files joined": text(ROWS[:2]) + text(ROWS[2:]),
    "totals": text() + "Total,2,10,4,2816.625\n",
    "units in cells": text([[*row[:-1], f"{row[-1]} ms"] for row in ROWS]),
    "gzip": gzip.compress(text().encode()),
}


def content(dataset):
    return [*dataset.space.names, dataset.metrics[0].name], dataset.frame.iloc[:, :5].to_numpy().tolist()


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, way):
    dataset = read_dataset(write(SAVED[way]))
    assert content(dataset) == (HEADER, ROWS)
    assert [option.kind for option in dataset.space.options] == ["choice", "boolean", "numeric", "numeric"]


@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["cg", "a b", "x;y", 'q"r', "p,q"]), st.integers(2, 64), st.integers(1, 10**7)),
        min_size=2,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_any_dialect_gives_the_written_values(write, rows, separator, decimal, encoding, ending):
    out = io.StringIO()
    lines = [[name, count, f"{cents / 100:.2f}".replace(".", decimal)] for name, count, cents in rows]
    csv.writer(out, delimiter=separator, lineterminator=ending).writerows([["kind", "jobs", "time"], *lines])
    dataset = read_dataset(write(out.getvalue().encode(encoding)), options=["kind", "jobs"])
    assert dataset.frame.iloc[:, :3].to_numpy().tolist() == [[name, count, cents / 100] for name, count, cents in rows]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ('a,time\n1,"1,234"\n2,"2,500"\n', "line 2: 1,234 in column 'time' could mean 1234 or 1.234"),
        ("a,time\n1,2.5\n2,3,5\n", "line 3: the row has 3 cells"),
        ("a,time\n1,2.5\n2,3.5.1\n3,4.5\n", "line 3: '3.5.1' in column 'time' is not a plain number"),
        ("a,time\n1,2 MB\n2,3 s\n", "mixes units"),
        ("a,a,time\n1,2,3\n", "two columns are named 'a'"),
        ("1,0,2.5\n0,1,3.5\n", "line 1: the table starts with numbers"),
        ('a,time\n"x,2.5\ny,3.5\n', "never"),
        ("a,time\n", "no rows"),
        ("", "empty"),
        ("a,b\nx,y\n", "no column holds measured numbers"),
        (b"\x89PNG\r\n\x1a\n\x00\x01\x02", "format of this file is not known"),
        (gzip.compress(b"a,time\n1,2\n")[:-6], "gzip data is damaged"),
        (",".join(f"c{n}" for n in range(100_001)) + "\n" + "1," * 100_000 + "1\n", "past the limit"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_is_named(write, saved, message):
    with pytest.raises(InfluenceError, match=message):
        read_dataset(write(saved))


def test_odd_names_and_digits_are_text(write):
    dataset = read_dataset(write("<script>,rep,time\nx,1,2.5\ny,1,3.5\nx,²,4.5\n", "odd.csv"))
    assert (dataset.space.names, dataset.space["rep"].kind) == (("<script>", "rep"), "choice")


def test_a_guessed_decimal_comma_is_told(write):
    dataset = read_dataset(write("a;time\n1;1,234\n2;2,500\n"))
    assert dataset.values[:, 0].tolist() == [1.234, 2.5]
    assert "could mean 1234 or 1.234" in str(dataset.notices[0])


def test_a_point_before_three_digits_is_never_guessed_in_silence_beside_decimal_commas(write):
    german = read_dataset(write("n\ttime\n500\t1,5\n1.000\t2,5\n"))
    assert german.matrix[:, 0].tolist() == [500, 1000] and "it is read as 1000" in str(german.notices[0])
    shapes = read_dataset(write("block\tomega\ttime\n8,16\t0.5\t1.250\n16,8\t0.5\t2.500\n"))
    assert shapes.values[:, 0].tolist() == [1.25, 2.5] and "it is read as 1.250" in str(shapes.notices[0])
    with pytest.raises(InfluenceError, match=r"line 3: 1\.000 in column 'n' could mean 1\.000 or 1000"):
        read_dataset(write("n\tomega\ttime\n500\t0.75\t1,5\n1.000\t0.5\t2,5\n"))


def test_words_in_the_metric_are_failed_runs_and_equal_rows_are_repeats(write):
    dataset = read_dataset(write("n,time\n2,5\n2,7\n3,NA\n4,segfault\n5,timeout\n6,\n7,1\n7,#DIV/0!\n8,3\n9,4\n"))
    assert list(dataset.status[:8]) == ["ok", "ok", "failed", "failed", "timeout", "failed", "ok", "failed"]
    matrix, repeats = dataset.observed()
    assert (matrix[:, 0].tolist(), [r.tolist() for r in repeats]) == ([2, 7, 8, 9], [[5, 7], [1], [3], [4]])
    assert "5 of 10 runs count as failed" in str(dataset.notices[-1])
    assert dataset.space.count() == 8


def test_a_status_column_overrules_the_number(write):
    dataset = read_dataset(write("n,time,status\n2,5,ok\n3,60,timeout\n4,0.1,crashed\n5,9,stopped\n"))
    assert dataset.space.names == ("n",)
    runs = [(run.status, run.metrics) for run in dataset.measurements]
    assert runs == [("ok", {"time": 5}), ("timeout", {}), ("failed", {}), ("stopped", {"time": 9})]


def test_durations_become_seconds(write):
    dataset = read_dataset(write("n,time\n2,1:02:03\n3,2m3.5s\n4,250 ms\n5,0:01.50\n"))
    assert (dataset.values[:, 0].tolist(), dataset.metrics[0].unit) == ([3723, 123.5, 0.25, 1.5], "s")


@given(st.lists(st.text("=+-@' ,;\"\na1.é", min_size=1, max_size=5), min_size=1, max_size=5, unique_by=str.strip))
def test_written_levels_come_back_and_never_start_a_formula(write, levels):
    levels = [f"{level.strip()}x" for level in levels]
    space = Space([ChoiceOption("kind", levels), DiscreteOption("n", [-2, 3])])
    frame = pd.DataFrame({"kind": levels, "n": -2})
    written = table_text(frame)
    assert not any(row[0].lstrip().startswith(("=", "+", "-", "@")) for row in csv.reader(io.StringIO(written)))
    assert np.array_equal(read_configurations(write(written), space).matrix, space.encode(frame))


def test_levels_that_look_like_decimal_numbers_stay_levels(write):
    space = Space([ChoiceOption("block", ["8,16", "16,8"]), DiscreteOption("n", [2, 3])])
    assert read_configurations(write('block,n\n"16,8",2\n"8,16",3\n'), space).matrix.tolist() == [[1, 2], [0, 3]]


@pytest.mark.parametrize("levels", [["plain", "x; y"], ["-O2 -g", "-O3 -g", "-O1 -g"], ["a|b", "c|d", "e|f"]])
def test_a_plan_with_one_column_is_not_split(write, levels):
    space, plan = Space([ChoiceOption("flags", levels)]), table_text(pd.DataFrame({"flags": levels}))
    assert read_configurations(write(plan), space).frame["flags"].tolist() == levels


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def test_a_workbook_is_read_from_its_first_sheet_with_a_table(write):
    rows = [["Measured in May"], [], [None, *HEADER], *([None, row[0], bool(row[1]), *row[2:]] for row in ROWS)]
    dataset = read_dataset(write(workbook(about=[["Ask Kim"], ["about these"]], runs=rows)))
    assert content(dataset) == (HEADER, ROWS)
    assert "sheet 'runs' is read, not 'about'" in str(dataset.notices[0])


@settings(max_examples=15)
@given(st.lists(st.integers(1, 10**8), min_size=1, max_size=3))
def test_a_workbook_keeps_its_numbers(write, counts):
    rows = [[count, count / 1000] for count in counts]
    assert read_dataset(write(workbook(s=[["n", "time"], *rows]))).frame.iloc[:, :2].to_numpy().tolist() == rows


def test_a_workbook_s_durations_are_seconds(write):
    rows = [["n", "time"], [2, datetime.timedelta(hours=30)], [3, datetime.time(0, 1, 30)]]
    assert read_dataset(write(workbook(s=rows))).values[:, 0].tolist() == [108_000, 90]


def test_a_workbook_with_entities_or_damage_is_refused(write):
    whole, out = workbook(s=[HEADER, *ROWS]), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(whole)) as source, zipfile.ZipFile(out, "w") as target:
        for name in source.namelist():
            target.writestr(name, b'<!DOCTYPE a [<!ENTITY b "c">]>' * ("sheet1" in name) + source.read(name))
    with pytest.raises(InfluenceError, match="entities are never expanded"):
        read_dataset(write(out.getvalue()))
    with pytest.raises(InfluenceError, match="not a readable"):
        read_dataset(write(whole[:-100]))


def test_read_measurements_gives_options_and_the_metric_alone(write):
    path = write("n,energy,time\n2,10.5,5\n3,12.5,NA\n4,14.5,3\n")
    with pytest.warns(InfluenceWarning) as caught:
        frame = read_measurements(path)
    pd.testing.assert_frame_equal(frame, pd.DataFrame({"n": [2, 3, 4], "time": [5, np.nan, 3]}))
    assert any("further metrics, not as options: energy" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("slip", ["CG", "cg.", "**cg**", "\uff43\uff47", "two level"])
def test_a_level_in_two_spellings_is_pointed_out(write, slip):
    rows = "kind,time\ncg,1.5\ntwo-level,2.5\n-O2,3\nO2,4\nc,5\nc++,6\n"
    assert [notice.kind for notice in read_dataset(write(rows)).notices] == ["metric"]
    assert f"line 8: {slip!r} and" in str(read_dataset(write(f"{rows}{slip},7\n")).notices[-1])


def test_dates_and_exit_codes_are_no_options(write):
    rows = [
        "2024-05-01 10:00:00,2,0 days 00:01:01.5,0",
        "2024-05-01 10:02:00,4,1 days 00:00:00,0",
        "2024-05-02,8,1 s,139",
    ]
    dataset = read_dataset(write("\n".join(["began,n,took,Exit code", *rows])))
    assert (dataset.space.names, list(dataset.status)) == (("n",), ["ok", "ok", "failed"])
    assert dataset.values[:2, 0].tolist() == [61.5, 86400]


def test_a_table_s_name_is_true_to_its_content(tmp_path):
    frame = pd.DataFrame({"n": [1], "time": [2.5]})
    write_table(tmp_path / "runs.tsv", frame)
    assert (tmp_path / "runs.tsv").read_text() == "n\ttime\n1\t2.5\n"
    with pytest.raises(InfluenceError, match=r"not as \.xlsx"):
        write_table(tmp_path / "runs.xlsx", frame)


def test_slurm_s_accounting_and_fortran_s_numbers(write):
    rows = "n|Elapsed|State|ExitCode\n2|1-00:00:10|COMPLETED|0:0\n4|00:01:00|TIMEOUT|0:0\n8|00:00:01|FAILED|1:0\n"
    dataset = read_dataset(write(rows))
    assert (dataset.space.names, list(dataset.status)) == (("n",), ["ok", "timeout", "failed"])
    assert dataset.values[0, 0] == 86410
    assert read_dataset(write("n time\n2 0.15D+02\n4 .5d-01\n")).values[:, 0].tolist() == [15, 0.05]


def test_an_option_never_stands_in_for_a_metric_in_an_unknown_notation(write):
    with pytest.raises(InfluenceError, match=r"line 2: '1.5 ± 0.1' in column 'time' is not a plain number"):
        read_dataset(write("n,k,time\n2,x,1.5 ± 0.1\n4,y,2.5 ± 0.2\n"))
