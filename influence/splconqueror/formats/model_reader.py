"""SPL Conqueror's variability model. Its implicit `root` is not an option here."""

from __future__ import annotations

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from influence.core import InfluenceError, brief, listed, located, pick
from influence.formats.source import Source
from influence.formats.spaces.feature_tree import FeatureTree, Reading, clause
from influence.formats.splconqueror.arithmetic import ROOT, plain_name
from influence.splconqueror.formats.constraints import add_constraints, binary_option
from influence.splconqueror.formats.numeric_options import numeric_option, text_of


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
