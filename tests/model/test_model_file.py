import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, InfluenceRegressor, load_model


@pytest.fixture(scope="module")
def saved(fitted, tmp_path_factory):
    paths = {name: tmp_path_factory.mktemp("models") / f"{name}.json" for name in fitted}
    for name, path in paths.items():
        fitted[name].save(path)
    return paths


@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_a_loaded_model_answers_as_the_fitted_one(learner, fitted, saved, solver, tmp_path):
    X, model, loaded = solver[0], fitted[learner], load_model(saved[learner])
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert loaded.predict_interval(X, 0.8)[1].tolist() == model.predict_interval(X, 0.8)[1].tolist()
    pd.testing.assert_frame_equal(loaded.terms_, model.terms_)
    assert str(loaded) == str(model)
    loaded.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(saved[learner].read_text())


def test_sorting_the_keys_changes_nothing(fitted, saved, solver, tmp_path):
    (tmp_path / "sorted.json").write_text(json.dumps(json.loads(saved["blend"].read_text()), sort_keys=True))
    assert (
        load_model(tmp_path / "sorted.json").predict(solver[0]).tolist() == fitted["blend"].predict(solver[0]).tolist()
    )


def test_a_newer_file_is_refused(saved, tmp_path):
    (tmp_path / "new.json").write_text(json.dumps(json.loads(saved["stepwise"].read_text()) | {"version": 3}))
    with pytest.raises(InfluenceError, match=r"new\.json.*version 3"):
        load_model(tmp_path / "new.json")


@pytest.mark.parametrize("value", [0, -0.0, -1e6])
@pytest.mark.parametrize("place", [("trust", 0), ("priors", "noise")])
def test_a_process_with_an_impossible_weight_is_refused(saved, tmp_path, place, value):
    document = json.loads(saved["blend"].read_text())
    document["predictor"]["committee"]["smoothers"][0][place[0]][place[1]] = value
    (tmp_path / "edited.json").write_text(json.dumps(document))
    with pytest.raises(InfluenceError, match=r"edited\.json.*not above 0"):
        load_model(tmp_path / "edited.json")


@given(st.data(), st.sampled_from([None, "x", -1, 1e9, float("nan"), [], {}, [[1]]]))
def test_a_damaged_file_gives_one_clear_error_or_a_working_model(saved, data, junk):
    document = json.loads(saved[data.draw(st.sampled_from(sorted(saved)))].read_text())
    holder, key = {"": document}, ""
    while key == "" or (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.integers(0, 4))):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
    holder[key] = junk
    path = saved["stepwise"].with_name("damaged.json")
    path.write_text(json.dumps(document))
    try:
        model = load_model(path)
    except InfluenceError as error:
        assert "damaged.json" in str(error)
    else:
        assert len(model.interval_codes(model.training_.matrix)[0]) == len(model.training_)
        assert "base" in str(model)


def test_a_file_that_lists_a_configuration_twice_is_saved_as_one_that_opens(tmp_path):
    frame = pd.DataFrame({"n": [1, 2, 3, 4]})
    InfluenceRegressor().fit(frame, 2.0 * frame["n"]).save(path := tmp_path / "model.json")
    stored = json.loads(path.read_text())
    stored["measured"]["rows"][0] = stored["measured"]["rows"][1]
    path.write_text(json.dumps(stored))
    load_model(path).save(path)
    assert load_model(path).predict(frame) == pytest.approx(2.0 * frame["n"])
