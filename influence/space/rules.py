"""A space's conditions and constraints: checked against its options, and evaluated on whole matrices."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean, located
from influence.space.expr.expression import LOGIC, TESTS, Expression, activity
from influence.space.expr.syntax import Node
from influence.space.options.base import Option

_CHUNK_CELLS = 1 << 24
_OF_ORDERINGS = "Write before(order, 'i', 'k'), position(order, 'i') < 2, order[0] == 'i' or order == 'k,i,j'."


class Columns(Mapping[str, Any]):
    """A matrix as expressions read it. A column is converted when first used."""

    def __init__(self, options: Sequence[Option], positions: Mapping[str, int], matrix: np.ndarray) -> None:
        self._options, self._positions, self._matrix = options, positions, matrix
        self._known: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._known:
            inner = name[len("active(") : -1]
            if name == activity(inner) and name not in self._positions:
                return ~np.isnan(self._matrix[:, self._positions[inner]])
            owner, _, item = name.partition("\0")
            if name not in self._positions and (one := self._options[self._positions[owner]]).items:
                return one.places(self._matrix[:, self._positions[owner]])[:, one.items.index(item)]
            position = self._positions[name]
            self._known[name] = self._options[position].column(self._matrix[:, position])
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class Rules:
    def __init__(self, options: Sequence[Option], constraints: Mapping[str, str | Expression]) -> None:
        self.options = tuple(options)
        self.by_name = {option.name: option for option in options}
        self.positions = {option.name: position for position, option in enumerate(options)}
        self.constraints = {name: self._read(text, f"constraint {brief(name)}") for name, text in constraints.items()}
        conditions = {o.name: self._read(o.when, f"{o.place}, when") for o in options if o.when is not None}
        self.conditions = _parents_first(conditions)
        self.ties = [set(rule.names) for rule in self.constraints.values()]  # the options that each rule relates
        self.ties += [{name, *rule.names} for name, rule in self.conditions.items()]
        self.mentioned = {name for rule in (*self.constraints.values(), *conditions.values()) for name in rule.names}
        self._gather_domains()
        self._gather_clauses()

    def _read(self, text: object, where: str) -> Expression:
        with located(where):
            if not isinstance(text, str | Expression):
                raise InfluenceError(f"must be text in quotes, not {brief(text)}", fix='Write it as "a + b > 0".')
            expression = Expression(text) if isinstance(text, str) else text
            expression.check_names(self.by_name, "option")
            if not self._plain(expression):
                check_types(expression, self.by_name)
        return expression

    def _plain(self, expression: Expression) -> bool:
        """Whether it has only booleans and no text, and so no types to confuse."""
        quoted = any(sign in expression.text for sign in "'\",[")
        return not quoted and all(self.by_name[name].boolean for name in expression.names)

    def _gather_domains(self) -> None:
        """Booleans, and options whose codes are a run of whole numbers, are checked all at once."""
        others = [at for at, o in enumerate(self.options) if not o.boolean or o.size != 2]
        runs = {at: ends for at in others if (ends := _run_of(self.options[at]))}
        self._runs, self._run_ends = list(runs), np.array(list(runs.values()), float).reshape(-1, 2).T
        self._irregular = [at for at in others if at not in runs]

    def _gather_clauses(self) -> None:
        """Feature models have thousands of plain clauses, which are checked all at once."""
        clauses = {name: self._clause(rule.tree, True) for name, rule in self.constraints.items()}
        plain = {name: clause for name, clause in clauses.items() if clause}
        self._clause_names = list(plain)
        self._others = {name: rule for name, rule in self.constraints.items() if name not in plain}
        self._literals = np.array([literal for clause in plain.values() for literal in clause], int).reshape(-1, 2)
        self._starts = np.cumsum([0, *map(len, plain.values())])[:-1]

    def _clause(self, node: Node, positive: bool) -> list[tuple[int, bool]] | None:
        if node.op == "name" and self.by_name[node.value].boolean:
            return [(self.positions[node.value], positive)]
        if node.op == "not":
            return self._clause(node.args[0], not positive)
        if node.op != ("or" if positive else "and"):
            return None
        parts = [self._clause(arg, positive) for arg in node.args]
        return [literal for part in parts for literal in part or ()] if all(parts) else None

    def columns(self, matrix: np.ndarray) -> Columns:
        return Columns(self.options, self.positions, matrix)

    def active(self, name: str, matrix: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.conditions[name].holds(self.columns(matrix)), len(matrix))

    def outside(self, matrix: np.ndarray) -> np.ndarray:
        """The cells whose code the option does not have, or that are empty or filled against its condition."""
        wrong = (matrix != 0) & (matrix != 1)
        codes, (lows, highs) = matrix[:, self._runs], self._run_ends
        wrong[:, self._runs] = np.clip(np.rint(codes), lows, highs) != codes
        for position in self._irregular:
            wrong[:, position] = ~self.options[position].allows(matrix[:, position])
        for name in self.conditions:
            position = self.positions[name]
            wrong[:, position] = np.where(self.active(name, matrix), wrong[:, position], ~np.isnan(matrix[:, position]))
        return wrong

    def broken(self, matrix: np.ndarray) -> Iterator[tuple[Sequence[str], np.ndarray]]:
        """Names of constraints, and for each row which of them it breaks."""
        if self._clause_names:
            # Eight rows share a byte, and each literal's bytes lie together.
            on = np.packbits(matrix == 1, axis=0).T[self._literals[:, 0]]
            met = np.bitwise_or.reduceat(np.where(self._literals[:, 1:], on, ~on), self._starts)
            yield self._clause_names, np.unpackbits(met, axis=1, count=len(matrix)).T == 0
        columns = self.columns(matrix)
        for name, rule in self._others.items():
            yield [name], ~np.broadcast_to(rule.allows(columns), len(matrix))[:, None]

    def satisfied(self, matrix: np.ndarray) -> np.ndarray:
        """The rows that break no constraint."""
        good = np.ones(len(matrix), bool)
        size = max(1, _CHUNK_CELLS // max(1, len(self._literals)))
        for start in range(0, len(matrix), size):
            part = good[start : start + size]
            for _, broken in self.broken(matrix[start : start + size]):
                part &= ~broken.any(axis=1)
                if not part.any():
                    break
        return good

    def allow_change(self, name: str, matrix: np.ndarray) -> np.ndarray:
        """Which rows are valid, of rows that differ from a valid one only in the value of this active option."""
        good, columns = self.by_name[name].allows(matrix[:, self.positions[name]]), self.columns(matrix)
        for rule in self.constraints.values():
            if name in rule.names:
                good &= rule.allows(columns)
        for child, condition in self.conditions.items():
            if name in condition.names:
                good &= condition.holds(columns) != np.isnan(matrix[:, self.positions[child]])
        return good


def _run_of(option: Option) -> tuple[int, int] | None:
    """The first and the last code, if the option has every whole number between them."""
    if option.categorical:
        return 0, len(option.values) - 1
    return (option.low, option.high) if option.whole and option.high - option.low + 1 == option.size else None


def _parents_first(conditions: dict[str, Expression]) -> dict[str, Expression]:
    try:
        order = list(TopologicalSorter({name: rule.names for name, rule in conditions.items()}).static_order())
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise InfluenceError(f"the `when` conditions form a circle: {circle}", fix="Remove one of them.") from None
    return {name: conditions[name] for name in order if name in conditions}


def check_types(expression: Expression, options: Mapping[str, Option]) -> None:
    """Refuse what would quietly be false for ever: a misspelt level, or text used as a number or a truth."""

    def is_text(node: Node) -> bool:
        if node.op == "name":
            option = options[node.value]
            return bool(option.items) or (option.categorical and all(type(v) is str for v in option.values))
        return node.op == "const" and isinstance(node.value, str)

    def refuse(node: Node, use: str) -> None:
        cause = f"{brief(node.value)} is text, and cannot be {use} in {brief(expression.text)}"
        raise InfluenceError(cause, fix="Compare a choice with a level in quotes, as in solver == 'cg'.")

    for node in Node("and", (expression.tree,)).walk():
        if node.op == "position":
            _check_item(options[node.args[0].value], node.args[1].value, expression)
        elif node.op in ("==", "!="):
            _check_orderings(node, options, expression)
            for name, other in (node.args, node.args[::-1]):
                if name.op == "name" and other.op == "const":
                    _check_level(options[name.value], other.value, expression)
        elif node.op != "active":
            if any(_is_ordering(arg, options) for arg in node.args):
                raise InfluenceError(f"{brief(expression.text)} misuses a permutation", fix=_OF_ORDERINGS)
            for arg in filter(is_text, node.args[:1] if node.op == "if" else node.args):
                refuse(arg, "a condition" if node.op in LOGIC else "ordered" if node.op in TESTS else "computed with")


def _is_ordering(node: Node, options: Mapping[str, Option]) -> bool:
    return node.op == "name" and bool(options[node.value].items)


def _check_item(option: Option, item: str, expression: Expression) -> None:
    if not option.items:
        cause = f"{option.name} is not a permutation in {brief(expression.text)}"
        raise InfluenceError(cause, fix='Declare it as { permutation = ["i", "j", "k"] }.')
    if item not in option.items:
        cause = f"{option.name} has no item {brief(item)} in {brief(expression.text)}"
        raise InfluenceError(cause, fix=did_you_mean(item, option.items))


def _check_orderings(test: Node, options: Mapping[str, Option], expression: Expression) -> None:
    """A permutation equals an ordering in quotes, or another of the same items. A place must be one that it has."""
    sides = [options[arg.value] if arg.op == "name" else None for arg in test.args]
    items = {frozenset(one.items if one else ()) for one in sides}
    if len(items) > 1 and all(arg.op != "const" for arg in test.args):
        raise InfluenceError(f"{brief(expression.text)} misuses a permutation", fix=_OF_ORDERINGS)
    position, place = test.args
    option = options[position.args[0].value] if position.op == "position" and place.op == "const" else None
    if option and option.items and place.value not in range(len(option.items)):
        cause = f"{option.name} has no place {str(place.value).removesuffix('.0')} in {brief(expression.text)}"
        raise InfluenceError(cause, fix=f"Its places are 0 to {len(option.items) - 1}.")


def _check_level(option: Option, value: object, expression: Expression) -> None:
    if value not in option.values if option.categorical else isinstance(value, str):
        if option.items:
            cause = f"{option.name} is never {brief(value)} in {brief(expression.text)}"
            raise InfluenceError(cause, fix=f"It takes {option.domain}, written as {option.default!r}.")
        hint = did_you_mean(value, option.values) if option.categorical else "Give a number, unquoted."
        raise InfluenceError(f"{option.name} is never {brief(value)} in {brief(expression.text)}", fix=hint)
