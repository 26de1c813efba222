"""DIMACS CNF, with variables named in comments as feature-model tools write them."""

import itertools
import re

from influence.core import InfluenceError, Notice, brief, listed
from influence.formats.source import Source
from influence.formats.spaces.conflicts import Conflicts, lost, unheld_details
from influence.formats.spaces.feature_tree import FeatureTree, Reading
from influence.space import MAX_OPTIONS, Space, Value, quote_name, show_value

_HEADER = re.compile(r"^[ \t]*p[ \t]+cnf[ \t]+([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t]*$", re.MULTILINE)
_NAMING = re.compile(r"c\s+([0-9]{1,9})(\$?)\s+(\S.*)")
_KCONFIG_TYPE = re.compile(r"\s(?:(?:choice_|hidden_|non)?bool|tristate)(?:\s|$)")
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")
_MOST_LEVELS = 256  # the clauses that keep levels apart grow with the square of this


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


def dimacs_text(space: Space) -> tuple[str, list[Notice]]:
    conflicts = Conflicts(space, _MOST_LEVELS)
    names: list[str] = []
    literals: dict[tuple[str, Value | None], int] = {}
    clauses: list[tuple[int, ...]] = []
    spread = []
    for option in space.options:
        levels, first = conflicts.levels[option.name], len(names) + 1
        if option.boolean and option.when is None:
            names.append(option.name)
            literals |= {(option.name, True): first, (option.name, False): -first}
            clauses += [(literals[option.name, levels[0]],)] * (len(levels) == 1)
        else:
            spread.append(option.name)
            names += [f"{option.name}={'inactive' if level is None else show_value(level)}" for level in levels]
            literals |= {(option.name, level): first + at for at, level in enumerate(levels)}
            variables = range(first, len(names) + 1)
            clauses += [tuple(variables), *((-one, -other) for one, other in itertools.combinations(variables, 2))]
    forbidden = (conflict for rule in conflicts.rules for conflict in conflicts.of(rule))
    clauses += dict.fromkeys(tuple(sorted((-literals[pair] for pair in c.items()), key=abs)) for c in forbidden)
    lines = [f"c {variable} {' '.join(name.split())}" for variable, name in enumerate(names, 1)]
    lines += [f"p cnf {len(names)} {len(clauses)}", *(" ".join(map(str, (*clause, 0))) for clause in clauses)]
    notices = [lost(f"DIMACS has only booleans, so each value has a variable: {listed(spread, 6)}.")] * bool(spread)
    notices += unheld_details(space, "defaults", "input roles", "units", "flags", "logarithmic scales")
    return "\n".join(lines) + "\n", notices + conflicts.notices
