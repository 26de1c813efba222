"""The time that it takes to prove the optimum of a 40-term formula over about 1,000 constrained booleans."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from common import influence, parser, table, write_report

from influence import Space
from influence.core import Metric
from influence.model.fitting import model_from_formula
from influence.model.formula import Block, Formula, Term

TERMS = 40
FORMULAS = 5


def planted_space(rng: np.random.Generator, options: int = 1000) -> Space:
    """Random clauses of two and three literals, all of which one hidden configuration satisfies."""
    hidden, rules = rng.integers(2, size=options), []
    while len(rules) < options:
        members = rng.choice(options, rng.integers(2, 4), replace=False)
        signs = rng.integers(2, size=len(members))
        if (hidden[members] == signs).any():
            rules.append(" or ".join(f"{'' if on else 'not '}x{at}" for at, on in zip(members, signs, strict=True)))
    constraints = {f"rule{at}": rule for at, rule in enumerate(rules)}
    return Space.from_dict({"options": {f"x{at}": [False, True] for at in range(options)}, "constraints": constraints})


def random_formula(space: Space, rng: np.random.Generator, among: int) -> Formula:
    columns = rng.choice(len(space.options), among, replace=False)
    products = (rng.choice(columns, rng.integers(1, 4), replace=False).tolist() for _ in range(TERMS))
    blocks = (tuple(Block(at, space.names[at], "==", 1.0) for at in product) for product in products)
    return Formula(1000.0, tuple(Term(float(rng.normal(0, 20)), product) for product in blocks))


def main() -> None:
    arguments = parser(__doc__).parse_args()
    rng = np.random.default_rng(0)
    models = arguments.data / "feature-models"
    spaces = {"random clauses": planted_space(rng)}
    spaces |= {"BusyBox": Space.load(models / "busybox_1_28_0.cnf"), "eCos": Space.load(models / "ecos-icse11.cnf")}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        for name, space in spaces.items():
            for among in (20, 900):
                seconds, proven = [], 0
                for _ in range(FORMULAS):
                    model_from_formula(space, random_formula(space, rng, among), Metric("time")).save(path)
                    start = time.process_time()
                    proven += influence("optimize", path)["proven"]
                    seconds.append(time.process_time() - start)
                times = (f"{statistics.median(seconds):.2f}", f"{max(seconds):.2f}")
                rows.append(
                    (name, len(space.options), len(space.constraints), among, f"{proven} of {FORMULAS}", *times)
                )
    header = ("space", "options", "constraints", "options drawn from", "proven", "median, s", "slowest, s")
    method = (
        f"Each formula has {TERMS} products of one to three options, with random weights. The time is the CPU time of "
        "the whole command in a running Python: reading the model, building the clauses, solving and choosing the "
        "optimum nearest to the default. The first row's slowest includes importing OR-Tools."
    )
    write_report(arguments.out, "optimize", "Proving the optimum of a formula", [method, table(header, rows)])


if __name__ == "__main__":
    main()
