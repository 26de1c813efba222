"""Every sentence and number of a summary, against brute force on planted spaces. An unknown sentence fails."""

import math
import os
import random
import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import combinations, takewhile
from statistics import median

import numpy as np
import pytest
from planted_spaces import KINDS, Planted

from influence import Space, Study
from influence.core import read_duration
from influence.report import summary

SEED = int(os.environ.get("INFLUENCE_SEED", "0"))  # another one gives other spaces and runs
N = r"([-+]?[\d,]*\.?\d+(?:e[-+]?\d+)?)"
PERCENT = r"(<?[\d,]*\.?\d+)%"
NAMES = r"(\w+(?:(?:, | and )\w+)*)"
CLAIMS = {}


def claim(pattern):
    return lambda check: CLAIMS.setdefault(pattern, check)


def number(text):
    return float(text.replace(",", "").lstrip("<"))


def printed(text, value, slack=0.0):
    """Whether the value rounds to the text."""
    if text.startswith("<"):
        return value < number(text) + slack
    digits, _, power = text.partition("e")
    unit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
    return abs(number(text) - value) <= 0.51 * unit + slack


def names(text):
    return re.split(", | and ", text)


class Case:
    """A finished study of a planted space, with the test's own record of its runs."""

    def __init__(self, kind, seed, noise, part):
        self.planted, self.noise, self.runs = Planted(kind, seed), noise, defaultdict(list)
        rng, space = random.Random(seed), Space.from_dict(self.planted.description)

        def run(x):
            self.runs[tuple(x.values())].append(self.planted.metric(x) * math.exp(rng.gauss(0, noise)))
            return self.runs[tuple(x.values())][-1]

        study = Study(space, "random", round(part * len(self.planted.valid)), seed, metrics={"time": "min"})
        study.optimize(run, progress=False)
        self.outcome, self.default = study.outcome(), space.default
        self.model, self.text = self.outcome.model, summary(self.outcome)
        self.inputs = {name: self.default[name] for name in space.inputs}
        self._predicted = dict(
            zip(
                map(space.key, self.planted.valid),
                self.model.predict_codes(space.encode(self.planted.valid)),
                strict=True,
            )
        )
        self.listed, self.open, self.rest = [], [], None

    def predicted(self, x):
        return self._predicted[tuple(x.values())]

    def measured(self, x):
        return median(runs) if (runs := self.runs.get(tuple(x.values()))) else None

    def final(self, x):
        """Its runs since the last one that chose among the configurations for its inputs."""
        runs = [run for run in self.outcome.measurements if all(run.configuration[n] == x[n] for n in self.inputs)]
        last = takewhile(lambda run: run.purpose in ("final", "reference"), reversed(runs))
        count = sum(run.configuration == x and run.purpose == "final" for run in last)
        return self.runs[tuple(x.values())][-count:] if count and self.noise else []

    def behind(self, x):
        return self.final(x) or self.runs[tuple(x.values())]

    def shown(self, x):
        return median(self.behind(x))

    def is_best(self, x):
        """Without noise it is the lowest. With noise, it is truly within that of the best that was run."""
        rivals = self.among({name: x[name] for name in self.inputs})
        return self.planted.metric(x) <= min(map(self.planted.metric, rivals)) * math.exp(2 * self.noise)

    def value(self, x):
        return self.measured(x) or self.predicted(x)

    def setting(self, text):
        pairs = re.findall(r"(\w+) ?= ?(\w+)", text)
        return {name: self.level(name, level) for name, level in pairs}

    def level(self, name, text):
        return None if text == "inactive" else {str(one).lower(): one for one in self.planted.values[name]}[text]

    def among(self, inputs):
        return [x for x in self.planted.valid if self.measured(x) and inputs.items() <= x.items()]

    @cached_property
    def best(self):
        """The one that the study took."""
        best = self.outcome.finding.best.configuration
        assert self.is_best(best)
        return best

    @cached_property
    def shares(self):
        return defaultdict(float, self.planted.shares(self.predicted))

    @cached_property
    def true_shares(self):
        return defaultdict(float, self.planted.shares(self.planted.metric)) if self.noise else self.shares

    def share(self, options, shares=None):
        return sum(share for unit, share in (shares or self.shares).items() if set(unit) & set(options))

    @cached_property
    def error(self):
        errors = [
            abs(self.predicted(x) / self.planted.metric(x) - 1) for x in self.planted.valid if not self.measured(x)
        ]
        return 100 * sum(errors) / len(errors)


