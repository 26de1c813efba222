"""DIMACS CNF, with variables named in comments as feature-model tools write them."""

from __future__ import annotations

import re

from influence.core import InfluenceError, brief
from influence.formats.models.feature_tree import FeatureTree, Reading
from influence.formats.source import Source
from influence.space import MAX_OPTIONS, quote_name

_HEADER = re.compile(r"^[ \t]*p[ \t]+cnf[ \t]+([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t]*$", re.MULTILINE)
_NAMING = re.compile(r"c\s+([0-9]{1,9})(\$?)\s+(\S.*)")
_KCONFIG_TYPE = re.compile(r"\s(?:(?:choice_|hidden_|non)?bool|tristate)(?:\s|$)")
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")


def recognises(source: Source) -> bool:
    return re.match(r"\s*(?:c\b|p\s)", source.head) is not None and _HEADER.search(source.text) is not None


def read(source: Source) -> Reading:
    variables, declared = map(int, _HEADER.findall(source.text)[0])
    comments, clauses = _split(source.text)
    tree = FeatureTree()
    used = max((abs(literal) for clause in clauses for literal in clause), default=0)
    if max(used, variables) > MAX_OPTIONS:
        raise InfluenceError(f"{max(used, variables):,} variables; the limit is {MAX_OPTIONS:,}", fix="Use fewer.")
    if used > variables or len(clauses) != declared:
        tree.note(
            f"the header announces {variables:,} variables and {declared:,} clauses, "
            f"but there are {max(used, variables):,} and {len(clauses):,}.",
            "Check that the file is complete.",
        )
    names = _names(comments, max(used, variables), tree)
    for name in names:
        tree.feature(name, None, mandatory=False)
    spelt = ["", *map(quote_name, names)]
    for number, clause in enumerate(clauses, 1):
        text = " or ".join(spelt[literal] if literal > 0 else f"not {spelt[-literal]}" for literal in clause)
        tree.require(f"clause {number}", text or "false")
    return tree.finish()


def _split(text: str) -> tuple[list[str], list[list[int]]]:
    """The comments and the clauses. A clause ends at a 0, wherever the lines break."""
    comments: list[str] = []
    clauses: list[list[int]] = [[]]
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("%"):  # SATLIB's files end this way
            break
        if line.startswith("c"):
            comments.append(line)
            continue
        for word in () if _HEADER.match(line) else line.split():
            if not _LITERAL.fullmatch(word):
                fix = "A clause is whole numbers, ended by 0."
                raise InfluenceError(f"{brief(word)} is not a literal", where=f"line {number}", fix=fix)
            if literal := int(word):
                clauses[-1].append(literal)
            else:
                clauses.append([])
    return comments, clauses if clauses[-1] else clauses[:-1]


def _names(comments: list[str], variables: int, tree: FeatureTree) -> list[str]:
    namings = [match for match in map(_NAMING.fullmatch, comments) if match and 0 < int(match[1]) <= variables]
    given = {int(match[1]): _KCONFIG_TYPE.split(match[3], 1)[0].strip() for match in namings}
    if helpers := sum(bool(match[2]) for match in namings):
        tree.note(f"{helpers:,} of the {variables:,} variables are marked as helpers; they are kept as options.")
    if any(re.match(r"c\s+(ind|p\s+show)\s", comment) for comment in comments):
        tree.note("the projection in the comments is not applied: every variable is an option.")
    names: dict[str, None] = {}
    for variable in range(1, variables + 1):
        name = given.get(variable, f"x{variable}")
        while name in names:
            name += f"_{variable}"
        names[name] = None
    return list(names)
