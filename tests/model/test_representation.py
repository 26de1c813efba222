"""The error and the intervals hold for the space, however the runs lie in it."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from influence import InfluenceRegressor, Space, load_model
from influence.model import Measured, Training, error_pct
from influence.model.uncertainty.intervals import Intervals
from influence.model.uncertainty.representation import Representation
from influence.search import draw
from samplers import Recipe

SPACE = Space.from_dict({"options": {name: range(8) for name in "abcd"}})
ROWS = SPACE.listing(5000)


def time(rows):
    a, b, c, d = rows.T
    return np.exp(0.2 * a + 0.5 * np.sin(0.25 * b * c) + 0.3 * np.cos(0.3 * a * d))


def represent(rows, failed=None, space=SPACE):
    failed = np.zeros(len(rows), bool) if failed is None else failed
    measured = Measured.of(rows, time(rows)[:, None], np.where(failed, "failed", "ok"))
    training = Training(space, rows[~failed], time(rows[~failed]), np.ones((~failed).sum()))
    return training, Representation.of(training, measured, 0)


def factor(*arguments, **keywords):
    return represent(*arguments, **keywords)[1].factor


def searched(seed):
    """As a search leaves them: most runs in one corner, and a few elsewhere."""
    rng, corner = np.random.default_rng(seed), (ROWS <= 2).all(axis=1)
    return np.vstack([rng.permutation(ROWS[corner])[:40], rng.permutation(ROWS[~corner])[:20]])


def predict(known, rows):
    """A learner that is quick, and has nothing in common with the correction."""
    return np.exp(ExtraTreesRegressor(10, random_state=0).fit(known, np.log(time(known))).predict(rows))


def test_the_error_and_the_intervals_after_a_search_are_those_of_the_space():
    figures = []
    for seed in range(4):
        training, found = represent(rows := searched(seed))
        predicted, held_out = predict(rows, ROWS), np.empty(len(rows))
        for fold in range(5):
            held_out[fold::5] = predict(np.delete(rows, np.s_[fold::5], axis=0), rows[fold::5])
        low, high = Intervals.calibrate(training, held_out, found.imbalance).around(predicted, ROWS, 0.9, 0 * predicted)
        ratio, width = error_pct(predicted, time(ROWS)) / error_pct(held_out, training.y), np.log(high / low)
        wider = width[(ROWS >= 5).all(axis=1)].mean() / width[(ROWS <= 2).all(axis=1)].mean()
        figures.append((ratio, ratio / found.factor, np.mean((low <= time(ROWS)) & (time(ROWS) <= high)), wider))
    plain, scaled, coverage, wider = np.mean(figures, axis=0)
    assert plain > 1.5
    assert 0.7 < scaled < 1.3
    assert coverage >= 0.82
    assert wider > 1.2


def test_a_model_states_and_saves_the_error_of_the_space(tmp_path):
    rows = searched(0)[::2]
    model = InfluenceRegressor(space=SPACE).fit(SPACE.frame(rows), 5 + rows.sum(axis=1) + np.sin(np.arange(30)) / 20)
    model.save(tmp_path / "model.json")
    for one in (model, load_model(tmp_path / "model.json")):
        assert one.space_factor_ != 1
        assert one.cv_error_pct_ == pytest.approx(one.space_factor_ * error_pct(one.held_out_, one.training_.y), 1e-3)
        assert "error over the space" in str(one)


def test_random_samples_are_left_alone_also_with_failures_or_a_held_option():
    factors = []
    for seed in range(8):
        rows = SPACE.random(50, rng := np.random.default_rng(seed))
        factors += [factor(rows), factor(rows, rows[:, 0] > 4), factor(rng.permutation(ROWS[ROWS[:, 3] == 2])[:50])]
    assert factors.count(1.0) >= 23


def test_designed_runs_look_harder_than_the_space_is():
    assert 0.7 < factor(draw(SPACE, Recipe("active", 40))) < 1


def test_nothing_is_claimed_of_a_space_that_is_only_the_table():
    rows = ROWS[:60]
    assert factor(rows, space=Space.from_table(SPACE.frame(rows))) is None
