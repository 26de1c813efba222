"""SPL Conqueror's variability model."""

import itertools
import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from influence.core import Notice, listed
from influence.formats.spaces.conflicts import Conflicts, lost, unheld_details
from influence.space import COMPARISONS, Configuration, Node, Space, Value
from influence.splconqueror.formats.arithmetic import number_text
from influence.splconqueror.formats.formula_writer import difference_text
from influence.splconqueror.formats.layout import Binary, Numeric, OptionLayout, is_switch

_MOST_LEVELS = 4096
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

Conflict = frozenset[tuple[str, Value | None]]
Constraint = tuple[str, str, str]
"""The section, the value of `req` if it has one, and the text."""


def splconqueror_text(space: Space) -> tuple[str, list[Notice]]:
    layout, conflicts = OptionLayout(space), Conflicts(space, _MOST_LEVELS)
    direct = {name: comparison(rule.tree, layout) for name, rule in conflicts.rules.items()}
    forbidden = {frozenset(c.items()): c for name in conflicts.rules if not direct[name] for c in conflicts.of(name)}
    forbidden |= {
        frozenset({(option.name, True)}): {option.name: True}
        for option in space.options
        if is_switch(option) and True not in option.values
    }
    alternatives = _alternatives(space, forbidden)
    model = Element("vm", name=space.name or "model")
    binaries, numerics = SubElement(model, "binaryOptions"), SubElement(model, "numericOptions")
    for binary in layout.binaries:
        binaries.append(_binary(binary, layout, alternatives))
    for numeric in layout.numerics:
        numerics.append(_numeric(numeric, conflicts.levels[space.names[numeric.column]]))
    _add_constraints(model, [*filter(None, direct.values()), *(forbidding(c, layout) for c in forbidden.values())])
    ElementTree.indent(model)
    text = _NOT_XML.sub("", ElementTree.tostring(model, "unicode")) + "\n"
    return text, _changes(layout) + conflicts.notices


def _alternatives(space: Space, forbidden: dict[Conflict, dict]) -> dict[str, tuple[str | None, Sequence[str]]]:
    """The parent and the group of each boolean that can be written as an alternative. Its conflicts are taken out."""
    found: dict[str, tuple[str | None, Sequence[str]]] = {}
    for group in space.groups:
        if not all(is_switch(space[name]) and not space[name].constant for name in group):
            continue
        none_on = frozenset((name, False) for name in group)
        apart = [frozenset({(one, True), (other, True)}) for one, other in itertools.combinations(group, 2)]
        parents = [name for conflict in forbidden if none_on < conflict for name, _ in conflict - none_on]
        for parent in [None, *(name for name in parents if is_switch(space[name]))]:
            needed = [*apart, none_on]
            if parent:
                needed = [*apart, none_on | {(parent, True)}, *(frozenset({(m, True), (parent, False)}) for m in group)]
            if all(conflict in forbidden for conflict in needed) and not _descends(parent, group, found):
                found |= dict.fromkeys(group, (parent, group))
                for conflict in needed:
                    del forbidden[conflict]
                break
    return found


def _descends(name: str | None, group: Sequence[str], found: dict[str, tuple[str | None, Sequence[str]]]) -> bool:
    while name is not None and name not in group:
        name = found.get(name, (None,))[0]
    return name is not None


def _option(name: str, parent: str | None, excluded: Sequence[str], **texts: str) -> Element:
    element = Element("configurationOption")
    for tag, text in {"name": name, "outputString": "", "prefix": "", "postfix": "", "parent": parent or ""}.items():
        SubElement(element, tag).text = texts.pop(tag, text)
    SubElement(element, "impliedOptions")
    exclusions = SubElement(element, "excludedOptions")
    for other in excluded:
        SubElement(exclusions, "option").text = other
    for tag, text in texts.items():
        SubElement(element, tag).text = text
    return element


