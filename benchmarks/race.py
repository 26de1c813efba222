"""How the race of the leaders ends, and how often it is wrong, on planted times with independent noise."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from common import parser, table, write_report

from influence import Space
from influence.core import Metric
from influence.search import Problem
from influence.study import Search, standings
from influence.trials import Trial, group_runs

NOISE = 0.05
SIX = (106, 110, 100, 104, 108, 112)
# The true times with the default's first, and the budgets that one study is given in turn.
CASES = {"six, 2% to 4% apart": (SIX, (60, 200)), "two equal": ((100, 100), (100,)), "six equal": ((100,) * 6, (60,))}


def study(truth: Sequence[float], budgets: Sequence[int], seed: int) -> list[dict[str, float]]:
    """What is found after each budget."""
    space, rng = Space.from_dict({"options": {"x": list(range(len(truth)))}}), np.random.default_rng(seed)
    runs: list[Trial] = []
    found = []
    for budget in budgets:
        problem = Problem(space, (Metric("time"),), budget=budget, seed=seed, repeatable=True)
        search = Search(problem, "all", check=False)
        while trial := search.propose(group_runs(runs)):
            value = truth[trial.configuration["x"]] * math.exp(NOISE * rng.normal())
            runs.append(replace(trial, id=len(runs) + 1, status="ok", metrics={"time": value}))
        result = standings(problem, group_runs(runs))
        own, gain = truth[result.winner.configuration["x"]], result.speed_up(space.default)
        found.append(
            {
                "runs": len(runs),
                **{ending: result.ending == ending for ending in ("clear", "negligible", "spent")},
                "falsely clear": result.ending == "clear" and sum(time <= own for time in truth) > 1,
                "a true best wins": own == min(truth),
                "speed-up in its interval": gain.low <= truth[0] / own <= gain.high,
                "speed-up claimed": gain.low > 1,
            }
        )
    return found


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--seeds", type=int, default=60, help="studies of each case")
    options, rows = arguments.parse_args(), []
    for name, (truth, budgets) in CASES.items():
        studies = [study(truth, budgets, seed) for seed in range(options.seeds)]
        for budget, found in zip(budgets, zip(*studies, strict=True), strict=True):
            runs, *counts = (sum(one[key] for one in found) for key in found[0])
            rows.append([name, budget, round(runs / options.seeds), *map(int, counts)])
    text = (
        f"Each run is a planted time with {NOISE:.0%} normal noise. Every configuration is run once, and the spare "
        "budget goes to [the race and the final](../docs/methods/search.md#settling-the-winner). The six times are "
        f"{', '.join(map(str, SIX))}, the default's first; their study goes on with the larger budget. `runs` is a "
        f"mean, and the other columns count studies, of {options.seeds}."
    )
    sections = [text, table(["case", "budget", *studies[0][0]], rows)]
    write_report(options.out, "race", "The race of the leaders", sections, options.flags)


if __name__ == "__main__":
    main()
