"""A package's `__init__.py` lists what other layers may use. Each name is imported when it is first needed."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


def lazy_exports(package: str) -> Callable[[str], Any]:
    """The `__getattr__` of a package that imports its names under `if TYPE_CHECKING`.

    So the command line, the worker and a user's program load no library that they do not use.
    """

    def export(name: str) -> Any:
        if name not in _homes(package):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(_homes(package)[name]), name)

    return export


@cache
def _homes(package: str) -> dict[str, str]:
    import ast

    source = sys.modules[package].__loader__.get_source(package)  # type: ignore[union-attr]
    imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}
