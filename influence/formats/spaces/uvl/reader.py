"""UVL's sections: the tree of features, the files that it imports, and the constraints."""

import re
from dataclasses import dataclass
from pathlib import Path

from influence.core import InfluenceError, brief, listed, located
from influence.formats.source import MAX_MODEL_BYTES, Source
from influence.formats.spaces.feature_tree import FeatureTree, Reading
from influence.formats.spaces.outline import OutlineNode, outline
from influence.formats.spaces.uvl import syntax
from influence.formats.spaces.uvl.constraints import Scope, domain
from influence.space import Expression, quote_name, read_option

_MAX_IMPORTS = 1000
_GROUPS: dict[str, tuple[int, int | None]] = {"alternative": (1, 1), "or": (1, None), "optional": (0, None)}


def recognises(source: Source) -> bool:
    if source.is_xml or source.is_json:
        return False
    return re.search(r"^features[ \t]*(?://.*|/\*.*)?$", source.head, re.MULTILINE) is not None


def read(source: Source) -> Reading:
    return _Model().read(source)


@dataclass
class _File:
    path: Path
    prefix: str
    root: OutlineNode
    imports: dict[str, Path]
    """The file behind each alias."""


@dataclass
class _Slot:
    """A place in the tree that waits for its feature."""

    entry: OutlineNode
    file: _File
    parent: str | None
    group: str
    members: list[str]


class _Model:
    def __init__(self) -> None:
        self.tree = FeatureTree()
        self.features: dict[str, syntax.Declaration] = {}
        self.parents: dict[str, str | None] = {}
        self.rules: list[tuple[str, str, list[str]]] = []
        """The place, the prefix and the tokens of each constraint."""
        self.groups: list[tuple[str, list[str], int, int | None]] = []
        self.files: list[_File] = []

    def read(self, source: Source) -> Reading:
        file = self._open(source, "")
        waiting = [_Slot(file.root, file, None, "mandatory", [])]
        while waiting:
            slot = waiting.pop()
            with located(self._place(slot.file, slot.entry)):
                waiting += reversed(self._fill(slot))
        for group in self.groups:
            self.tree.group(*group)
        self._add_constraints()
        return self.tree.finish(list(self.features))

    def _place(self, file: _File, entry: OutlineNode) -> str:
        return f"{file.path.name}, {entry.place}" if file.prefix else entry.place

    def _open(self, source: Source, prefix: str) -> _File:
        sections: dict[str, list[OutlineNode]] = {"include": [], "imports": [], "features": [], "constraints": []}
        for section in outline(syntax.statements(source.text)):
            if section.text.split()[0] == "namespace":
                self.tree.name = self.tree.name or section.text.removeprefix("namespace").strip(' \t"')
            elif section.text in sections:
                sections[section.text] += section.children
            else:
                fix = f"Indent it below one of: {listed(sections)}."
                raise InfluenceError(f"{brief(section.text)} is not a section", where=section.place, fix=fix)
        if len(sections["features"]) != 1:
            raise InfluenceError(f"there are {len(sections['features'])} root features", fix="Put all below one.")
        imports = dict(_import(entry, source.path.parent) for entry in sections["imports"])
        file = _File(source.path, prefix, sections["features"][0], imports)
        self.files.append(file)
        waiting = sections["constraints"][::-1]
        while waiting:  # uneven indentation means nothing here
            entry = waiting.pop()
            self.rules.append((self._place(file, entry), prefix, syntax.tokens(entry.text)))
            waiting += reversed(entry.children)
        return file

    def _fill(self, slot: _Slot) -> list[_Slot]:
        feature = syntax.declaration(slot.entry.text)
        alias = feature.name.rpartition(".")[0]
        if alias in slot.file.imports:
            return [self._imported(slot, alias)]
        name = slot.file.prefix + feature.name
        if name in self.features:
            raise InfluenceError(f"two features are named {brief(name)}", fix="Rename one.")
        self.features[name], self.parents[name] = feature, slot.parent
        slot.members.append(name)
        self.rules += [(self._place(slot.file, slot.entry), slot.file.prefix, words) for words in feature.constraints]
        if feature.type == "Boolean":
            self.tree.feature(name, slot.parent, mandatory=slot.group == "mandatory")
        elif slot.entry.children or slot.group not in ("mandatory", "optional"):
            fix = "Put a Boolean feature in its place, and this one below it."
            raise InfluenceError(f"the typed feature {brief(name)} must be a mandatory or optional leaf", fix=fix)
        elif slot.group == "optional":
            self.tree.note(f"the optional feature {brief(name)} has a value whenever its parent is selected.")
        return [child for group in slot.entry.children for child in self._group(group, slot.file, name)]

    def _imported(self, slot: _Slot, alias: str) -> _Slot:
        if len(self.files) > _MAX_IMPORTS or slot.file.prefix.count(".") > 32:
            raise InfluenceError("the imports never end", fix=f"Use at most {_MAX_IMPORTS:,}, and no circle of them.")
        if slot.entry.children:
            raise InfluenceError("an imported feature has its children in its own file", fix="Move them there.")
        with located(slot.file.imports[alias]):
            file = self._open(Source(slot.file.imports[alias], MAX_MODEL_BYTES), f"{slot.file.prefix}{alias}.")
        return _Slot(file.root, file, slot.parent, slot.group, slot.members)

    def _group(self, entry: OutlineNode, file: _File, parent: str) -> list[_Slot]:
        members: list[str] = []
        if bounds := _GROUPS.get(entry.text) or syntax.cardinality(entry.text):
            self.groups.append((parent, members, *bounds))
        elif entry.text != "mandatory":
            fix = "Below a feature comes mandatory, optional, alternative, or, or a range such as [1..2]."
            raise InfluenceError(f"{brief(entry.text)} on {entry.place} is not a kind of group", fix=fix)
        return [_Slot(child, file, parent, entry.text, members) for child in entry.children]

    def _add_constraints(self) -> None:
        typed = {name: feature for name, feature in self.features.items() if feature.type != "Boolean"}
        expressions = []
        for place, prefix, words in self.rules:
            with located(place):
                text = Scope(self.features, self.parents, prefix).condition(words)
                expressions += [Expression(text)] if typed else []
            self.tree.require(place, text)
        for name, feature in typed.items():
            parent = self.parents[name]
            when = {} if parent is None or self.tree.always_on(parent) else {"when": quote_name(parent)}
            self.tree.add(read_option(name, domain(name, feature, expressions) | when))


def _import(entry: OutlineNode, folder: Path) -> tuple[str, Path]:
    """`parts.engine as e` is the file parts/engine.uvl."""
    words = syntax.tokens(entry.text)
    names = [syntax.reference(word) for word in words[::2]]
    if len(words) not in (1, 3) or words[1:2] not in ([], ["as"]) or not names[0] or not names[-1]:
        raise InfluenceError(f"{brief(entry.text)} is not an import", where=entry.place, fix="Write: file as alias.")
    return names[-1], folder / f"{'/'.join(filter(None, re.split(r'[./]', names[0])))}.uvl"
