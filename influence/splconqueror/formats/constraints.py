"""SPL Conqueror's three kinds of constraint, rewritten in our expression language."""

import re
from functools import partial
from xml.etree.ElementTree import Element

from influence.core import InfluenceError, brief, located, pick
from influence.formats.spaces.feature_tree import FeatureTree, clause
from influence.formats.spaces.logic import translate_logic
from influence.formats.tables.names import plain_name
from influence.space import quote_name
from influence.splconqueror.formats import arithmetic
from influence.splconqueror.formats.arithmetic import ROOT

_COMPARISON = re.compile(r"(>=|<=|!=|==|=|>|<)")
_WORD = re.compile(r"<=>|=>|->|&&|\|\||[!~&|()-]|[^\s!~&|()](?:(?!->)[^!~&|()<=>])*")
_SPELLINGS = {"-": "!", "~": "!", "&&": "&", "||": "|", "->": "=>"}
_OPPOSITE = {">=": "<", "<=": ">", "!=": "==", "==": "!=", ">": "<=", "<": ">="}


def add_constraints(model: Element, tree: FeatureTree) -> None:
    for section in ("booleanConstraints", "nonBooleanConstraints", "mixedConstraints"):
        for element in model.iterfind(f"{section}/*"):
            if text := " ".join((element.text or "").split()):
                with located(f"constraint {brief(text)}"):
                    rule = _logic(text, tree) if section == "booleanConstraints" else _comparison(text, element, tree)
                tree.require(f"not ({text})" if _attributes(element)[1] == "neg" else text, rule)
    if model.find("numericConstraints/*") is not None:
        tree.note("<numericConstraints> is skipped, as in SPL Conqueror.", "Name it nonBooleanConstraints to apply it.")


def _logic(text: str, tree: FeatureTree) -> str:
    """Other tools write this format with arrows and brackets, which SPL Conqueror itself would not honour."""
    if "=>" in text or ("(" in text and (("&" in text and "|" in text) or re.search(r"[!~-]\s*\(", text))):
        note = "arrows and brackets in boolean constraints are read as written; SPL Conqueror has neither."
        tree.note(note, "Write a model for it with influence convert.")
    words = [_SPELLINGS.get(word, word) for word in _WORD.findall(text)]
    return translate_logic(words, partial(_literal, tree=tree))


def _literal(word: str, tree: FeatureTree) -> str:
    name = plain_name(word)
    if not name:
        raise InfluenceError(f"unexpected {brief(word.strip())}", fix="Join options with | or &, and negate with !.")
    return "true" if name == ROOT else quote_name(binary_option(name, tree))


def binary_option(name: str, tree: FeatureTree) -> str:
    if not pick(tree.options, name, "option").boolean:
        raise InfluenceError(f"{brief(name)} is a numeric option", fix="Use it in a mixed constraint.")
    return name


def _attributes(element: Element) -> tuple[str, str]:
    """They are read by position, whatever their names, unless the names are the documented ones."""
    values = [value.strip().lower() for value in element.attrib.values()]
    if element.attrib.keys() <= {"req", "exprKind"}:
        return element.get("req", "all").strip().lower(), element.get("exprKind", "pos").strip().lower()
    return values[0], values[1] if len(values) > 1 else "pos"


def _plain_names(text: str, tree: FeatureTree) -> str:
    """`block-size` is one option if the model declares it so, and else a difference."""
    return re.sub(r"\w+(?:[-.]\w+)*", lambda m: name if (name := plain_name(m[0])) in tree.options else m[0], text)


def _comparison(text: str, element: Element, tree: FeatureTree) -> str:
    """With req="all" it applies only while every binary option in it is selected."""
    parts = _COMPARISON.split(text)
    requires, kind = _attributes(element)
    if len(parts) != 3:
        raise InfluenceError("this is not one comparison", fix="Write two sides with one of >= <= != = > < between.")
    if requires not in ("all", "none") or kind not in ("pos", "neg"):
        fix = 'Use req="all" or "none", and exprKind="pos" or "neg".'
        raise InfluenceError(f"unknown attributes {brief(element.attrib)}", fix=fix)
    parts = [_plain_names(part, tree) for part in parts]
    left, right = (arithmetic.parse(part, tree.options.keys() | {ROOT}) for part in parts[::2])
    if left.regroups() or right.regroups():
        tree.note(f"{brief(text)} groups from the right, as in SPL Conqueror: 8 / 4 * 2 is 1.", "Add brackets.")
    named = [name for name in dict.fromkeys([*left.names(), *right.names()]) if name != ROOT]
    guards = [name for name in named if requires == "all" and tree.options[name].boolean]

    def spell(name: str) -> str:
        return "1" if name == ROOT or name in guards else quote_name(name)

    op = "==" if parts[1] == "=" else parts[1]
    sides = [arithmetic.expression_text(side, spell) for side in (left, right)]
    test = f" {_OPPOSITE[op] if kind == 'neg' else op} ".join(sides)
    return f"{clause(off=guards)} or {test}" if guards else test
