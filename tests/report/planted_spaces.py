"""Small random spaces with a planted metric, and what is true of them, by a brute force of the tests' own."""

import itertools
import math
import random
from collections import defaultdict
from statistics import fmean, geometric_mean

# For each kind: the options, the constraints as text, and the same in Python. `c` is a child of `p` where there is one.
KINDS = {
    "conditional": ({"p": ["u", "v", "w"], "c": {"values": [1, 2, 4], "when": "p == 'v'"}}, {}, lambda x: True),
    "pinned": ({"p": [False, True], "c": [0, 1, 2, 3]}, {"pin": "p or c == 0"}, lambda x: x["p"] or not x["c"]),
    "exclusion": (
        {"e": [False, True], "f": [False, True]},
        {"one": "not (e and f)"},
        lambda x: not (x["e"] and x["f"]),
    ),
    "sum": ({"s": [0, 1, 2, 3], "t": [0, 1, 2, 3]}, {"whole": "s + t == 3"}, lambda x: x["s"] + x["t"] == 3),
    "bound": ({"s": [1, 2, 3], "t": [1, 2, 3]}, {"most": "s + t <= 4"}, lambda x: x["s"] + x["t"] <= 4),
    "input": ({"size": {"values": [1, 2], "role": "input"}, "e": [False, True]}, {}, lambda x: True),
}


class Planted:
    def __init__(self, kind, seed):
        rng = random.Random(f"{kind} {seed}")
        options, constraints, self.keeps = KINDS[kind]
        options = options | {"k": ["x", "y", "z"], "on": [False, True], "idle": [False, True]}
        self.kind, self.description = kind, {"options": options, "constraints": constraints}
        self.values = {name: raw["values"] if isinstance(raw, dict) else raw for name, raw in options.items()}
        self.together = [("s", "t")] * (kind == "sum")
        combinations = (dict(zip(options, one, strict=True)) for one in itertools.product(*self.values.values()))
        settled = {tuple(self.settled(one).values()): self.settled(one) for one in combinations}
        self.valid = [one for one in settled.values() if self.keeps(one)]
        self.multiplicative = seed % 2 == 1
        self.partners = {next(iter(options)), "on"}
        self._effects = {name: rng.choice([-1, 1]) * rng.uniform(0.1, 1) for name in options if name != "idle"}
        self._both = rng.choice([0, 1]) * rng.uniform(0.5, 1)

    def active(self, x, name):
        return name != "c" or x["p"] in ("v", True)

    def settled(self, x):
        return x if "c" not in x or self.active(x, "c") else x | {"c": None if self.kind == "conditional" else 0}

    def metric(self, x):
        def place(name):
            return 0 if x[name] is None else self.values[name].index(x[name]) / (len(self.values[name]) - 1)

        total = sum(effect * place(name) for name, effect in self._effects.items())
        total += self._both * math.prod(map(place, self.partners))
        return 40 * math.exp(total) if self.multiplicative else 60 + 12 * total

    def mean(self, value, setting):
        rows = [
            x for x in self.valid if all(x[name] == level and self.active(x, name) for name, level in setting.items())
        ]
        return geometric_mean(map(value, rows)) if rows else None

    def shares(self, value):
        """Of the mean absolute Shapley value of the logarithm, by every walk between every two configurations."""
        logs = {tuple(x.values()): math.log(value(x)) for x in self.valid}
        weights = [1 / len(self.values["c"]) if "c" in x and self.active(x, "c") else 1 for x in self.valid]
        units = [*self.together, *((name,) for name in self.values if name not in sum(self.together, ()))]
        if all(value(x) == value(x | {"idle": False}) for x in self.valid):
            units.remove(("idle",))  # only to save time
        sizes = defaultdict(float)
        for x, weight in zip(self.valid, weights, strict=True):
            parts = defaultdict(float)
            for z, other in zip(self.valid, weights, strict=True):
                ends = [(z, x)]
                if "c" in x and not self.active(z, "c"):
                    ends = [(z | {"c": hidden}, x) for hidden in self.values["c"]]
                for start, end in ends:
                    end = end if self.active(end, "c" if "c" in x else "") else end | {"c": start["c"]}
                    for unit, gain in self._walks(units, logs, start, end).items():
                        parts[unit] += other * gain / len(ends)
            for unit, part in parts.items():
                sizes[unit] += weight * abs(part)
        return {unit: size / sum(sizes.values()) for unit, size in sizes.items()}

    def _walks(self, units, logs, start, end):
        orders = list(itertools.permutations(unit for unit in units if any(start[n] != end[n] for n in unit)))
        gains = defaultdict(list)
        for order, (here, goal, sign) in itertools.product(orders, [(start, end, 1), (end, start, -1)]):
            waiting, level = list(order), logs[tuple(self.settled(here).values())]
            while waiting:
                unit = waiting.pop(0)
                trial = here | {name: goal[name] for name in unit}
                if (reached := logs.get(tuple(self.settled(trial).values()))) is None:
                    waiting.append(unit)
                else:
                    gains[unit].append(sign * (reached - level))
                    here, level = trial, reached
        return {unit: fmean(each) for unit, each in gains.items()}
