"""FeatureIDE's model.xml."""

from xml.etree.ElementTree import Element

from influence.core import InfluenceError, located, pick
from influence.formats.source import Source
from influence.formats.spaces.feature_tree import FeatureTree, Reading
from influence.formats.spaces.logic import check_depth
from influence.space import quote_name

_FEATURES = ("and", "or", "alt", "feature")
_REMARKS = ("description", "graphics", "tags", "property", "attribute")
_JOINED = {"conj": " and ", "disj": " or "}
_SHAPES = {"not": "not {}", "imp": "not {} or {}", "eq": "{} == {}"}


def recognises(source: Source) -> bool:
    return source.has_root("featureModel", "extendedFeatureModel")


def read(source: Source) -> Reading:
    tree = FeatureTree()
    waiting: list[tuple[Element, Element | None]] = [(root, None) for root in _features(source.xml.find("struct"))]
    groups = []
    while waiting:
        element, parent = waiting.pop()
        # Inside an or-group or an alternative, the attribute is left over from editing and means nothing.
        mandatory = parent is None or (parent.tag not in ("or", "alt") and element.get("mandatory") == "true")
        tree.feature(_name(element), None if parent is None else _name(parent), mandatory=mandatory)
        waiting += [(child, element) for child in reversed(_features(element))]
        groups += [element] * (element.tag in ("or", "alt"))
    for group in groups:
        tree.group(_name(group), [_name(child) for child in _features(group)], 1, 1 if group.tag == "alt" else None)
    for number, rule in enumerate(source.xml.iterfind("constraints/rule"), 1):
        with located(f"rule {number}"):
            for operand in _operands(rule):
                tree.require(f"rule {number}", _condition(operand, tree, 0))
    return tree.finish()


def _features(element: Element | None) -> list[Element]:
    return [] if element is None else [child for child in element if child.tag in _FEATURES]


def _name(element: Element) -> str:
    if not (name := element.get("name", "").strip()):
        raise InfluenceError(f"a <{element.tag}> has no name", fix="Give it one.")
    return name


def _operands(element: Element) -> list[Element]:
    """FeatureIDE nests a long clause two operands at a time, so the same operator inside is flattened."""
    operands, waiting = [], list(reversed(element))
    while waiting:
        child = waiting.pop()
        if child.tag == element.tag and child.tag in _JOINED:
            waiting += reversed(child)
        elif child.tag not in _REMARKS:
            operands.append(child)
    return operands


def _condition(element: Element, tree: FeatureTree, depth: int) -> str:
    if element.tag == "var":
        return quote_name(pick(tree.options, (element.text or "").strip(), "feature").name)
    check_depth(depth)
    operands = _operands(element)
    parts = [_condition(operand, tree, depth + 1) for operand in operands]
    parts = [part if operand.tag == "var" else f"({part})" for operand, part in zip(operands, parts, strict=True)]
    if parts and element.tag in _JOINED:
        return _JOINED[element.tag].join(parts)
    if parts and element.tag == "atmost1":
        return f"{' + '.join(parts)} <= 1"
    if element.tag in _SHAPES and _SHAPES[element.tag].count("{}") == len(parts):
        return _SHAPES[element.tag].format(*parts)
    fix = "A rule is made of var, not, conj, disj, imp, eq and atmost1."
    raise InfluenceError(f"<{element.tag}> with {len(parts)} operands is not a condition", fix=fix)
