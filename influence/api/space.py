"""The public `Space`. Reading one from a file takes the readers of formats, which lie above `influence.space`."""

from typing import Self

from influence.core import PathLike
from influence.formats import load_space
from influence.space import Space as PlainSpace


class _AnySpace(type):
    def __instancecheck__(cls, instance: object) -> bool:
        """The spaces that the layers below make, such as a model's, lack only the way to load another."""
        return isinstance(instance, PlainSpace) if cls is Space else super().__instancecheck__(instance)


class Space(PlainSpace, metaclass=_AnySpace):
    """The options of a program, and which combinations of their values are valid.

    Make one with `load`, `from_dict` or `from_table`. A configuration is a dict in your own option names, with None
    for an inactive option. A space never changes: `restrict` gives a new one.

    Example:
        >>> options = {"threads": [1, 2, 4], "tile": {"min": 8, "max": 64, "factor": 2}}
        >>> space = Space.from_dict({"options": options, "constraints": {"cache": "threads * tile <= 64"}})
        >>> space.count()
        9
        >>> space.is_valid({"threads": 4, "tile": 32})
        False
    """

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a study file, a model in any supported format, or a table of configurations.

        Args:
            path: The file, whose format is told from its content. What you should know about it comes as an
                `InfluenceWarning`.

        Example:
            >>> from pathlib import Path
            >>> _ = Path("study.toml").write_text("options = { threads = [1, 2, 4], simd = [false, true] }")
            >>> Space.load("study.toml").names
            ('threads', 'simd')
        """
        space = object.__new__(cls)  # this class adds only methods, so it can take over all that has been computed
        vars(space).update(vars(load_space(path)))
        return space
