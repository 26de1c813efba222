"""SXFM, the format of the SPLOT repository: an indented tree and clauses, wrapped in XML tags."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape, unescape

from influence.core import InfluenceError, brief, listed, located, pick
from influence.formats.source import Source, refuse_entities
from influence.formats.spaces.feature_tree import FeatureTree, Reading, clause
from influence.formats.spaces.outline import OutlineNode, outline

_GROUP = re.compile(r":g\b[^\[]*\[\s*([0-9]{1,9})\s*,\s*([0-9]{1,9}|\*|-1)\s*\]", re.IGNORECASE)
_FEATURE = re.compile(r":([rmo]?)(?:\s+|(?=\())(\S.*)", re.IGNORECASE)
_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|\n|[^<\n]+|<", re.DOTALL)
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")


def recognises(source: Source) -> bool:
    return source.has_root("feature_model")


def read(source: Source) -> Reading:
    # Published files have a bare `&` or `<` in names, so they are not given to an XML parser.
    text = "".join(_without_comments(source.text))
    if "<!ENTITY" in text:
        refuse_entities()
    title = re.search(r"""<feature_model\s+name\s*=\s*(["'])(.*?)\1""", text)
    tree = FeatureTree(_unescaped(title[2]) if title else "")
    roots = outline(_section(text, "feature_tree"))
    if len(roots) != 1:
        raise InfluenceError(f"the feature tree has {len(roots)} roots", fix="Indent all features below one :r line.")
    names = _add_features(tree, roots[0])
    for number, line in _section(text, "constraints"):
        if line.strip() and not _is_remark(line):
            with located(f"line {number}"):
                _add_constraint(tree, line, names)
    return tree.finish()


def _without_comments(text: str) -> Iterator[str]:
    """The text in pieces, with CDATA as escaped text. A comment's line breaks move to the end of its line."""
    line, owed = 1, 0
    for match in _MARKUP.finditer(text):
        piece = match[0]
        if piece.startswith("<!--"):
            if not piece[4:].endswith("-->"):
                raise InfluenceError("a comment is never closed", where=f"line {line}", fix="End it with -->.")
            owed += piece.count("\n")
        elif piece.startswith("<![CDATA["):
            yield escape(piece.removeprefix("<![CDATA[").removesuffix("]]>"))
        elif piece == "\n":
            yield "\n" * (1 + owed)
            owed = 0
        else:
            yield piece
        line += piece.count("\n")


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(lambda match: unescape(match[0]), text)


def _section(text: str, tag: str) -> list[tuple[int, str]]:
    """The numbered lines of an element, which may be missing or empty."""
    opening = re.search(rf"<{tag}(?:\s[^<>]*)?(?<!/)>", text)
    if opening is None:
        return []
    body, *rest = re.split(rf"</{tag}\s*>", text[opening.end() :], maxsplit=1)
    if not rest:
        raise InfluenceError(f"<{tag}> is never closed", fix="Check that the file is complete.")
    return list(enumerate(map(_unescaped, body.split("\n")), text.count("\n", 0, opening.end()) + 1))


def _is_remark(line: str) -> bool:
    """SPLAR, the format's own library, passes over a line without a label."""
    return ":" not in line and line.lstrip().startswith(("#", "//"))


def _label(entry: OutlineNode) -> tuple[str, str, str]:
    """A feature's mark, name and identifier, which is empty if the file gives none."""
    match = _FEATURE.fullmatch(entry.text)
    if match is None:
        fix = "Write :r, :m, :o or : before a feature, and :g [1,1] for a group."
        raise InfluenceError(f"{brief(entry.text)} is not a feature", where=entry.place, fix=fix)
    name, bracket, identifier = match[2].rpartition("(")
    if not bracket or not identifier.endswith(")") or not identifier[:-1].strip():
        return match[1].lower(), match[2], ""
    return match[1].lower(), name.strip() or identifier[:-1].strip(), identifier[:-1].strip()


def _features(root: OutlineNode) -> list[tuple[OutlineNode, OutlineNode | None, bool]]:
    """Each feature, its parent and whether it is in a group, in the file's order."""
    found = []
    waiting: list[tuple[OutlineNode, OutlineNode | None, bool]] = [(root, None, False)]
    while waiting:
        found.append(waiting.pop())
        entry = found[-1][0]
        for child in reversed(entry.children):
            is_group = _GROUP.fullmatch(child.text) is not None
            waiting += [(member, entry, is_group) for member in (reversed(child.children) if is_group else [child])]
    return found


def _add_features(tree: FeatureTree, root: OutlineNode) -> dict[str, list[str]]:
    """Returns the options of each identifier. Names may repeat, so a repeated one gets its identifier as well."""
    features = _features(root)
    labels = {entry.line: _label(entry) for entry, _, _ in features}
    uses = Counter(name for _, name, _ in labels.values())
    keys = Counter(key for _, _, key in labels.values())
    options = {
        line: name if uses[name] == 1 else f"{name} ({key if key and keys[key] == 1 else line})"
        for line, (_, name, key) in labels.items()
    }
    for entry, parent, grouped in features:
        mandatory = parent is None or (labels[entry.line][0] == "m" and not grouped)
        with located(entry.place):
            tree.feature(options[entry.line], options[parent.line] if parent else None, mandatory=mandatory)
    for entry, _, _ in features:
        for child in entry.children:
            if group := _GROUP.fullmatch(child.text):
                most = int(group[2]) if group[2].isdigit() else None
                tree.group(options[entry.line], [options[m.line] for m in child.children], int(group[1]), most)
    return _identifiers([(name, key, options[line]) for line, (_, name, key) in labels.items()])


def _identifiers(features: list[tuple[str, str, str]]) -> dict[str, list[str]]:
    """A feature without an identifier goes by its name, in which SPLAR writes `_` for each space."""
    given: dict[str, list[str]] = {}
    implied: dict[str, list[str]] = {}
    for name, key, option in features:
        (given if key else implied).setdefault(key or name, []).append(option)
    joined: dict[str, list[str]] = {}
    for name, options in implied.items():
        joined.setdefault(name.replace(" ", "_"), []).extend(options)
    return joined | implied | given


def _add_constraint(tree: FeatureTree, line: str, names: dict[str, list[str]]) -> None:
    label, colon, body = line.partition(":")
    literals = [word.strip() for word in re.split(r"\s[oO][rR]\s", body if colon else line)]
    on = [_option(names, word) for word in literals if not word.startswith("~")]
    off = [_option(names, word[1:].strip()) for word in literals if word.startswith("~")]
    tree.require(label, clause(on, off))


def _option(names: dict[str, list[str]], identifier: str) -> str:
    options = pick(names, identifier, "feature")
    if len(options) > 1:
        fix = "Give each its own identifier, in brackets after its name."
        raise InfluenceError(f"{brief(identifier)} could be any of {listed(options)}", fix=fix)
    return options[0]
