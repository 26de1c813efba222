"""A space as lists of levels and forbidden combinations of them, which any format with clauses can hold."""

from collections.abc import Iterator
from dataclasses import replace

from influence.core import InfluenceError, Notice, listed
from influence.space import (
    BooleanOption,
    Configuration,
    DiscreteOption,
    Expression,
    Node,
    Option,
    Space,
    Value,
    quote_name,
)

MAX_CONFLICTS = 20_000
_GRID = 64


class Conflicts:
    """`levels` ends with None for an option that can be inactive. A wide range is cut down to a grid."""

    def __init__(self, space: Space, most_levels: int) -> None:
        self.notices: list[Notice] = []
        wide = [option.name for option in space.options if option.ordered and option.size > most_levels]
        if wide:
            self.notices.append(lost(f"only a grid of at most {_GRID} values is written for {listed(wide)}."))
        self._options = {option.name: _on_grid(option) if option.name in wide else option for option in space.options}
        self.levels: dict[str, list[Value | None]] = {
            name: [*option.values, *[None] * (option.when is not None)] for name, option in self._options.items()
        }
        self.rules = dict(space.constraints)
        for name, condition in space.rules.conditions.items():
            self.rules[f"when of {name}"] = Expression(f"(1 if ({condition}) else 0) == active({quote_name(name)})")

    def of(self, name: str) -> list[Configuration]:
        """The combinations that one rule forbids. None has an option too many."""
        rule = self.rules[name]
        if (plain := self._plain(rule.tree)) is not None:
            return [dict(plain)] if len(dict(plain)) == len(set(plain)) else []
        try:
            found = self._search(rule)
        except InfluenceError:
            found = None
        if found is None:
            message = f"the rule {name!r} needs more than {MAX_CONFLICTS:,} clauses and is left out"
            self.notices.append(lost(f"{message}, so the file allows too much."))
        return found or []

    def _plain(self, node: Node) -> list[tuple[str, bool]] | None:
        """Most constraints of a feature model are one clause already."""
        found = []
        for part in node.args if node.op == "or" else [node]:
            inner = part.args[0] if part.op == "not" else part
            if inner.op != "name" or self.levels[inner.value] != [False, True]:
                return None
            found.append((inner.value, part.op == "not"))
        return found if all(self._options[name].boolean for name, _ in found) else None

    def _search(self, rule: Expression) -> list[Configuration] | None:
        """Find a combination that breaks the rule and is not yet forbidden, trim it, forbid it, and go on."""
        from pysat.solvers import Solver

        cnf = Space(self._unbound(rule.names), {"rule": rule}).cnf
        if not cnf.exact:
            return None
        found: list[Configuration] = []
        with Solver("glucose4", cnf.clauses) as holds, Solver("glucose4", cnf.definitions) as breaks:
            for clause in cnf.asserted["rule"]:
                while breaks.solve([-literal for literal in clause]):
                    whole = cnf.decode(breaks.get_model())
                    literals = {name: cnf.literal(name, whole[name]) for name in rule.names}
                    for name in rule.names:
                        if not holds.solve([literal for other, literal in literals.items() if other != name]):
                            del literals[name]
                    found.append({name: whole[name] for name in literals})
                    if len(found) > MAX_CONFLICTS:
                        return None
                    if not literals:
                        return found[-1:]
                    breaks.add_clause([-literal for literal in literals.values()])
        return found

    def _unbound(self, names: tuple[str, ...]) -> Iterator[Option]:
        """The options, each free to be inactive whatever its own condition says, as that is a rule of its own."""
        for name in names:
            option = self._options[name]
            if option.when is not None:
                yield BooleanOption(f"\0{name}")
            yield option if option.when is None else replace(option, when=quote_name(f"\0{name}"))


def _on_grid(option: Option) -> Option:
    return DiscreteOption.like(option, option.grid(_GRID), default=None)


def lost(message: str) -> Notice:
    return Notice("lost", message)


def unheld_details(space: Space, *details: str) -> list[Notice]:
    """Name the options that have a default, a role, a unit or a flag, where the target has no place for it."""
    has = {
        "defaults": lambda option: option.default != option.low,
        "input roles": lambda option: option.role == "input",
        "units": lambda option: bool(option.unit),
        "flags": lambda option: bool(option.flag),
        "logarithmic scales": lambda option: option.log,
    }
    found = {detail: [option.name for option in space.options if has[detail](option)] for detail in details}
    return [lost(f"the format has no {detail}: {listed(names, 6)}.") for detail, names in found.items() if names]
