"""Other names for the values of options, where these are private paths or hosts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace

from influence.model import Model
from influence.report.privacy.places import Places
from influence.report.privacy.secrets import hide_credentials
from influence.space import Option, Space, quote_value

_QUOTED = re.compile(r"""`(?:[^`]|``)*+`|(['"])((?:(?!\1).|\1\1)*+)\1""", re.DOTALL)
_MOST_KEPT = 4


def distinct_names(texts: Iterable[str], shown: Callable[[str, int], str]) -> dict[str, str]:
    """What each text is shown as. Those that would look alike keep more of their folders, or else get a number."""
    names = {text: shown(text, 1) for text in texts}
    for kept in range(2, _MOST_KEPT + 1):
        uses = Counter(names.values())
        names |= {text: shown(text, kept) for text, name in names.items() if uses[name] > 1}
    taken = {name for text, name in names.items() if name == text}
    for text, name in names.items():
        number = 1
        while names[text] != text and names[text] in taken:
            number += 1
            names[text] = f"{name} ({number})"
        taken.add(names[text])
    return names


def choice_values(spaces: Iterable[Space]) -> list[str]:
    return [label for space in spaces for option in space.options for label in option.labels]


class Levels:
    """`names` has the values that change. Their codes stay, and so do all predictions."""

    def __init__(self, values: Iterable[str], places: Places) -> None:
        def shown(text: str, kept: int) -> str:
            return hide_credentials(places.without_hosts(places.paths(text, kept)))

        self.names = {value: name for value, name in distinct_names(values, shown).items() if name != value}
        spelt = "|".join(map(re.escape, sorted(self.names, key=len, reverse=True))) or "(?!)"
        self._any = re.compile(rf"(?<![\w/.])(?:{spelt})(?![\w/])")

    def name(self, value: str) -> str:
        """The value of a permutation has its items renamed."""
        return self.names.get(value, self.text(value) if "," in value else value)

    def text(self, text: str) -> str:
        return self._any.sub(lambda found: self.names[found[0]], text)

    def expression(self, text: str) -> str:
        def renamed(found: re.Match[str]) -> str:
            value = found[1] and found[2].replace(2 * found[1], found[1])
            return quote_value(self.name(value)) if value and self.name(value) != value else found[0]

        return _QUOTED.sub(renamed, text) if self.names else text

    def space(self, space: Space) -> Space:
        if not self.names:
            return space
        rules = {self.expression(name): self.expression(rule.text) for name, rule in space.constraints.items()}
        return Space(map(self._option, space.options), rules, groups=space.groups, rows=space.rows, name=space.name)

    def _option(self, option: Option) -> Option:
        option = replace(option, when=self.expression(option.when)) if option.when else option
        return option.relabelled(self.name)

    def model(self, model: Model) -> Model:
        if not self.names:
            return model
        old, new = model.space_, self.space(model.space_)
        # A learner may hold the space or its options anywhere. The copy gets the new ones in each such place.
        copy = deepcopy(model, dict(zip(map(id, (old, *old.options)), (new, *new.options), strict=True)))
        for row in copy.term_rows_:
            row["term"] = self.text(row["term"])
            for level in row["levels"] or ():
                level["level"] = self.text(level["level"])
        return copy
