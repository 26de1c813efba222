"""The forms in which a selector can be exported."""

from collections.abc import Callable

from influence.select.export.functions import c_function, python_function
from influence.select.export.rules import rules_text
from influence.select.selector import Selector

# Open MPI's file is apart, in openmpi.py, as it needs to know what the columns mean.
WRITERS: dict[str, Callable[[Selector], str]] = {"rules": rules_text, "python": python_function, "c": c_function}
