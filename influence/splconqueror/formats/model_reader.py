"""SPL Conqueror's variability model. Its implicit `root` is not an option here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter
from typing import Any
from xml.etree.ElementTree import Element

from influence.core import InfluenceError, brief, listed, located, pick
from influence.formats.source import Source
from influence.formats.spaces.feature_tree import FeatureTree, Reading, clause
from influence.formats.tables.names import plain_name
from influence.space import Expression, Option, read_option, whole_if_possible
from influence.splconqueror.formats import arithmetic
from influence.splconqueror.formats.arithmetic import ROOT
from influence.splconqueror.formats.constraints import add_constraints, binary_option

MAX_STEPS = 10_000


def recognises(source: Source) -> bool:
    return source.has_root("vm")


def read(source: Source) -> Reading:
    model = source.xml
    tree = FeatureTree(model.get("name", ""))
    declared: dict[str, Element] = {}
    elements = _declared(model, "binaryOptions", declared, tree)
    binaries = {name: _Binary.of(name, position, element) for position, (name, element) in enumerate(elements)}
    for binary in _parents_first(binaries):
        # An option that is not optional is forced on only if it excludes nothing.
        mandatory = not binary.optional and not binary.excluded
        tree.feature(binary.name, binary.parent, mandatory=mandatory, flag=binary.flag)
    for name, element in _declared(model, "numericOptions", declared, tree):
        tree.add(numeric_option(name, element, tree))
        if _targets(element, "impliedOptions") or _targets(element, "excludedOptions"):
            tree.note(f"what the numeric option {name} implies or excludes has no effect.", "Use a mixed constraint.")
    without_effect = []
    for binary in binaries.values():
        with located(f"option {brief(binary.name)}"):
            without_effect += _add_relations(binary, binaries, tree)
    if without_effect:
        tree.note(
            f"as in SPL Conqueror, these exclusions have no effect: {listed(without_effect, 4)}.",
            "Give each target its own element, and make siblings both optional or both not.",
        )
    if miscased := [name for name in binaries if text_of(declared[name], "optional") in ("true", "TRUE")]:
        tree.note(f"as in SPL Conqueror, only True makes an option optional, so these are not: {listed(miscased)}.")
    add_constraints(model, tree)
    return tree.finish(list(declared))


def _declared(model: Element, section: str, seen: dict[str, Element], tree: FeatureTree) -> list[tuple[str, Element]]:
    found = []
    for element in model.iterfind(f"{section}/*"):
        name = plain_name(text_of(element, "name"))
        if not name:
            raise InfluenceError(f"an option in <{section}> has no name", fix="Give it a <name> of letters or digits.")
        if name in seen:
            tree.note(f"{name} is declared twice; the first declaration counts.")
        elif name != ROOT:
            seen[name] = element
            found.append((name, element))
    return found


def _targets(element: Element, tag: str) -> list[list[str]]:
    """Each child element, as the options that it lists between bars."""
    names = ([plain_name(word) for word in (child.text or "").split("|")] for child in element.iterfind(f"{tag}/*"))
    return [list(filter(None, alternatives)) for alternatives in names if any(alternatives)]


@dataclass(frozen=True)
class _Binary:
    name: str
    position: int
    parent: str | None
    optional: bool
    implied: list[list[str]]
    excluded: list[list[str]]
    flag: str | None

    @classmethod
    def of(cls, name: str, position: int, element: Element) -> _Binary:
        parent, output = plain_name(text_of(element, "parent")), text_of(element, "outputString")
        return cls(
            name,
            position,
            None if parent in ("", ROOT) else parent,
            text_of(element, "optional") == "True",
            _targets(element, "impliedOptions"),
            _targets(element, "excludedOptions"),
            "" if output == "noOutput" else output or None,
        )


def _parents_first(binaries: dict[str, _Binary]) -> list[_Binary]:
    order: TopologicalSorter[str] = TopologicalSorter()
    for name, binary in binaries.items():
        with located(f"option {brief(name)}"):
            order.add(name, *([pick(binaries, binary.parent, "parent").name] if binary.parent else []))
    try:
        return [binaries[name] for name in order.static_order()]
    except CycleError as error:
        raise InfluenceError(f"the parents form a circle: {listed(error.args[1])}", fix="Change one.") from None


def _add_relations(binary: _Binary, binaries: dict[str, _Binary], tree: FeatureTree) -> list[str]:
    """Returns the exclusions that SPL Conqueror passes over."""
    for targets in binary.implied:
        if ROOT not in targets:
            needed = [binary_option(target, tree) for target in targets]
            tree.require(f"{binary.name} needs {' or '.join(needed)}", clause(needed, [binary.name]))
    alternatives, without_effect = {binary.name}, []
    for targets in binary.excluded:
        other = binaries[binary_option(targets[0], tree)] if len(targets) == 1 and targets != [ROOT] else None
        if other is None or (other.parent == binary.parent and other.optional != binary.optional):
            without_effect.append(f"{binary.name} excludes {' | '.join(targets)}")
        elif other.parent == binary.parent and not binary.optional:
            alternatives.add(other.name)
        else:
            tree.require(f"{binary.name} excludes {other.name}", clause(off=sorted((binary.name, other.name))))
    if len(alternatives) > 1:
        tree.group(binary.parent, sorted(alternatives, key=lambda name: binaries[name].position), 1, 1)
    return without_effect


def text_of(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def numeric_option(name: str, element: Element, tree: FeatureTree) -> Option:
    """An optional one has its `deselectedFlag` as one more value, and as its default."""
    with located(f"option {brief(name)}"):
        off = [_number(text) for text in [text_of(element, "deselectedFlag")] if text]
        values = [_number(text) for text in text_of(element, "values").split(";") if text.strip()]
        spec: dict[str, Any] = {"values": values} if values else _stepped(name, element, tree, must_list=bool(off))
        if "values" in spec:
            spec["values"] = sorted({*spec["values"], *off})
        prefix, postfix = (_affix(element, *tags) for tags in (["prefix"], ["postfix", "postFix"]))
        if not prefix and text_of(element, "outputString").startswith("-"):  # as other tools write this format
            prefix = _affix(element, "outputString")
        extra = ({"default": off[0]} if off else {}) | ({"flag": f"{prefix}{{}}{postfix}"} if prefix or postfix else {})
        return read_option(name, spec | extra)


def _affix(element: Element, *tags: str) -> str:
    """A space at the end of `--level ` is meant; the layout of an empty element is not."""
    text = next((text for tag in tags if (text := element.findtext(tag) or "").strip()), "")
    return text.strip() if "\n" in text else text


def _number(text: str) -> float:
    if not math.isfinite(number := arithmetic.read_number(text)):
        raise InfluenceError(f"{brief(text.strip())} is not a number", fix="Correct it.")
    return whole_if_possible(number)


def _stepped(name: str, element: Element, tree: FeatureTree, must_list: bool) -> dict[str, Any]:
    low, high = _number(text_of(element, "minValue") or "0"), _number(text_of(element, "maxValue") or "10")
    if low >= high:
        return {"values": [low]} if low == high else {"min": low, "max": high}
    text = text_of(element, "stepFunction") or "n + 1"
    raw_name = text_of(element, "name")
    function = arithmetic.parse(text if raw_name == name else text.replace(raw_name, "n"), {name, "n"})
    if function.regroups():
        tree.note(f"the step function of {name} groups from the right, as in SPL Conqueror: 8 / 4 * 2 is 1.")
    step = _constant_step(function)
    if step and not must_list and round(low, 3) == low:
        start, stride = Decimal(repr(low)), Decimal(repr(step))
        last = whole_if_possible(float(start + stride * math.ceil((Decimal(repr(high)) - start) / stride)))
        spec: dict[str, Any] = {"min": low, "max": last, "step": step}
    else:
        values = _walk(Expression(arithmetic.expression_text(function, lambda _: "n")), low, high)
        spec, last = {"values": values}, values[-1]
    if last > high:
        tree.note(f"the last step of {name} reaches {last}, past its maxValue of {high}; SPL Conqueror keeps it too.")
    return spec


def _constant_step(function: arithmetic.Sum) -> float | None:
    """The `c` of `n + c`. Such a range need not be walked, so it may have any length."""
    parts: Sequence[object] = [product.factors[0][0] for product in function.products if len(product.factors) == 1]
    steps = [part for part in parts if isinstance(part, float) and part > 0 and round(part, 3) == part]
    is_linear = len(function.products) == len(parts) == 2 and steps and any(isinstance(part, str) for part in parts)
    return whole_if_possible(steps[0]) if is_linear else None


def _walk(function: Expression, low: float, high: float) -> list[float]:
    values = [low]
    while values[-1] < high:
        following = round(float(function.evaluate({"n": float(values[-1])})), 3)
        if not values[-1] < following < math.inf:
            cause = f"the step function leads from {values[-1]} to {following:g}"
            raise InfluenceError(cause, fix="It must rise by at least 0.001 at each step.")
        if len(values) >= MAX_STEPS:
            raise InfluenceError(f"more than the limit of {MAX_STEPS:,} steps", fix="Use larger steps, or n + c.")
        values.append(whole_if_possible(following))
    return values
