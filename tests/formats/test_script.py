"""SPL Conqueror's scripts, on measurements from a planted formula."""

import re
import shutil

import pandas as pd
import pytest

from influence import Space
from influence.splconqueror.script.sampling import SAMPLERS

START = "vm press.xml\nall runs.csv\nnfp time\n"


@pytest.fixture
def run(cli, fixtures, tmp_path):
    space = Space.load(shutil.copy(fixtures / "press.xml", tmp_path))
    frame = space.frame(space.listing(100)).astype(int)
    frame["time"] = 50 + 20 * frame.verify + 3 * frame.tight * frame.level - 2 * frame.jobs
    frame["size"] = 900 - 10 * frame.level
    frame.to_csv(tmp_path / "runs.csv", sep=";", index=False)

    def script(text, *flags):
        (tmp_path / "script.a").write_text(text)
        return cli("script", tmp_path / "script.a", *flags)

    return script


def terms(formula):
    return {name: round(float(weight), 6) for weight, name in (term.split(" * ", 1) for term in formula.split(" + "))}


PLANTED = {"root": 50, "verify": 20, "level": 3, "jobs": -2}


def test_the_log_has_splconqueror_s_layout(run, tmp_path):
    lines = "binary pairwise\nnumeric fullfactorial # all\nLEARN-splconqueror\nanalyze-learning\n"
    assert run(f"log .\\out.log\n{START}{lines}predict-all-configs-splconqueror p.csv").code == 0
    log = (tmp_path / "out.log").read_text().splitlines()
    assert "41 configurations loaded." in log
    assert any(re.fullmatch(r"Elapsed=00:0\d:\d\d\.\d{7}", line) for line in log)
    header, models, reason, *rounds = log[log.index("command: analyze-learning") + 1 : log.index("Analyze finished")]
    assert (models, reason) == ("Models:", "Termination reason: abortError")
    table = pd.DataFrame([line.split(";") for line in rounds], columns=header.split(", "))
    assert table.Round.tolist() == ["1", "2", "3"]
    assert terms(table.Model.iloc[-1]) == PLANTED
    assert float(table.TestError.iloc[0]) > 1 > 1e-9 > float(table.TestError.iloc[-1])
    predicted = pd.read_csv(tmp_path / "p.csv", sep=";")
    assert list(predicted.columns[[0, -2, -1]]) == ["root", "time", "Prediction"]
    assert predicted.Prediction.to_numpy() == pytest.approx(predicted.time)
    assert (tmp_path / "out.log_error").read_text() == ""


def test_what_is_unknown_or_without_effect_is_reported(run, tmp_path):
    lines = "analyse-learning\nsolver z3\nmlsettings bagging:true abortErorr:1\nbinary pairwis\nnumeric kexchange k:5\n"
    call = run(f"log out.log\n{START}{lines}")
    assert call.code == 0
    for part in (
        "line 5: unknown command 'analyse-learning'; the line is skipped. Did you mean 'analyze-learning'?",
        "line 6: no effect here: solver",
        "line 7: unknown setting 'abortErorr'. Did you mean 'abortError'?",
        "line 7: no effect here: bagging",
        "line 8: unknown binary sampler 'pairwis'",
        "line 9: no effect here: k ",
    ):
        assert part in call.err
        assert part in (tmp_path / "out.log_error").read_text()


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("numberOfRounds:1", {"root", "verify"}),
        ("abortError:50", {"root", "verify"}),
        ("blacklisted:jobs,level minImprovementPerRound:0", None),
        ("lossFunction:LEASTSQUARES abortError:0", set(PLANTED)),
    ],
)
def test_settings_are_followed(run, setting, expected):
    model = run(f"mlsettings {setting}\n{START}select-all-measurements true\nstart", "--json").json["models"][0]
    assert set(terms(model["formula"])) == expected if expected else not re.search("jobs|level", model["formula"])


@pytest.mark.parametrize("line", [f"{kind} {name}" for kind, names in SAMPLERS.items() for name in names])
def test_every_sampler_prints_valid_distinct_configurations(run, tmp_path, line):
    assert run(f"{START}{line}\noptionorder level\nprintconfigs out.csv").code == 0
    space, rows = Space.load(tmp_path / "press.xml"), pd.read_csv(tmp_path / "out.csv", sep=";")
    assert list(rows.columns[[0, 1, -1]]) == ["level", "root", "time"]
    assert len(rows) > 1
    assert space.valid(space.encode(rows)).all()
    assert not rows.duplicated().any()


