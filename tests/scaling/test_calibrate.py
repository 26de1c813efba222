import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, SchemeChooser, load_profile
from influence.calibrate.hierarchy import find_hierarchy

LATENCY = np.array([0.4e-6, 1.1e-6, 6e-6])
PER_BYTE = np.array([1e-10, 2e-10, 1e-9])
SWITCH = 2**14  # from this size on, a handshake triples the latency
PLACE = np.random.default_rng(0).permutation(256)  # ranks are not numbered by where they are


def level_of(first, second):
    return (PLACE[first] // 8 != PLACE[second] // 8).astype(int) + (PLACE[first] // 32 != PLACE[second] // 32)


def true_time(level, size):
    return LATENCY[level] * np.where(size >= SWITCH, 3, 1) + PER_BYTE[level] * size


@pytest.fixture(scope="module")
def times():
    """256 processes: 8 on a socket, 4 sockets on a node, 8 nodes. One pair in 200 was disturbed."""
    rng = np.random.default_rng(1)
    first, second = np.triu_indices(256, 1)
    some = rng.permutation(len(first))[:300]
    parts = [pd.DataFrame({"source": first, "target": second, "bytes": 8})]
    parts += [pd.DataFrame({"source": first[some], "target": second[some], "bytes": 2**n}) for n in range(4, 23)]
    rows = pd.concat(parts, ignore_index=True)
    noise = rng.lognormal(0, 0.08, len(rows)) * np.where(rng.random(len(rows)) < 0.005, 4, 1)
    return rows.assign(seconds=true_time(level_of(rows["source"], rows["target"]), rows["bytes"]) * noise)


def groups(size):
    return {frozenset(np.flatnonzero(PLACE // size == at).tolist()) for at in range(256 // size)}


def test_three_planted_levels_are_found_fitted_and_chosen_for(times, cli, tmp_path):
    times.to_csv(tmp_path / "times.csv", index=False)
    assert cli("calibrate", tmp_path / "times.csv", "-o", tmp_path / "machine.json", "--json").json["processes"] == 256
    profile = load_profile(tmp_path / "machine.json")
    assert [set(map(frozenset, level.groups)) for level in profile.levels] == [groups(8), groups(32), groups(256)]
    assert [level.width for level in profile.levels] == [8, 4, 8]
    for at, level in enumerate(profile.levels):
        sizes = np.array([8, SWITCH // 2, SWITCH, 2**22])
        assert [level.message(size) for size in sizes] == pytest.approx(true_time(at, sizes), rel=0.1)
    assert profile.costs("bcast", 1024)["binomial"] == pytest.approx(3 * true_time(2, 1024), rel=0.05)
    assert [choice.scheme for choice in profile.choose("allreduce", 8)] == ["recursive_doubling"] * 3
    assert profile.choose("allreduce", 8, lambda *_: pytest.fail("the choice was clear"))
    large = profile.choose("allreduce", 2**26, lambda level, name: 1.0 if name == "ring" else 2.0)
    assert [(choice.scheme, set(choice.measured)) for choice in large] == [("ring", {"ring", "rabenseifner"})] * 3


def test_the_levels_are_found_with_pairs_missing(times):
    rows = times[times["bytes"] == 8].sample(frac=0.8, random_state=0)
    latency = np.full((256, 256), np.nan)
    latency[rows["source"], rows["target"]] = latency[rows["target"], rows["source"]] = rows["seconds"]
    assert [group.max() + 1 for group in find_hierarchy(latency).groups] == [32, 8, 1]


def test_a_flat_noisy_machine_has_one_level():
    noise = np.random.default_rng(0).lognormal(0, 0.1, (32, 32))
    assert len(find_hierarchy(noise + noise.T).groups) == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("source,target,bytes,time\n0,1,8,1\n", "one column named seconds"),
        ("source,target,bytes,seconds\n0,1,8,1\n0,2,8,-1\n", "line 3"),
        ("source,target,bytes,seconds\n0,1.5,8,1\n", "whole number"),
        ("source,target,bytes,seconds\n0,1,8,0\n", "no time"),
        ("source,target,bytes,seconds\n0,1,8,11e-320\n0,1,4096,3e-6\n", "line 2: a message took no time"),
        ("source,target,bytes,seconds\n0,0,8,1\n", "0 ranks"),
        ("source,target,bytes,seconds\n0,1,8,1\n2,3,8,1\n", "do not connect"),
    ],
)
def test_bad_times_are_named(cli, tmp_path, text, said):
    (tmp_path / "times.csv").write_text(text)
    result = cli("calibrate", tmp_path / "times.csv")
    assert result.code == 2
    assert said in result.err


def test_microseconds_are_converted_and_times_are_never_overwritten(cli, tmp_path):
    path = tmp_path / "times.csv"
    path.write_text(text := "src,dst,size,microseconds\n0,1,0,2\n0,1,1000,3\n")
    piece = cli("calibrate", path, "--json").json["levels"][0]["pieces"][0]
    assert (piece["seconds"], piece["seconds_per_byte"]) == pytest.approx((2e-6, 1e-9), rel=1e-3)
    assert cli("calibrate", path, "--launcher", "true").code == cli("calibrate", path, "-o", path).code == 2
    assert path.read_text() == text


def test_whole_runs_mend_a_cost_that_is_too_low():
    chooser, asked = SchemeChooser(error=0.3), []

    def choose(talky, quiet):
        costs = {"talky": {"compute": 1, "network": talky}, "quiet": {"compute": quiet, "network": 0}}
        truth = {"talky": 1 + 10 * talky, "quiet": quiet}
        return chooser.choose(costs, lambda name: asked.append(name) or truth[name]).scheme

    assert choose(1, 100) == "talky"
    assert not asked
    assert choose(1, 2.2) == "quiet"
    assert choose(1, 3) == "quiet"
    assert chooser.choose({"talky": {"compute": 1, "network": 1}, "quiet": {"compute": 5}}).scheme == "quiet"
    with pytest.raises(InfluenceError, match="cost of 'a'"):
        chooser.choose({"a": float("nan")})