def _binary(binary: Binary, layout: OptionLayout, alternatives: dict[str, tuple[str | None, Sequence[str]]]) -> Element:
    option = layout.space.options[binary.column]
    parent, optional = binary.parent, False
    siblings: list[str] = []
    if binary.parent:
        siblings = [layout.levels[binary.column, option.code(value)] for value in option.values]
    elif option.name in alternatives:
        above, group = alternatives[option.name]
        parent, siblings = above and layout.names[above], [layout.names[name] for name in group]
    else:
        optional = False in option.values if is_switch(option) else option.when is not None
    output = "noOutput" if binary.output == "" else binary.output or ""
    excluded = [name for name in siblings if name != binary.name]
    return _option(binary.name, parent, excluded, outputString=output, optional=str(optional))


def _numeric(numeric: Numeric, levels: Sequence[Value | None]) -> Element:
    values = [number_text(value) for value in sorted(numeric.off if v is None else float(v) for v in levels)]
    ends = {"minValue": values[0], "maxValue": values[-1], "values": ";".join(values)}
    return _option(numeric.name, None, (), prefix=numeric.prefix, postfix=numeric.postfix, **ends)


def _add_constraints(model: Element, constraints: list[Constraint]) -> None:
    tags = ("booleanConstraints", "nonBooleanConstraints", "mixedConstraints")
    sections = {tag: SubElement(model, tag) for tag in tags}
    for tag, requires, text in constraints:
        SubElement(sections[tag], "constraint", {"req": requires, "exprKind": "pos"} if requires else {}).text = text


def _changes(layout: OptionLayout) -> list[Notice]:
    space = layout.space
    changes = {
        "the format's names have only letters, digits and _, so these are renamed": layout.renamed,
        "the format has no choices, so these become groups of alternatives": [
            binary.name for binary in layout.binaries if binary.code is None
        ],
        "the format has no inactive numbers, so one more value stands for that": [
            f"{numeric.name} = {numeric.off}" for numeric in layout.numerics if space.options[numeric.column].when
        ],
    }
    notices = [lost(f"{change}: {listed(names, 6)}.") for change, names in changes.items() if names]
    return notices + unheld_details(space, "defaults", "input roles", "units", "logarithmic scales")


def comparison(node: Node, layout: OptionLayout) -> Constraint | None:
    """A comparison of sums and products of numbers, which may apply only while some booleans are on."""
    parts = node.args if node.op == "or" else (node,)
    tests = [part for part in parts if part.op in COMPARISONS]
    guards = [part.args[0].value for part in parts if part.op == "not" and part.args[0].op == "name"]
    if len(tests) != 1 or len(parts) != len(guards) + 1 or not tests[0].names:
        return None
    left, right = (_arithmetic(side, layout) for side in tests[0].args)
    if left is None or right is None or not all(is_switch(layout.space[name]) for name in guards):
        return None
    # Both sides times a factor that is 0 for an inactive number, and else positive: the comparison then holds there.
    conditional = [layout.by_name[layout.names[name]] for name in tests[0].names if layout.space[name].when is not None]
    if conditional and tests[0].op not in ("<=", ">=", "=="):
        return None
    factors = [difference_text(one.name, one.off) for one in conditional if isinstance(one, Numeric)]
    left, right = (" * ".join([*factors, side]) for side in (left, right))
    text = f"{' * '.join([*(layout.names[name] for name in guards), left])} {tests[0].op.replace('==', '=')} {right}"
    return ("mixedConstraints", "all", text) if guards else ("nonBooleanConstraints", "", text)


def _arithmetic(node: Node, layout: OptionLayout) -> str | None:
    """Every sum has its own brackets, as SPL Conqueror's grouping cannot be relied on."""
    if node.op == "name":
        return layout.names[node.value] if layout.space[node.value].ordered else None
    if node.op == "const":
        return number_text(node.value) if isinstance(node.value, float) else None
    found = [_arithmetic(arg, layout) for arg in node.args]
    parts = [part for part in found if part is not None]
    if node.op not in ("+", "*", "neg") or len(parts) < len(found):
        return None
    return {"+": f"( {' + '.join(parts)} )", "*": " * ".join(parts), "neg": f"( 0 - {parts[0]} )"}[node.op]


def forbidding(conflict: Configuration, layout: OptionLayout) -> Constraint:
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
