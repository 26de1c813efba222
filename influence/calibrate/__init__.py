"""Machine profiles from ping-pong times, and choosing between schemes by their expected times."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.calibrate.profile import load_profile
    from influence.calibrate.schemes import SchemeChooser
    from influence.calibrate.text import machine_facts, machine_text
    from influence.calibrate.times import calibrate
else:
    __getattr__ = lazy_exports(__name__)
