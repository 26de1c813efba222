"""SPL Conqueror, whole: its file formats in `formats/`, and its script language in `script/`."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.splconqueror.script.interpreter import run_script
else:
    __getattr__ = lazy_exports(__name__)
