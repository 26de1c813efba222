"""How near the rule that `influence export` writes comes to each input's own best, on inputs that no study saw."""

import runpy
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import Trials, parser, table, write_report
from systems import LEFT_OUT, WITH_INPUTS, marked

from influence import InfluenceWarning, Space, Study
from influence.select import export_rule

BUDGET = 80
FOLDS = 3
COLUMNS = {
    "rule": "the rule",
    "said": "what export said",
    "nearest": "nearest input's winner",
    "ranked": "best winner by rank",
    "random": "a random configuration",
    "single": "best single, all rows known",
    "neighbour": "nearest input's best, all rows known",
}


class Table(NamedTuple):
    name: str
    frame: pd.DataFrame  # the options and the inputs, then the time
    inputs: list[str]

    @property
    def numeric(self) -> bool:
        return all(pd.api.types.is_numeric_dtype(self.frame[name]) for name in self.inputs)


def tables(data: Path, developed: bool) -> Iterator[Table]:
    for name, file in WITH_INPUTS.items():
        if not (developed and name in LEFT_OUT):
            yield Table(name, pd.read_csv(data / file), ["input"])
    orfeo = pd.read_csv(data / "collectives/bcast_orfeo.csv")
    orfeo = orfeo[orfeo["processes"].isin([4, 8, 16, 24, 32, 48]) & (np.log2(orfeo["bytes"]) % 4 == 0)]
    yield Table("ORFEO broadcast", orfeo, ["processes", "bytes"])
    pico = pd.read_csv(data / "collectives/pico_medians.csv")
    pico = pico.query("system == 'leonardo' and collective == 'ALLGATHER' and nodes in [256, 512, 1024, 2048]")
    times = pico.query("bytes >= 16384").pivot_table("median_ns", ["nodes", "bytes"], "algorithm", "median")
    yield Table("Leonardo allgather", times.dropna(axis=1).stack().rename("time").reset_index(), ["nodes", "bytes"])


def fold(whole: Table, turn: int, seed: int) -> dict[str, Any]:
    """One study without a part of the inputs, and each way's log loss on each of those."""
    frame, inputs = whole.frame.sample(frac=1, random_state=0), whole.inputs
    options = [name for name in frame.columns[:-1] if name not in inputs]
    space = Space.from_table(frame[options])
    keys = [str(space.key(one)) for one in space.decode(space.encode(frame))]
    times = frame.assign(key=keys).pivot_table(frame.columns[-1], inputs, "key")
    losses = np.log(times.div(times.min(axis=1), axis=0))
    losses = losses.T.fillna(losses.max(axis=1)).T  # what was not run on an input counts as its worst
    settings = losses.index.to_frame(index=False)
    out = np.random.default_rng(0).permutation(len(settings)) % FOLDS == turn
    seen = frame.merge(settings[~out])

    def key(configuration: dict[str, Any]) -> str:
        return str(space.key(configuration))

    def run(configuration: dict[str, Any]) -> float:
        setting = tuple(configuration[name] for name in inputs)
        return times.loc[setting if len(inputs) > 1 else setting[0], key(configuration)]

    with tempfile.TemporaryDirectory() as work:
        study = Study(Space.from_table(seen.iloc[:, :-1], inputs), budget=BUDGET, seed=seed, folder=work)
        for configuration in iter(study.ask, None):
            study.tell(configuration, run(configuration), seconds=0)
        made = export_rule(Path(work), "python")
        (Path(work) / "rule.py").write_text(made.text, encoding="utf-8")
        choose = runpy.run_path(f"{work}/rule.py")["choose_configuration"]
        runs = study.measurements
    runs["key"] = [key(one) for one in space.decode(space.encode(runs))]
    runs["rank"] = runs.groupby(inputs)["value"].rank(pct=True)
    winners = runs.sort_values("value").drop_duplicates(inputs)
    ranked = runs[runs["key"].isin(winners["key"])].groupby("key")["rank"].agg(lambda r: (r.sum() + 0.5) / (len(r) + 1))
    found: dict[str, list[float]] = {name: [] for name in COLUMNS if name != "said"}
    for setting, (_, loss) in zip(settings[out].to_numpy(object), losses[out].iterrows(), strict=True):
        found["rule"].append(loss[key(choose(*setting))])
        found["ranked"].append(loss[ranked.idxmin()])
        found["random"].append(loss.mean())
        found["single"].append(loss[losses[~out].mean().idxmin()])
        found["nearest"].append(loss[winners["key"].iloc[_nearest(whole, winners[inputs], setting)]].mean())
        found["neighbour"].append(
            loss[losses[~out].iloc[_nearest(whole, settings[~out], setting)].idxmin(axis=1)].mean()
        )
    said = made.facts["loss"]["left_out"]
    found["said"] = [np.log1p(said["mean"])] if said and said["mean"] is not None else []
    return found | {"configurations": [len(made.facts["configurations"])]}


