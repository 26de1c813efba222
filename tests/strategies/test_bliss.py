from collections import Counter

import pytest

from influence import InfluenceError, Space, Study
from influence.search.bliss.parameters import BlissParameters
from influence.search.bliss.pool import POOL
from influence.search.bliss.portability import PortabilityAid
from influence.search.strategies import make_strategy


@pytest.fixture(scope="module")
def run(solver_space, solver_time, pose, drive):
    problem = pose(solver_space)
    return make_strategy("bliss", problem), drive("bliss", problem, solver_time, 55)


def test_each_of_twelve_members_proposes_once_and_winners_earn_tickets(run):
    strategy, history = run
    assert len({seen.runs[0].source for seen in history[1:13]}) == 12
    expected = Counter(member.name for member in POOL)
    for told in range(14, 21):
        expected[min(history[1:told], key=lambda seen: seen.values("time")).runs[0].source] += 1
    assert Counter(member.name for member in strategy.state(history[:20]).bag) == expected


def test_slow_runs_are_stopped_only_once_the_pool_is_mature(run):
    strategy, history = run
    maturity = strategy.state(history).maturity
    assert 20 <= maturity < 45
    assert strategy.propose(history[: maturity - 1]).bound is None
    best = min(seen.values("time")[0] for seen in history[:maturity])
    assert strategy.propose(history[:maturity]).bound == pytest.approx(2.5 * best)
    assert len({seen.runs[0].source for seen in history[maturity : maturity + 5]}) == 1


def test_look_ahead_skips_runs_and_keeps_its_predictions_to_itself(run, solver_space, solver_time, pose):
    strategy, history = run
    skipped = [solver_space.decode(guess.row[None])[0] for guess in strategy.state(history).skipped]
    assert skipped
    assert not any(seen.configuration in skipped for seen in history)
    assert all(seen.values("time") == (solver_time(seen.configuration),) for seen in history)
    assert make_strategy("bliss", pose(solver_space)).propose(history[:-1]).configuration == history[-1].configuration


def test_a_pool_that_predicts_badly_matures_late(run, solver_space, pose, timed):
    history = [timed(s.configuration, 0.3**at, source=s.runs[0].source) for at, s in enumerate(run[1][:20])]
    assert make_strategy("bliss", pose(solver_space)).state(history).maturity > 45


def test_the_portability_aid_passes_over_what_was_slow_elsewhere(pose, drive, timed):
    space = Space.from_dict({"options": {"x": {"min": 0, "max": 29}, "y": {"min": 0, "max": 29}}})
    grid = [{"x": x, "y": y} for x in range(1, 20, 3) for y in range(1, 30, 3)]
    earlier = ([timed(c, 1.0 if c["x"] > 9 else 3.0) for c in grid],)
    aid = PortabilityAid(pose(space, earlier=earlier), BlissParameters())
    assert [aid.rejects(row) for row in space.encode({"x": x, "y": 5} for x in (2, 14, 28))] == [True, False, False]
    firsts = [drive("bliss", pose(space, earlier=earlier, seed=seed), lambda c: 1.0, 1)[0] for seed in range(20)]
    assert min(seen.configuration["x"] for seen in firsts) >= 9


def test_several_objectives_are_refused(solver_space):
    with pytest.raises(InfluenceError, match="Use auto"):
        Study(solver_space, "bliss", metrics={"time": "min", "energy": "min"})