@claim(
    rf"The best configuration(?: for (.+?))? measured {N} "
    r"\((?:one run|the median of (\d+) runs)( made after it was chosen)?\)\."
)
def _(case, inputs, value, runs, afresh):
    assert case.setting(inputs or "") == case.inputs and printed(value, case.shown(case.best))
    assert int(runs or 1) == len(case.behind(case.best)) and bool(afresh) == bool(case.final(case.best))


@claim(r"Its (?:one change, and its worth|changes, and what each is worth): (.+?(?:\)|more))\.")
def _(case, listed):
    for name, level, how, ratio in re.findall(rf"(\w+)=(\w+) \((predicted )?{N}x", listed):
        change = next(one for one in case.outcome.finding.changes if one.factor == name)
        without, value = change.without.configuration, case.predicted if how else case.shown
        assert case.best[name] == case.level(name, level) != without[name] and bool(how) != bool(case.measured(without))
        assert {n for n, v in without.items() if v is not None and v != case.best[n]} <= {name, *change.along} or (
            case.planted.settled(case.best | {name: without[name]}) == without
        )
        assert printed(ratio, value(without) / value(case.best))


@claim(rf"The better value of {NAMES} depends on the input\.")
def _(case, options):
    planted = case.planted
    for name in names(options):
        means = [[planted.mean(planted.metric, {"size": n, name: v}) for v in planted.values[name]] for n in (1, 2)]
        assert np.argsort(means[0]).tolist() != np.argsort(means[1]).tolist()


@claim(r"It is the default: nothing that was run (did|proved) better\.")
def _(case, how):
    assert case.default == case.best
    assert how == "proved" or case.measured(case.default) == min(map(case.measured, case.among(case.inputs)))


@claim(
    rf"The default measured {N}( in the same rounds)?(?:, so the speed-up|((?:, and no speed-up is shown"
    rf"|\. It was clearly behind before, but these rounds alone do not show it)): the ratio) is {N}x"
    rf"(?: \(95% interval {N}x to {N}x\))?.*?\.(?= |$)"
)
def _(case, value, paired, doubt, ratio, low, high):
    assert printed(value, case.shown(case.default))
    assert printed(ratio, case.shown(case.default) / case.shown(case.best))
    assert not paired or len(case.final(case.default)) == len(case.final(case.best)) > 1
    assert not low or number(low) <= number(ratio) <= number(high)
    assert not low or (number(low) <= 1 if doubt else number(low) >= 1 or number(high) <= 1)


@claim(r"The default may serve as well\.")
def _(case):
    assert case.shown(case.default) < case.shown(case.best)


@claim(r"The budget for repeats is spent: a larger budget buys more\.")
def _(case):
    repeats = sum(len(case.runs[tuple(x.values())]) - 1 for x in case.among(case.inputs))
    assert repeats >= len(case.among(case.inputs)) // 2 - 1


@claim(
    rf"The runs cannot tell it from (\d+) other configurations?(?:, and (?:that|one of them) may be up to {PERCENT} "
    r"better|, but the gap is too small to matter: no more than (1)% is left to gain among them)?\."
)
def _(case, count, most, little):
    near = case.measured(case.best) * math.exp(6 * case.noise + 1e-9)
    assert sum(case.measured(x) <= near for x in case.among(case.inputs)) > int(count)
    gain = 1 - min(map(case.planted.metric, case.among(case.inputs))) / case.planted.metric(case.best)
    assert 100 * gain <= number(most or little or "100")


@claim(r"The lead over the runner-up is larger than the noise\.")
def _(case):
    first, second = sorted(map(case.measured, case.among(case.inputs)))[:2]
    assert second > first * (1 + case.noise)


@claim(
    rf"(?:(\d)\.|-) {NAMES}(, which only change together)?(, an input)? \({PERCENT} of the influence\): "
    rf"(where it is active, )?{N} (?:with any value|((?:with|when) .+?), against {N} ((?:with|when) .+?))\.(?= |$)"
)
def _(case, rank, options, together, is_input, share, child, low, good, high, bad):
    planted, unit = case.planted, tuple(names(options))
    case.listed.append(unit)
    assert bool(together) == (unit in planted.together) and bool(child) == (unit == ("c",))
    assert bool(is_input) == (unit[0] in case.inputs) and rank in (None, str(len(case.listed)))
    assert printed(share, 100 * case.shares[unit], slack=0.7)
    assert abs(case.shares[unit] - case.true_shares[unit]) < 0.1
    settings = {tuple(x[name] for name in unit) for x in case.among({})}
    means = list(filter(None, (planted.mean(case.value, dict(zip(unit, one, strict=True))) for one in settings)))
    assert printed(low, min(means)) and printed(high or low, max(means)) and (not good or (good != bad and low != high))
    for value, words in ((low, good), (high, bad)) if good else ():
        level = {"when on": "true", "when off": "false"}.get(words, words.removeprefix("with "))
        assert printed(value, planted.mean(case.value, case.setting(level) or {unit[0]: case.level(unit[0], level)}))