def _nearest(whole: Table, known: pd.DataFrame, setting: np.ndarray) -> np.ndarray:
    """The positions of those nearest on logarithmic scales. Names are all equally near."""
    if not whole.numeric:
        return np.arange(len(known))
    distances = np.abs(np.log(known.to_numpy(float) / setting.astype(float))).sum(axis=1)
    return np.flatnonzero(np.isclose(distances, distances.min()))


def main() -> None:
    arguments = parser(__doc__, resume="FILE", left_out=True)
    arguments.add_argument("--seeds", type=int, default=1, metavar="N")
    given = arguments.parse_args()
    warnings.simplefilter("ignore", InfluenceWarning)
    trials, rows, means = Trials(given.resume), [], {}
    for one in tables(given.data, given.developed):
        count = len(one.frame[one.inputs].drop_duplicates())
        results = [
            trials.result({"table": one.name, "fold": turn, "seed": seed}, partial(fold, one, turn, seed))
            for turn in range(min(FOLDS, count))
            for seed in range(given.seeds)
        ]
        values = {name: [value for result in results for value in result[name]] for name in results[0]}
        means[one.name] = {name: np.mean(values[name]) if values[name] else np.nan for name in COLUMNS}
        sizes = [count, "numbers" if one.numeric else "names", f"{np.mean(values['configurations']):.1f}"]
        rows.append([marked(one.name), *sizes, *map(_loss, means[one.name].values())])
    found = pd.DataFrame(means).T
    for name, part in (("developed", ~found.index.isin(LEFT_OUT)), ("left out", found.index.isin(LEFT_OUT))):
        rows += [[f"**all {name}**", None, None, None, *map(_loss, found[part].mean(skipna=False))]] * int(part.any())
    sections = [
        f"The inputs of each table are dealt into {FOLDS} parts. A study of {BUDGET} configurations runs without one "
        "part, and the Python that `export` writes for it is called on that part. A loss is the time over that of the "
        "input's best row in the whole table, as a geometric mean. A study of two sizes sees only one.",
        table(["table", "inputs", "they are", "configurations in a rule", *COLUMNS.values()], rows),
        "*What export said* is its own estimate for inputs left out. It compares with the best that the study knows, "
        "not with the best of the table. *Nearest input's winner* is that of the same study; where the inputs are "
        "names, it is the mean over all winners. *Best winner by rank* is the one whose runs had the best ranks at "
        "their inputs. The last two columns know every row of the other inputs, so they show what is lost only "
        "because the inputs differ. An input that is just a name gives a rule nothing to go by: it then gets the "
        "configuration that is best on average.",
        "ORFEO has 6 of its process counts and every fourth size; the options are the algorithm and the mapping. "
        "Leonardo has the powers of two from 256 nodes on, and the sizes and algorithms that all of them ran. The "
        "Stampede2 timings are scattered, so no input there has a known best.",
    ]
    write_report(given.out, "rules", "The rule from input to configuration", sections, given.flags)


def _loss(logarithm: float) -> str | None:
    return None if np.isnan(logarithm) else f"{np.expm1(logarithm):.1%}"


if __name__ == "__main__":
    main()
