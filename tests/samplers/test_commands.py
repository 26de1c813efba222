import itertools

import pandas as pd
import pytest

from influence.search.sampling import SAMPLERS

LETTERS = "abcdefgh"


def planted(frame):
    return frame.assign(time=800 - 300 * frame.a - 400 * frame.b + 250 * frame.a * frame.b)


@pytest.fixture
def study(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text("[options]\n" + "".join(f"{name} = [false, true]\n" for name in LETTERS))
    return path


@pytest.fixture
def table(tmp_path):
    frame = planted(pd.DataFrame(itertools.product((0, 1), repeat=len(LETTERS)), columns=list(LETTERS)))
    frame.assign(time=frame.time + 7 * frame.c + 3 * frame.d).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_pair_wise_and_fit_return_exactly_the_planted_terms(cli, study, tmp_path):
    assert cli("sample", study, "--strategy", "pair-wise", "-o", tmp_path / "plan.csv", "--json").json["rows"] == 37
    planted(pd.read_csv(tmp_path / "plan.csv")).to_csv(tmp_path / "runs.csv", index=False)
    terms = cli("fit", tmp_path / "runs.csv", "--space", study, "--json").json["terms"]
    found = {"".join(sorted(term["options"])): term["coefficient"] for term in terms}
    assert found == pytest.approx({"": 800, "a": -300, "b": -400, "ab": 250})


@pytest.mark.parametrize("strategy", ["pair-wise", "higher-order", "hot-spot", "function-learning"])
def test_measured_gives_the_next_round_until_none_is_left(cli, study, tmp_path, strategy):
    plan, runs = tmp_path / "plan.csv", tmp_path / "runs.csv"
    cli("sample", study, "--strategy", "feature-wise", "-o", plan)
    done = pd.read_csv(plan)
    for _ in range(8):
        planted(done).to_csv(runs, index=False)
        answer = cli("sample", study, "--strategy", strategy, "--measured", runs, "-o", plan, "--json")
        if not answer.json["rows"]:
            break
        done = pd.concat([done, pd.read_csv(plan)])
    assert "nothing left to measure" in answer.err
    assert not done.duplicated().any()
    assert len(done) < 37
    assert (done.a & done.b).any()


def test_a_failed_run_is_not_planned_again(cli, study, tmp_path):
    cli("sample", study, "--strategy", "feature-wise", "-o", tmp_path / "plan.csv")
    runs = planted(pd.read_csv(tmp_path / "plan.csv"))
    runs.assign(time=runs.time.where(runs.c == 0, "failed")).to_csv(tmp_path / "runs.csv", index=False)
    answer = cli("sample", study, "--strategy", "feature-wise", "--measured", tmp_path / "runs.csv", "--json")
    assert answer.json["configurations"] == []


def test_without_a_file_the_plan_is_printed_under_fix_and_where(cli, study):
    answer = cli("sample", study, "--strategy", "all", "--fix", "a=true", "--where", "b + c + d + e + f + g == 0")
    assert answer.out == "a,b,c,d,e,f,g,h\n1,0,0,0,0,0,0,0\n1,0,0,0,0,0,0,1\n"


def test_a_plan_with_results_typed_into_it_is_not_overwritten(cli, study, table):
    before = table.read_text()
    answer = cli("sample", study, "--strategy", "random", "-o", table)
    assert answer.code == 2
    assert "may hold measurements" in answer.err
    assert table.read_text() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pairwise"], "Did you mean 'pair-wise'?"),
        (["auto"], "influence tune --strategy auto"),
        (["random", "-t", "3"], "random has no setting 't'"),
        (["random+sobol", "-t", "3"], "no setting 't'"),
        (["hot-spot+sobol"], "cannot be crossed"),
        (["all+all+all"], "Cross two"),
        (["factorial", "--levels", "1000000000"], "at most 1,000"),
        (["grid", "--share", "50"], "at most 1"),
        (["distribution-aware", "--distribution", "poisson"], "Use one of: uniform"),
        (["random", "--where", "a and not a"], "no configuration satisfies"),
        (["random", "-n", "99999999999"], "would plan more than"),
        (["random", "--metric", "time"], "Add --measured"),
    ],
)
def test_bad_input_gets_one_error(cli, study, arguments, message):
    answer = cli("sample", study, "--strategy", *arguments)
    assert (answer.code, answer.out) == (2, "")
    assert message in answer.err


def test_the_help_and_the_reference_name_every_sampler(cli, request):
    text = "".join(cli("sample", "--help").out.split())
    reference = (request.config.rootpath / "docs" / "guides" / "sampling.md").read_text()
    assert [name for name in SAMPLERS if name not in text or f"`{name}`" not in reference] == []


def test_evaluate_scores_against_the_rows_not_measured(cli, table):
    score = cli("evaluate", table, "--strategy", "feature-wise", "--json").json
    assert (score["measurements"], score["configurations"]) == (9, 256)
    assert score["mean_error_pct"] == pytest.approx(score["all_rows_error_pct"] * 256 / 247)
    assert score["mean_error_pct"] > 5
    assert score["found_delta_pct"] == pytest.approx(100 * (400 / 350 - 1))
    assert score["found_rank"] == 65
    exact = cli("evaluate", table, "--strategy", "pair-wise", "--json").json
    assert (exact["mean_error_pct"], exact["delta_pct"], exact["rank"]) == pytest.approx((0, 0, 1), abs=1e-6)


def test_evaluate_maximises_and_takes_a_search(cli, table):
    score = cli("evaluate", table, "--strategy", "auto", "-n", 25, "--maximize", "--json").json
    assert score["measurements"] == 25
    assert (score["predicted_best"]["a"], score["predicted_best"]["b"]) == (0, 0)
    assert "Give it a budget" in cli("evaluate", table, "--strategy", "auto").err


@pytest.mark.parametrize("strategy", ["random", "function-learning"])
def test_the_order_of_a_table_reaches_no_sampler(cli, table, tmp_path, strategy):
    pd.read_csv(table).sort_values("time").to_csv(tmp_path / "sorted.csv", index=False)
    one, other = (cli("evaluate", path, "--strategy", strategy, "-n", 12) for path in (table, tmp_path / "sorted.csv"))
    assert one.out == other.out
    assert "measured" in one.out


def test_tune_takes_a_sampler(cli, table, tmp_path):
    (tmp_path / "replay.toml").write_text('[run]\ntable = "table.csv"\n')
    answer = cli("tune", tmp_path / "replay.toml", "--strategy", "hot-spot", "--budget", 45, "--json").json
    assert answer["measurements"] <= 45
    assert answer["best"]["measured"] == 350
