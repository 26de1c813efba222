"""Constraints as SPL Conqueror writes them."""

from __future__ import annotations

from influence.formats.splconqueror.arithmetic import number_text
from influence.formats.splconqueror.formula_writer import difference_text
from influence.formats.splconqueror.layout import Layout, Numeric, is_switch
from influence.space import COMPARISONS, Configuration, Node

Constraint = tuple[str, str, str]
"""The section, the value of `req` if it has one, and the text."""


def comparison(node: Node, layout: Layout) -> Constraint | None:
    """A comparison of sums and products of numbers, which may apply only while some booleans are on."""
    parts = node.args if node.op == "or" else (node,)
    tests = [part for part in parts if part.op in COMPARISONS]
    guards = [part.args[0].value for part in parts if part.op == "not" and part.args[0].op == "name"]
    if len(tests) != 1 or len(parts) != len(guards) + 1 or not tests[0].names:
        return None
    left, right = (_arithmetic(side, layout) for side in tests[0].args)
    if left is None or right is None or not all(is_switch(layout.space[name]) for name in guards):
        return None
    text = f"{' * '.join([*(layout.names[name] for name in guards), left])} {tests[0].op.replace('==', '=')} {right}"
    return ("mixedConstraints", "all", text) if guards else ("nonBooleanConstraints", "", text)


def _arithmetic(node: Node, layout: Layout) -> str | None:
    """Every sum has its own brackets, as SPL Conqueror's grouping cannot be relied on."""
    if node.op == "name":
        option = layout.space[node.value]
        return layout.names[node.value] if option.kind == "numeric" and option.when is None else None
    if node.op == "const":
        return number_text(node.value) if isinstance(node.value, float) else None
    found = [_arithmetic(arg, layout) for arg in node.args]
    parts = [part for part in found if part is not None]
    if node.op not in ("+", "*", "neg") or len(parts) < len(found):
        return None
    return {"+": f"( {' + '.join(parts)} )", "*": " * ".join(parts), "neg": f"( 0 - {parts[0]} )"}[node.op]


def forbidding(conflict: Configuration, layout: Layout) -> Constraint:
    """A clause, or with numbers a sum that is 0 only at the forbidden combination."""
    on, off, squares = [], [], []
    for name, value in conflict.items():
        option, item = layout.space[name], layout.by_name.get(layout.names[name])
        if isinstance(item, Numeric):
            distance = difference_text(item.name, item.off if value is None else float(value))
            squares.append(f"{distance} * {distance}")
        elif value is None or (is_switch(option) and not value):
            off.append(layout.names[name])
        else:
            on.append(layout.levels.get((layout.space.index(name), option.code(value)), layout.names[name]))
    if not squares:
        return "booleanConstraints", "", " | ".join([*(f"!{name}" for name in on), *off]) or "!root"
    total = " + ".join([*(f"( 1 - {name} )" for name in on if off), *off, *squares])
    if off:
        return "mixedConstraints", "none", f"{total} > 0"
    if on:
        return "mixedConstraints", "all", f"{' * '.join(on)} * ( {total} ) > 0"
    return "nonBooleanConstraints", "", f"{total} > 0"
