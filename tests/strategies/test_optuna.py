import json
import pickle

import pytest

from influence import InfluenceError, InfluenceWarning, Space, read_measurements
from influence.formats.measurement_readers import read_dataset

optuna = pytest.importorskip("optuna")

from influence.optuna import InfluenceSampler, read_trials  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def objective(trial):
    method = trial.suggest_categorical("method", [None, "cg", "sor"])
    relax = (trial.suggest_float("omega", 1.0, 1.9, step=0.3) - 1.6) ** 2 if method == "sor" else 1
    tile = trial.suggest_categorical("tile", [64, 8, 16, 32])
    return (1 + relax) * (1 + abs(tile - 16) / 30) * (1 + trial.suggest_int("depth", 1, 8) / 4) / 1.25


def test_the_sampler_finds_the_optimum_of_a_conditional_space_without_repeats():
    study = optuna.create_study(sampler=InfluenceSampler(seed=1))
    study.optimize(objective, n_trials=30)
    assert study.best_params == {"method": "sor", "omega": pytest.approx(1.6), "tile": 16, "depth": 1}
    assert len({str(trial.params) for trial in study.trials}) == 30


def test_a_space_brings_its_constraints_and_open_trials_differ(solver_space):
    study = optuna.create_study(sampler=InfluenceSampler(solver_space.restrict({"simd": True}, ["pre + post == 5"])))
    trials = [study.ask() for _ in range(5)]
    sweeps = [trial.suggest_int("pre", 0, 4) + trial.suggest_int("post", 0, 6) for trial in trials]
    assert sweeps == [5] * 5
    for trial in trials:
        trial.suggest_categorical("smoother", ["sor", "gs", "jacobi"])
        trial.suggest_int("tile", 8, 128)
    assert len({str(trial.params) for trial in trials}) == 5
    with pytest.raises(InfluenceError, match="does not fit the space"):
        trials[0].suggest_int("unknown", 0, 9)


def test_failed_pruned_and_surplus_trials_and_a_pickled_sampler():
    def rate(trial):
        x = trial.suggest_int("x", 0, 5)
        if x == 0:
            raise optuna.TrialPruned
        return float("nan") if x == 1 else x

    study = optuna.create_study(direction="maximize", sampler=InfluenceSampler())
    study.optimize(rate, n_trials=3)
    study.sampler = pickle.loads(pickle.dumps(study.sampler))  # noqa: S301
    study.optimize(rate, n_trials=5)
    assert sorted(trial.params["x"] for trial in study.trials[:6]) == list(range(6))


def test_several_objectives():
    def costs(trial):
        x, waste = trial.suggest_int("x", 1, 4), trial.suggest_float("waste", 1, 100, log=True)
        return x * waste, waste / x

    study = optuna.create_study(directions=["minimize"] * 2, sampler=InfluenceSampler())
    study.optimize(costs, n_trials=14)
    assert sorted(trial.params["x"] for trial in study.best_trials if trial.params["waste"] == 1) == [1, 2, 3, 4]


def bowl(trial):
    return (trial.suggest_int("x", 0, 30) - 21) ** 2 + trial.suggest_float("y", 0, 9)


def distinct(study):
    return len({str(trial.params) for trial in study.trials})


