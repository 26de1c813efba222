"""A space as clauses for SAT solvers and model counters."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from influence.core import InfluenceError, brief
from influence.space.expr.expression import Expression, activity
from influence.space.options.base import Option
from influence.space.options.values import Configuration, Value
from influence.space.rules import Rules
from influence.space.sat.circuit import FALSE, Circuit, LevelLiterals, TooLargeError
from influence.space.sat.translate import TableAxis, Translator

MAX_LEVELS = 4096
_FEWEST_LEVELS = 8
_GRID = 64
_MAX_SIEVED = 1 << 21


class Cnf:
    """Clauses whose models are the valid configurations, one to one. Variable 1 is always true.

    `codes[name]` and `levels[name]` are an option's values, with NaN or None last if it is conditional. The options
    in `coarse` had too many values and were put on a grid, so some valid configurations have no model. So are
    those whose codes are `given`.
    """

    def __init__(self, rules: Rules, given: Mapping[str, np.ndarray]) -> None:
        self._rules, self._given = rules, given
        self._most = dict.fromkeys(rules.by_name, MAX_LEVELS)
        self.coarsened = False  # a grid was thinned, as the clauses grew too large
        while blocked := self._build():
            self.coarsened = True
            self._coarsen(*blocked)

    def _build(self) -> tuple[str, Expression | None] | None:
        """Make the clauses, or return the rule at which they grew too large."""
        circuit = Circuit()
        self.codes: dict[str, np.ndarray] = {}
        self.levels: dict[str, list[Value | None]] = {}
        self.selectors: dict[str, LevelLiterals] = {}
        self._literals: dict[str, dict[Value | None, int]] = {}
        self.coarse: set[str] = set()
        self.asserted: dict[str, list[list[int]]] = {}
        place, rule = "the options", None
        try:
            axes = {name: self._axis(name, circuit) for name in self._rules.by_name}
            booleans = [option.name for option in self._rules.options if option.boolean]
            translator = Translator(circuit, axes, {name: self.literal(name, True) for name in booleans})
            for name, rule in self._rules.conditions.items():
                place = f"option {brief(name)}, when"
                active, inactive = translator.literal(rule.tree, certain=True), self.selectors[name].equal[-1]
                circuit.add(active, inactive)
                circuit.add(-active, -inactive)
            for name, rule in self._rules.constraints.items():
                place = f"constraint {brief(name)}"
                self.asserted[name] = list(translator.clauses(rule.tree))
        except TooLargeError:
            return place, rule
        self.definitions = list(circuit.clauses)
        for clauses in self.asserted.values():
            for clause in clauses:
                circuit.add(*dict.fromkeys(clause))
        self.clauses, self.variables = circuit.clauses, circuit.variables
        return None

    def _axis(self, name: str, circuit: Circuit) -> TableAxis:
        option = self._rules.by_name[name]
        if name in self._given:
            codes, complete = self._given[name], False
        else:
            codes, complete = _solver_levels(option, self._rules, self._most[name])
        if not complete:
            self.coarse.add(name)
        self.codes[name] = codes = codes if option.when is None else np.append(codes, np.nan)
        self.levels[name] = option.values_of(codes)
        self.selectors[name] = circuit.selector(len(codes))
        self._literals[name] = dict(zip(self.levels[name], self.selectors[name].equal, strict=True))
        return TableAxis(self.selectors[name], {name: option.column(codes), activity(name): ~np.isnan(codes)})

    def _coarsen(self, place: str, rule: Expression | None) -> None:
        options = [self._rules.by_name[name] for name in (rule.names if rule else self._most)]
        sizes = {o.name: min(o.size, self._most[o.name]) for o in options if o.ordered}
        widest = max(sizes.values(), default=0)
        if widest <= _FEWEST_LEVELS:
            cause = "relates too many values for the solver"
            raise InfluenceError(cause, where=place, fix="Split it into smaller conditions, or use fewer values.")
        self._most |= {name: min(64, int(widest) // 2) for name, size in sizes.items() if size > min(64, widest // 2)}

    @property
    def exact(self) -> bool:
        return not self.coarse

    def literal(self, name: str, value: Value | None) -> int:
        """The literal that says the option has this value. It is always false for a value that is not a level."""
        return self._literals[name].get(value, FALSE)

    @cached_property
    def _flat(self) -> tuple[np.ndarray, np.ndarray]:
        literals = np.array([literal for selector in self.selectors.values() for literal in selector.equal], int)
        return literals, np.concatenate([np.empty(0), *self.codes.values()])

    def row(self, model: Sequence[int]) -> np.ndarray:
        """The codes of a model, given as signed variables. A variable that it leaves out is false."""
        true = np.zeros(max(self.variables, len(model)) + 1, bool)
        signed = np.asarray(model, int)
        true[signed[(signed > 0) & (signed <= self.variables)]] = True
        literals, codes = self._flat
        return codes[true[np.abs(literals)] == (literals > 0)]

    def decode(self, model: Sequence[int]) -> Configuration:
        return {
            option.name: option.value(code) for option, code in zip(self._rules.options, self.row(model), strict=True)
        }

    def literals(self, row: np.ndarray) -> list[int]:
        """For each option, the literal of the level nearest to the row's code. NaN is inactive, or any level."""
        literals, codes = self._flat
        sizes = [len(levels) for levels in self.codes.values()]
        wanted = np.repeat(row, sizes)
        gaps = np.where(np.isnan(codes) & np.isnan(wanted), 0, np.nan_to_num(np.abs(codes - wanted), nan=np.inf))
        order = np.lexsort((gaps, np.repeat(np.arange(len(sizes)), sizes)))
        return literals[order[np.cumsum([0, *sizes])[:-1]]].tolist()


def _solver_levels(option: Option, rules: Rules, most: int) -> tuple[np.ndarray, bool]:
    """All codes, or a telling few of a wide range, in rising order; and whether no valid one is left out."""
    if not option.ordered or option.size <= most:
        return option.codes, True
    mentioning = [rule for rule in rules.constraints.values() if option.name in rule.names]
    own = [rule for rule in mentioning if len(rule.names) == 1]
    if own and option.size <= _MAX_SIEVED:
        codes = _sieve(option, own, option.codes)
        if len(codes) <= most:
            return codes, True
        spread = codes[np.linspace(0, len(codes) - 1, min(most, _GRID)).astype(int)]
    else:
        spread = np.array(option.grid(min(most, _GRID)), float)
    mentioning += [rule for rule in rules.conditions.values() if option.name in rule.names]
    named = [node.value for rule in mentioning for node in rule.tree.walk() if node.op == "const"]
    marks = np.array([value for value in named if isinstance(value, float)])
    nudge = 1e-6 * (option.high - option.low) if option.continuous else option.values[1] - option.values[0]
    # Constraints turn at the numbers they name, and tend to favour powers of two.
    powers = 2.0 ** np.arange(54 if mentioning and option.whole else 0)
    extra = np.concatenate([[option.code(option.default)], marks, marks - nudge, marks + nudge, powers])
    return _sieve(option, own, np.unique(np.concatenate([spread, option.nearest(extra)]))), False


def _sieve(option: Option, rules: list[Expression], codes: np.ndarray) -> np.ndarray:
    """Drop what the constraints on this option alone forbid. One code stays, so that they can be blamed."""
    kept = np.ones(len(codes), bool)
    for rule in rules:
        kept &= rule.allows({option.name: codes, activity(option.name): np.True_})
    return codes[kept] if kept.any() else codes[:1]
