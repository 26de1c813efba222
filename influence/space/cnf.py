"""A space as clauses for SAT solvers and model counters."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from influence.core import InfluenceError, brief
from influence.space.circuit import FALSE, Circuit, Selector, TooLargeError
from influence.space.expression import Expression, activity
from influence.space.levels import MAX_LEVELS, solver_levels
from influence.space.option import Configuration, Value
from influence.space.rules import Rules
from influence.space.translate import Axis, Translator

_FEWEST_LEVELS = 8


class Cnf:
    """Clauses whose models are the valid configurations, one to one. Variable 1 is always true.

    `codes[name]` and `levels[name]` are an option's values, with NaN or None last if it is conditional. The options
    in `coarse` had too many values and were put on a grid, so some valid configurations have no model.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._most = dict.fromkeys(rules.by_name, MAX_LEVELS)
        while blocked := self._build():
            self._coarsen(*blocked)

    def _build(self) -> tuple[str, Expression | None] | None:
        """Make the clauses, or return the rule at which they grew too large."""
        circuit = Circuit()
        self.codes: dict[str, np.ndarray] = {}
        self.levels: dict[str, list[Value | None]] = {}
        self.selectors: dict[str, Selector] = {}
        self._literals: dict[str, dict[Value | None, int]] = {}
        self.coarse: set[str] = set()
        self.asserted: dict[str, list[list[int]]] = {}
        place, rule = "the options", None
        try:
            axes = {name: self._axis(name, circuit) for name in self._rules.by_name}
            booleans = [option.name for option in self._rules.options if option.kind == "boolean"]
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

    def _axis(self, name: str, circuit: Circuit) -> Axis:
        option = self._rules.by_name[name]
        codes, complete = solver_levels(option, self._rules, self._most[name])
        if not complete:
            self.coarse.add(name)
        self.codes[name] = codes = codes if option.when is None else np.append(codes, np.nan)
        self.levels[name] = option.values_of(codes)
        self.selectors[name] = circuit.selector(len(codes))
        self._literals[name] = dict(zip(self.levels[name], self.selectors[name].equal, strict=True))
        return Axis(self.selectors[name], {name: option.column(codes), activity(name): ~np.isnan(codes)})

    def _coarsen(self, place: str, rule: Expression | None) -> None:
        options = [self._rules.by_name[name] for name in (rule.names if rule else self._most)]
        sizes = {o.name: min(o.size, self._most[o.name]) for o in options if o.kind == "numeric"}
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