def test_hyperband_s_brackets_share_their_trials():
    def stepwise(trial):
        value = (trial.suggest_int("x", 0, 30) - 21) ** 2
        for step in range(9):
            trial.report(value + 9 - step, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    pruner = optuna.pruners.HyperbandPruner(1, 9)
    study = optuna.create_study(study_name="brackets", sampler=InfluenceSampler(), pruner=pruner)
    study.optimize(stepwise, n_trials=15)
    assert (distinct(study), study.best_params) == (15, {"x": 21})


@pytest.mark.parametrize("how", ["sampler", "nested", "queue"])
def test_the_search_goes_on_beside_a_fixed_parameter(how):
    sampler = InfluenceSampler()
    for fixed in {"sampler": [{"y": 3.37}], "nested": [{"y": 3.37}, {"unused": 1}], "queue": []}[how]:
        sampler = optuna.samplers.PartialFixedSampler(fixed, sampler)
    study = optuna.create_study(sampler=sampler)
    for _ in range(12 * (how == "queue")):
        study.enqueue_trial({"y": 3.37})
    study.optimize(bowl, n_trials=12)
    assert (distinct(study), study.best_params) == (12, {"x": 21, "y": 3.37})


def test_a_space_s_constraints_hold_beside_a_fixed_parameter():
    options = {"x": {"min": 0, "max": 30}, "y": {"min": 0, "max": 9}}
    sampler = InfluenceSampler(Space.from_dict({"options": options, "constraints": {"c": "x + 3 * y <= 25"}}))
    study = optuna.create_study(sampler=optuna.samplers.PartialFixedSampler({"y": 7}, sampler))
    study.optimize(bowl, n_trials=5)
    assert sorted(trial.params["x"] for trial in study.trials) == [0, 1, 2, 3, 4]
    study.sampler = optuna.samplers.PartialFixedSampler({"y": 9}, sampler)
    with pytest.raises(InfluenceError, match="no valid configuration has the fixed parameters"):
        bowl(study.ask())


@pytest.mark.parametrize(("low", "high", "log"), [(0, 2**63 - 1, False), (-(2**63), 2**63, False), (1, 2**64, True)])
def test_a_64_bit_range_is_searched_to_its_end(low, high, log):
    study = optuna.create_study(direction="maximize", sampler=InfluenceSampler())
    study.optimize(lambda trial: trial.suggest_int("n", low, high, log=log) / high, n_trials=8)
    assert all(low <= trial.params["n"] <= high for trial in study.trials)
    assert study.best_value > 0.99


def test_64_bit_choices_are_kept_whole():
    seeds = [2**63 - 1, 2**63 - 2, 2**64]
    study = optuna.create_study(sampler=InfluenceSampler())
    study.optimize(lambda trial: trial.suggest_categorical("seed", seeds) % 7, n_trials=3)
    assert {trial.params["seed"] for trial in study.trials} == set(seeds)


def test_nested_conditions_do_not_stall_the_search():
    def nested(trial):
        if trial.suggest_categorical("solver", ["direct", "krylov"]) == "direct":
            return 3 + trial.suggest_int("pivot", 0, 3)
        if trial.suggest_categorical("method", ["cg", "gmres"]) == "cg":
            return 1 + trial.suggest_int("fill", 0, 9)
        return 2 + trial.suggest_int("restart", 0, 9)

    study = optuna.create_study(sampler=InfluenceSampler())
    study.optimize(nested, n_trials=20)
    assert (distinct(study), study.best_value) == (20, 1)


def test_a_range_that_depends_on_another_parameter_is_searched_as_it_is():
    def blocked(trial):
        threads = trial.suggest_int("threads", 1, 16)
        ranks = trial.suggest_int("ranks", 1, 32 // threads)
        return 100 / (threads * ranks) + 0.3 * threads + 0.5 * ranks

    study = optuna.create_study(sampler=InfluenceSampler())
    study.optimize(blocked, n_trials=25)
    assert (distinct(study), study.best_params) == (25, {"threads": 8, "ranks": 4})


def finished(storage=None, name="solver"):
    sampler = optuna.samplers.RandomSampler(0)
    study = optuna.create_study(storage=storage, study_name=name, direction="maximize", sampler=sampler)
    study.optimize(objective, n_trials=8)
    for state in (optuna.trial.TrialState.FAIL, optuna.trial.TrialState.PRUNED, None):
        objective(trial := study.ask())
        if state is not None:
            study.tell(trial, state=state)
    return study


@pytest.mark.parametrize("kind", ["sqlite", "journal", "csv"])
def test_a_saved_study_reads_as_measurements(kind, tmp_path):
    path = tmp_path / "saved"
    journal = optuna.storages.journal.JournalFileBackend
    study = finished(f"sqlite:///{path}" if kind == "sqlite" else optuna.storages.JournalStorage(journal(str(path))))
    if kind == "csv":
        study.trials_dataframe().to_csv(path := tmp_path / "trials.csv")
    before, dataset = path.read_bytes(), read_dataset(path)
    assert sorted(dataset.space.names) == ["depth", "method", "omega", "tile"]
    assert list(dataset.status) == ["ok"] * 8 + ["failed", "stopped"]
    assert list(dataset.frame["value"][:8]) == pytest.approx([trial.value for trial in study.trials[:8]])
    assert list(dataset.frame["depth"]) == [trial.params["depth"] for trial in study.trials[:10]]
    assert dataset.metrics[0].goal == ("min" if kind == "csv" else "max")
    assert "unfinished-trials" in [notice.kind for notice in dataset.notices]
    assert path.read_bytes() == before


def test_a_journal_that_was_saved_again_keeps_its_last_trial(tmp_path):
    path = tmp_path / "journal.log"
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(path)))
    optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(0)).optimize(bowl, n_trials=3)
    lines = [json.dumps(json.loads(line), sort_keys=True) for line in path.read_text().splitlines()]
    for text, trials in (("\n".join(lines), 3), ("\r\n\r\n".join([*lines, ""]), 3), ("\n".join(lines)[:-9], 2)):
        path.write_bytes(text.encode())
        assert len(read_dataset(path).matrix) == trials
    path.write_text("\n".join(lines) + ",\n")
    with pytest.raises(InfluenceError, match=f"line {len(lines)}: not valid JSON"):
        read_dataset(path)