def test_sampling_lines_are_crossed_and_accumulate_until_cleaned(run, tmp_path):
    lines = ["binary allbinary", "numeric fullfactorial", "printconfigs all.txt press in.dat", "clean-sampling"]
    lines += ["hybrid distribution-aware numConfigs:5 seed:1", "printconfigs five.txt"]
    lines += ["hybrid distribution-preserving numConfigs:20", "printconfigs more.txt"]
    assert run("\n".join(["vm press.xml", *lines])).code == 0
    every, five, more = (set((tmp_path / f"{name}.txt").read_text().splitlines()) for name in ("all", "five", "more"))
    assert (len(every), len(five)) == (41, 5)
    assert five < more
    assert 'press "root%;%codec%;%fast%;%jobs;1%;%level;0%;%" --fast -j1 --level 0  in.dat' in every


def test_unmeasured_picks_and_an_evaluation_set(run, tmp_path):
    frame = pd.read_csv(tmp_path / "runs.csv", sep=";")
    frame[(frame.jobs != 2) & (frame.sign == 0)].to_csv(tmp_path / "runs.csv", sep=";", index=False)
    frame.assign(time=2 * frame.time).to_csv(tmp_path / "test.csv", sep=";", index=False)
    call = run(f"{START}evaluationset test.csv\nallbinary\nexpdesign fullfactorial\nstart", "--json")
    assert "19 of the 41 sampled configurations were not measured: 8 are replaced" in call.err
    assert (call.json["models"][0]["rows"], call.json["models"][0]["error"]) == (22, pytest.approx(50))


def test_given_formulas_are_fitted_or_evaluated(run, tmp_path):
    (tmp_path / "terms.txt").write_text("root\nverify\nlevel\njobs\n")
    (tmp_path / "models.txt").write_text("1 * root\n50 * root + 20 * verify + 3 * level + -2 * jobs\n")
    call = run(f"{START}truemodel terms.txt\nevaluate-model models.txt out.csv\nmeasurementstocsv all.csv")
    assert terms(re.search(r"^0;([^;]*);", call.out, re.MULTILINE)[1]) == PLANTED
    first, second = (pd.read_csv(tmp_path / f"out_{n}.csv", sep=";") for n in (0, 1))
    assert (set(first.Prediction), second.Prediction.tolist()) == ({1}, second.time.tolist())
    assert list(pd.read_csv(tmp_path / "all.csv", sep=";").columns[-2:]) == ["size", "time"]


def test_settings_are_tuned_by_cross_validation(run):
    call = run(f"{START}select-all-measurements true\nlearn-splconqueror-opt numberOfRounds=[1,5]")
    assert "Optimal parameters numberOfRounds:5;" in call.out


def test_a_called_script_works_in_its_own_folder(run, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "inner.a").write_text("binary featurewise\nprintconfigs inner.txt")
    assert run("vm press.xml\nscript sub/inner.a\nprintconfigs outer.txt").code == 0
    assert (tmp_path / "sub" / "inner.txt").read_text() != (tmp_path / "outer.txt").read_text() == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("all runs.csv", "line 1: no feature model is loaded"),
        (f"{START}learn-splconqueror", "line 4: there is no measured configuration to learn from"),
        (f"{START}measurementstocsv ./runs.csv", "would overwrite an input"),
        (f"log runs.csv\n{START}", "would overwrite an input"),
        ("vm press.xml\nbinary random numConfigs:many", "line 2: 'many' is not a usable number"),
        ("mlsettings abortError:low", "abortError cannot be 'low'"),
        ("script script.a", "no script calls itself"),
        pytest.param("1;0;2.5\n" * 1000, "no commands, such as '1;0;2.5' on line 1", id="a table"),
        ("# a remark", "there is no command"),
    ],
)
def test_a_faulty_script_stops_and_loses_nothing(run, tmp_path, text, message):
    before = (tmp_path / "runs.csv").read_bytes()
    call = run(text)
    assert (call.code, (tmp_path / "runs.csv").read_bytes()) == (2, before)
    assert message in call.err