@claim(r"Its effect depends on (\w+)\.")
def _(case, other):
    """Then some two of its settings differ by another amount, if the other is changed."""
    unit, effects = case.listed[-1], defaultdict(set)
    for x in case.planted.valid:
        for z in case.planted.valid:
            if all(x[name] == z[name] for name in x if name not in (*unit, "c")):
                rest = tuple(x[name] for name in x if name != other), tuple(z[name] for name in z if name != other)
                ends = [case.planted.metric(one) for one in (x, z)]
                effects[rest].add(
                    round(ends[0] / ends[1] if case.model.formula_.multiplicative else ends[0] - ends[1], 6)
                )
    assert max(map(len, effects.values())) > 1


@claim(r"The runs do not settle the order of ([\w ,]+?)\.")
def _(case, options):
    case.open.append({one.split()[0] for one in names(options)})
    assert case.open[-1] & {unit[0] for unit in case.listed}


@claim(rf"The remaining {PERCENT} of the influence is that of {NAMES}(?:, which the study is too small to rank)?\.")
def _(case, share, options):
    case.rest = names(options.removesuffix(", which"))
    assert printed(share, 100 * case.share(case.rest), slack=1.0)


@claim(r"The study is too small to rank the options: as many other runs could give another order\.")
def _(case):
    assert not case.listed and (case.noise or case.model.cv_error_pct_ > 0.1)
    case.rest = list(case.planted.values)


@claim(r"It does show an effect of ([\w ,]+?)\.")
def _(case, options):
    assert all(case.share(one.split(), case.true_shares) > 0.01 for one in names(options))


@claim(rf"Of the changes from the default to the best, (.+?) gains most on its own \({N}, (measured|predicted)\)\.")
def _(case, title, size, how):
    def after(unit):
        x = case.default | {name: case.best[name] for name in unit}
        switched = "c" in x and case.planted.active(x, "c") != case.planted.active(case.default, "c")
        return x | {"c": case.best["c"]} if switched else x

    def gain(x):
        value = case.measured if case.measured(x) else case.predicted
        return value(x) - value(case.default)

    changes = re.findall(r"(\w+): (\w+) → (\w+)", title)
    assert all(case.level(name, old) == case.default[name] for name, old, _ in changes)
    x = case.default | {name: case.level(name, new) for name, _, new in changes} | case.setting(title)
    assert x in case.planted.valid and x == after([name for name, _, _ in changes])
    assert printed(size, gain(x)) and (how == "measured") == bool(case.measured(x))
    others = [after(unit) for unit, share in case.shares.items() if share > 1e-9]
    assert gain(x) == pytest.approx(min(gain(one) for one in others if one in case.planted.valid))


@claim(rf"No effect was found for {NAMES}(, but the model is too weak to rule one out)?\.")
def _(case, options, doubt):
    options = names(options.partition(", but")[0])
    assert case.share(options) < 1e-9 and (doubt or all(case.share([one], case.true_shares) < 0.08 for one in options))


@claim(rf"Too small to matter, at under 1% of the influence: {NAMES}\.")
def _(case, options):
    assert all(case.share([one]) < 0.011 and case.share([one], case.true_shares) < 0.05 for one in names(options))


@claim(rf"Nothing is known of {NAMES}, for want of results at a second value\.")
def _(case, options):
    for name in names(options):
        assert len({x[name] for x in case.among({}) if case.planted.active(x, name)}) < 2


@claim(
    r"(The model is accurate|The model is a fair guide|The model shows only the largest effects"
    r"|Do not rely on the model)"
    rf"\. It learned from (\d+) configurations, and is off by {PERCENT} on average for an unseen one"
    r" (?:like them|from anywhere in the measured ranges)\."
)
def _(case, verdict, rows, error):
    assert int(rows) == len(case.runs) and case.error <= 2 * number(error) + 1
    assert ("accurate" in verdict) == (number(error) <= 5)