def test_a_study_in_memory_reads_as_a_frame():
    study = finished()
    frame = read_trials(study)
    assert list(frame["value"]) == pytest.approx([trial.value for trial in study.trials[:8]])
    assert list(frame["tile"]) == [trial.params["tile"] for trial in study.trials[:8]]


def test_one_of_several_studies_can_be_picked_and_damage_is_named(tmp_path):
    path = tmp_path / "all.db"
    for name in ("first", "second"):
        finished(f"sqlite:///{path}", name)
    with pytest.warns(InfluenceWarning):
        assert len(read_measurements(path, where="study == 'second'")) == 10
    (cut := tmp_path / "cut.db").write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InfluenceError, match=r"cut\.db: Optuna cannot read"):
        read_dataset(cut)


@pytest.mark.parametrize("kind", ["sqlite", "csv", "memory"])
@pytest.mark.parametrize("attrs", [lambda x: {"constraints:limit": x - 2}, lambda x: {"constraints": (-1e-9, x - 2)}])
def test_a_trial_that_breaks_a_constraint_is_a_failed_run(kind, attrs, tmp_path):
    path = tmp_path / "saved"
    study = optuna.create_study(storage=f"sqlite:///{path}" if kind == "sqlite" else None)
    ranges = {"x": optuna.distributions.IntDistribution(1, 4)}
    for x in range(1, 5):
        trial = optuna.trial.create_trial(params={"x": x}, distributions=ranges, value=10 - x, system_attrs=attrs(x))
        study.add_trial(trial)
    if kind == "memory":
        assert read_trials(study).to_dict("list") == {"x": [1, 2], "value": [9, 8]}
        return
    if kind == "csv":
        study.trials_dataframe().to_csv(path)
    dataset = read_dataset(path)
    assert list(dataset.status) == ["ok", "ok", "failed", "failed"]
    assert dataset.frame["value"].min() == 8
    assert "'infeasible'" in str(dataset.notices[-1])


def test_studies_of_both_directions_are_read_one_at_a_time(tmp_path):
    path = tmp_path / "all.db"
    finished(f"sqlite:///{path}", "rate")
    optuna.create_study(storage=f"sqlite:///{path}", study_name="cost").optimize(bowl, n_trials=3)
    with pytest.raises(InfluenceError, match="""--where "study == 'cost'" --metric 'cost/value'"""):
        read_dataset(path)
    for name, goal, runs in (("cost", "min", 3), ("rate", "max", 10)):
        dataset = read_dataset(path, where=f"study == '{name}'", metric=f"{name}/value")
        assert (dataset.metrics[0].goal, len(dataset.matrix)) == (goal, runs)


def test_a_space_with_a_64_bit_parameter_can_be_saved(tmp_path):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: trial.suggest_int("n", 0, 2**63 - 1) % 7, n_trials=4)
    study.trials_dataframe().to_csv(path := tmp_path / "trials.csv")
    saved = Space.from_dict(read_dataset(path).space.to_dict())
    assert saved["n"].values == tuple(sorted(trial.params["n"] for trial in study.trials))


def test_an_export_that_was_edited_reads_the_same_or_names_the_line(tmp_path):
    (path := tmp_path / "trials.csv").write_text(
        "My trials\n\nnumber,value,params_x,state\n0,3,1,Complete\n1,,2,FAIL\n"
    )
    dataset = read_dataset(path)
    assert (dataset.space.names, list(dataset.status)) == (("x",), ["ok", "failed"])
    path.write_text(path.read_text().replace("FAIL", "lost"))
    with pytest.raises(InfluenceError, match="line 5: unknown state 'LOST'"):
        read_dataset(path)
    path.write_text("number,value,params_x,system_attrs_constraints:c,state\n0,3,1,(1.5),COMPLETE\n")
    with pytest.raises(InfluenceError, match=r"line 2: .*not a constraint's value"):
        read_dataset(path)
