"""What all feature models share: a tree of features with groups, and constraints across it."""

from collections.abc import Iterable, Sequence

from influence.core import InfluenceError, Notice, brief, listed
from influence.space import MAX_OPTIONS, BooleanOption, Option, Space, quote_name

Reading = tuple[Space, list[Notice]]


def clause(on: Iterable[str] = (), off: Iterable[str] = ()) -> str:
    """The condition that one of `off` is off or one of `on` is on."""
    return " or ".join([*(f"not {quote_name(name)}" for name in off), *map(quote_name, on)]) or "false"


class FeatureTree:
    """Collects features and rules, and makes a space of them. A feature's parent is added before it."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.options: dict[str, Option] = {}
        self.notices: list[Notice] = []
        self._constraints: dict[str, str] = {}
        self._texts: set[str] = set()
        self._groups: list[tuple[str, ...]] = []
        self._grouped: set[str] = set()

    def add(self, option: Option) -> None:
        if option.name in self.options:
            raise InfluenceError(f"two features are named {brief(option.name)}", fix="Rename one.")
        if len(self.options) >= MAX_OPTIONS:
            raise InfluenceError(f"more than the limit of {MAX_OPTIONS:,} features", fix="Use a smaller model.")
        self.options[option.name] = option

    def always_on(self, name: str | None) -> bool:
        """Whether the tree alone forces the feature on. None stands for what is above the root."""
        return name is None or self.options[name].values == (True,)

    def feature(self, name: str, parent: str | None, *, mandatory: bool, flag: str | None = None) -> None:
        forced = mandatory and self.always_on(parent)
        self.add(BooleanOption(name, (True,) if forced else (False, True), flag=flag))
        if parent is not None and not self.always_on(parent):
            self.require(f"{name} needs {parent}", clause([parent], [name]))
            if mandatory:
                self.require(f"{parent} needs {name}", clause([name], [parent]))

    def group(self, parent: str | None, members: Sequence[str], least: int, most: int | None) -> None:
        """With the parent on, between `least` and `most` of the members are on. None is no upper limit."""
        if not members:
            return
        above = [] if parent is None or self.always_on(parent) else [parent]
        total, names = " + ".join(map(quote_name, members)), listed(members, 3)
        if (least, most) == (1, 1) and len(members) > 1:
            self.require(f"one of {names}", f"{total} == {quote_name(above[0]) if above else 1}")
            if self._grouped.isdisjoint(members):
                self._groups.append(tuple(members))
                self._grouped.update(members)
            return
        if least == 1:
            self.require(f"at least one of {names}", clause(members, above))
        elif least > 1:
            self.require(
                f"at least {least} of {names}", f"{clause(off=above)} or " * len(above) + f"{total} >= {least}"
            )
        if most is not None and most < len(members):
            self.require(f"at most {most} of {names}", f"{total} <= {most}")

    def require(self, name: str, text: str) -> None:
        if text in self._texts:
            return
        self._texts.add(text)
        name = " ".join(name.split())
        name = name if len(name) <= 120 else name[:117] + "..."
        while name in self._constraints:
            name = f"{name} ({len(self._constraints) + 1})"
        self._constraints[name] = text

    def note(self, message: str, advice: str = "") -> None:
        if (notice := Notice("model", message, advice)) not in self.notices[-10:]:
            self.notices.append(notice)

    def finish(self, order: Sequence[str] = ()) -> Reading:
        """`order` lists the options as the file does, where that is not the order in which they were added."""
        if not self.options:
            raise InfluenceError("the model has no options", fix="Add at least one.")
        options = [self.options[name] for name in order or self.options]
        return Space(options, self._constraints, groups=self._groups, name=self.name), self.notices