@claim(r"Every valid configuration was run\. The formula is off by (\S+)% on average on the (\d+) that succeeded\.")
def _(case, error, rows):
    assert int(rows) == len(case.runs) == len(case.planted.valid)
    errors = [abs(case.predicted(x) / case.measured(x) - 1) for x in case.planted.valid]
    assert number(error.lstrip("<")) == pytest.approx(100 * np.mean(errors), rel=0.1, abs=0.1)


@claim(rf"Repeats (?:gave the same value|of one configuration differ by {PERCENT})\.")
def _(case, noise):
    assert 100 * case.noise / 3 <= number(noise or "0") <= 300 * case.noise


@claim(r"The predicted time is the base (times|plus) the effect of each term that applies\.")
def _(case, how):
    case.product = how == "times"


@claim(r"The effect of a numeric term is (raised to the power of|multiplied by) the term's value\.")
def _(case, how):
    assert case.product == how.startswith("raised")


@claim(r"See the (?:(\d+) warnings|warning) below\.")
def _(case, count):
    assert int(count or 1) == len(re.findall(r"^  - \[", case.text, re.MULTILINE))


@claim(r"Real runs proved some of its predictions wrong; the best configuration rests on measurements alone\.")
def _(case):
    assert "[model-wrong]" in case.text


# These say what the numbers are, and the checks of those numbers hold them to it.
@claim(
    r"Lower time is better\.|What matters most|The formula\.|These are geometric means over the valid configurations "
    r"in the measured range, predicted where they were not run\."
)
def _(case):
    assert case.outcome.metric.goal == "min"


@claim(r"The runs took (.+?) of machine time\.")
def _(case, spent):
    assert read_duration(spent) == pytest.approx(sum(run.seconds for run in case.outcome.measurements), rel=0.05)


def check_sentences(case, text):
    while text := text.strip():
        found = next(filter(None, (re.match(pattern, text) for pattern in CLAIMS)), None)
        assert found, f"no check knows this sentence: {text}"
        CLAIMS[found.re.pattern](case, *found.groups())
        text = text[found.end() :]


def check_settings(case, lines):
    chosen = dict(case.inputs)
    for name, level, usual in (re.fullmatch(r" +(\w+) +(\w+)(?: +\(default: (\w+)\))?", one).groups() for one in lines):
        chosen[name] = case.level(name, level)
        assert case.level(name, usual or level) == case.default[name]
    assert case.measured({name: chosen[name] for name in case.default}) == case.measured(case.best)


def term_value(case, label, x):
    """A term as a reader takes it. A function of an inactive option is 0."""
    product = 1.0
    for block in label.split(" * "):
        block = block[1:-1] if block.startswith("(") else block
        (name,) = set(re.findall(r"[a-z]+", re.split(" [=!<>]", block)[0])) & set(x)
        value = x[name]
        if compared := re.fullmatch(r"\w+ (==|!=|>=|<) (\w+)", block):
            level = case.level(name, compared[2])
            tests = {"==": value == level, "!=": value != level}
            product *= tests.get(compared[1], value is not None and (value >= level) == (compared[1] == ">="))
        elif "active" in block:
            product *= (value is None) == block.startswith("not")
        elif value is None:
            product = 0.0
        else:
            functions = {"log2": math.log2, "sqrt": math.sqrt}
            product *= eval(block.replace("^", "**"), functions, {name: value})  # noqa: S307
    return product


HIDDEN = "smaller terms?|small terms? whose effect may be none|terms? with a stability under 50%"


