"""Whether the winner keeps the changes that help and only those, on planted times of many flags."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from common import Trials, parser, table, write_report

from influence import Space
from influence.core import Metric
from influence.search import Problem
from influence.study import Search, standings
from influence.trials import Purpose, group_runs


@dataclass(frozen=True)
class Case:
    """Each of `gains` is the share of the time that a flag saves. So many further flags are `harmful`, by 4% each."""

    noise: float
    gains: tuple[float, ...] = (0.2, 0.1, 0.05)
    harmful: int = 0
    together: bool = False  # the first two help only if both are on
    flags: int = 60
    states: int = 2
    budget: int = 60


CASES = {
    "60 flags, no noise": Case(0.0),
    "60 flags, 1% noise": Case(0.01),
    "60 flags, 3% noise": Case(0.03),
    "8 flags, 3% noise, the third saves only 3%": Case(0.03, (0.2, 0.1, 0.03), flags=8, budget=40),
    "two help only together, five harm, 1% noise": Case(0.01, harmful=5, together=True, budget=100),
    "200 three-state flags, five harm, 1% noise": Case(0.01, harmful=5, flags=200, states=3, budget=120),
}


def study(case: Case, seed: int) -> dict[str, float]:
    rng, names = np.random.default_rng(seed), [f"f{at}" for at in range(case.flags)]
    values = [False, True] if case.states == 2 else ["default", "on", "off"]
    space = Space.from_dict({"options": dict.fromkeys(names, values)})
    helpful, harmful, _ = np.split(rng.permutation(names), np.cumsum([len(case.gains), case.harmful]))

    def truth(configuration: dict) -> float:
        on = [configuration[name] == values[1] for name in helpful]
        on[:2] = [all(on[:2])] * 2 if case.together else on[:2]
        harm = sum(configuration[name] == values[-1] for name in harmful)
        return math.prod(1 - gain * one for gain, one in zip(case.gains, on, strict=True)) * 1.04**harm

    problem = Problem(space, (Metric("time"),), budget=case.budget, seed=seed, repeatable=True)
    search, runs, started = Search(problem, "auto"), [], time.process_time()
    while trial := search.propose(group_runs(runs)):
        value = truth(trial.configuration) * math.exp(case.noise * rng.normal())
        runs.append(replace(trial, id=len(runs) + 1, status="ok", metrics={"time": value}))
    results = group_runs(runs)
    winner = standings(problem, results).winner.configuration
    searched = [one for one in results if one.purpose not in (Purpose.SIMPLIFY, Purpose.CHECK)]
    leader = min(searched, key=lambda one: one.medians["time"]).configuration
    changes = {name for name in names if winner[name] != values[0]}
    return {
        "before": sum(value != values[0] for value in leader.values()),
        "after": len(changes),
        "exact": changes == set(helpful),
        "slower": truth(winner) > truth(leader),
        "regret": truth(winner) / math.prod(1 - gain for gain in case.gains) - 1,
        "tried": sum(one.purpose == Purpose.SIMPLIFY for one in results),
        "runs": len(runs),
        "seconds": time.process_time() - started,
    }


def main() -> None:
    arguments = parser(__doc__, data=False, resume="FILE")
    arguments.add_argument("--seeds", type=int, default=10, help="studies of each case")
    options, rows = arguments.parse_args(), []
    trials = Trials(options.resume)
    for name, case in CASES.items():
        found = [trials.result({"case": name, "seed": s}, partial(study, case, s)) for s in range(options.seeds)]
        mean = {key: float(np.mean([one[key] for one in found])) for key in found[0]}
        counts = [sum(one[key] for one in found) for key in ("exact", "slower")]
        changes = [f"{mean['before']:.0f}", f"{mean['after']:.1f}"]
        costs = [f"{mean['tried']:.1f}", f"{mean['runs']:.0f}", f"{mean['seconds']:.0f}"]
        rows.append([name, case.budget, *changes, *counts, f"{mean['regret']:.1%}", *costs])
    text = (
        "Three flags save 20%, 10% and 5% of a planted time, and the others nothing, unless the case says that some "
        "cost 4% each. The *leader* is the search's fastest run, and the *winner* is what is left of it after "
        "[the verification, the ablation and the race](../docs/methods/search.md#the-simplest-winner). "
        f"`just the three` and `truly slower` count studies, of {options.seeds}; the other columns are means. `regret` "
        "is the winner's true time over the optimum, `ablated` the configurations that the ablation ran, and `CPU s` "
        "the tuner's own time."
    )
    header = ["case", "budget", "leader's changes", "winner's changes", "just the three", "truly slower"]
    header += ["regret", "ablated", "runs", "CPU s"]
    write_report(options.out, "simplest", "The simplest winner", [text, table(header, rows)], options.flags)


if __name__ == "__main__":
    main()