def check_terms(case, lines):
    row = rf"  (.+?) +x?{N}(?: +x?{N} to x?{N})?(?: +(\d+)% +{N}%)?"
    rows = [found.groups() for line in lines[1:] if (found := re.fullmatch(row, line))]
    left = [re.fullmatch(rf"  \.\.\. and (\d+) (?:{HIDDEN}): a share of {N}%", one) for one in lines]
    left = [found.groups() for found in left if found]
    assert len(lines) == 1 + len(rows) + len(left) + ("  influence explain lists every term." in lines), lines
    assert len(rows) + sum(int(count) for count, _ in left) == len(case.model.terms_)
    assert all(not low or number(low) <= number(weight) <= number(high) for _, weight, low, high, _, _ in rows)
    (_, base, *_), *terms = rows
    assert all(int(term[4]) >= 50 for term in terms)
    assert sum(number(one[-1]) for one in (*terms, *left)) == pytest.approx(100, abs=0.6)
    if left:
        return
    scale = math.log if case.product else float
    parts = [
        [scale(number(weight)) * term_value(case, label, x) for label, weight, *_ in terms] for x in case.planted.valid
    ]
    for x, each in zip(case.planted.valid, parts, strict=True):
        assert scale(number(base)) + sum(each) == pytest.approx(scale(case.predicted(x)), rel=3e-3)
    # A share is a mean over orders of adding the terms, so it lies between the least and the most that the term adds.
    design = np.array([each for x, each in zip(case.planted.valid, parts, strict=True) if case.measured(x)])
    design -= design.mean(axis=0)

    @cache
    def explained(some):
        total = design.sum(axis=1)
        return 100 * np.var(design[:, some] @ np.linalg.lstsq(design[:, some], total)[0]) / total.var() if some else 0

    for at, term in enumerate(terms):
        before = [some for size in range(len(terms)) for some in combinations(set(range(len(terms))) - {at}, size)]
        added = [explained(tuple(sorted((*some, at)))) - explained(tuple(sorted(some))) for some in before]
        assert min(added) - 0.2 <= number(term[-1]) <= max(added) + 0.2


def table_rows(lines, pattern):
    """The cells of each row under the header. The last cell may go on in the next lines."""
    header = next(at for at, line in enumerate(lines) if "differs from the" in line)
    rows = re.sub(r",\n +", ", ", "\n".join(lines[header + 1 :])).splitlines()
    found = [re.fullmatch(pattern, row.strip()) for row in rows]
    assert found and all(found), rows
    return [row.groups() for row in found]


def check_leaders(case, lines):
    for _, predicted, measured, runs, changes in table_rows(lines, rf"(\w+)(?:, \w+)* +{N} +{N} +(\d+) +(.*)"):
        x = case.planted.settled(case.best | case.setting(changes))
        assert printed(predicted, case.predicted(x)) and printed(measured, case.shown(x))
        assert int(runs) == len(case.behind(x))


def check_forecasts(case, lines):
    for forecast, low, high, measured, error, changes in table_rows(lines, rf"{N} +{N} to {N} +{N} +{N}% +(.*)"):
        value = case.shown(case.planted.settled(case.best | case.setting(changes)))
        assert printed(measured, value) and printed(error, 100 * (number(forecast) / value - 1), slack=0.06)
        assert number(low) * 0.99 <= number(forecast) <= number(high) * 1.01


def check_inputs(case, lines):
    row = rf"(\d) +{N} +{N} +{N} +{N}x(?: \(not shown\))? +(.*)"
    for size, predicted, measured, usual, ratio, changes in table_rows(lines, row):
        default = case.default | {"size": int(size)}
        x = default | case.setting(changes)
        assert case.is_best(x) and printed(predicted, case.predicted(x)) and printed(measured, case.shown(x))
        assert printed(usual, case.shown(default)) and printed(ratio, case.shown(default) / case.shown(x))


def check_warnings(case, lines):
    assert set(re.findall(r"\[([\w-]+)\]", " ".join(lines))) == {notice.kind for notice in case.outcome.notices}


TABLES = {
    "Leaders": check_leaders,
    "Verification": check_forecasts,
    "Best for each input": check_inputs,
    "Warnings": check_warnings,
}


def check_ranking(case):
    shares = case.shares
    named = {name for unit in case.listed for name in unit}.union(case.rest or ())
    assert named >= {name for unit, share in shares.items() if share > 1e-9 for name in unit}
    for at, unit in enumerate(case.listed):
        for other in set(shares) - set(case.listed[: at + 1]):
            if not any({unit[0], other[0]} <= tier for tier in case.open):
                assert shares[unit] >= shares[other] - 0.005 and case.true_shares[unit] > case.true_shares[other] - 0.03


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS, start=SEED)))
def test_all_that_a_summary_says_is_true(seed, kind, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    noise, part = ((0.0, 0.6), (0.0, 0.6), (0.03, 0.5))[seed % 3]
    case = Case(kind, seed, noise, part)
    for block in case.text.split("\n\n"):
        lines = block.splitlines()
        if lines[0].split()[:2] == ["term", "effect"]:
            check_terms(case, lines)
        elif lines[0] in TABLES:
            TABLES[lines[0]](case, lines)
        elif lines[0].startswith("  "):
            check_settings(case, lines)
        else:
            check_sentences(case, " ".join(block.split()))
    check_ranking(case)
