"""Mistakes that can be found before the first run."""

import os
import shutil
from pathlib import Path

from influence.core import InfluenceError, Notice, brief, listed
from influence.measure.executors import LOCAL
from influence.measure.settings import Settings
from influence.measure.settings.placeholders import BUILD_DIR, RUN_DIR
from influence.space import Space


def check_programs_exist(settings: Settings) -> None:
    """After a build or a preparation, a path may be one of its products, so it is left to the first run."""
    program, folder = settings.program, settings.folder
    for key, step in program.steps.items() if program else ():
        name = step.command.fixed_words[0] if step.command and not step.command.shell else None
        earlier = (program.build, program.prepare) if program and key != "build" else ()
        made = step.templates or any(other and other is not step for other in earlier)
        if name is None or "PATH" in step.env or (os.sep in name and made):
            continue
        if not shutil.which(folder / name if os.sep in name else name):
            cause = f"the program {brief(name)} cannot be run"
            raise InfluenceError(cause, where=f"[run], {key}", fix=_start_advice(name, folder))


def _start_advice(name: str, folder: Path) -> str:
    if os.path.isfile(folder / name):
        return f"It is not executable: run chmod +x {name}" if os.sep in name else f"Write it as ./{name}"
    if "=" in name:
        return 'Set variables with env = { NAME = "value" }, or add shell = true.'
    if os.sep in name:
        return f"It was not found; a relative path starts at {folder}."
    if name == "python":
        return "It was not found on the PATH. {python} stands for the interpreter that runs Influence."
    return "It was not found on the PATH: install it, or give its path."


def check_side_by_side(settings: Settings, jobs: int) -> None:
    """Runs at the same time must not share a file."""
    if jobs == 1 or settings.program is None:
        return
    targets = [template.target for step in settings.program.steps.values() for template in step.templates]
    shared = [text for text in targets if not text.paths & {RUN_DIR, BUILD_DIR}]
    shared += [s.file for s in settings.sources if s.file and RUN_DIR not in s.file.paths and not s.sizes_a_build]
    if shared:
        name = "".join(part if isinstance(part, str) else f"{{{part.name}}}" for part in shared[0].parts)
        cause = f"runs side by side would overwrite each other's {brief(name)}"
        raise InfluenceError(cause, fix="Put the file in {run_dir}, or use --jobs 1.")


def unused_options(settings: Settings, space: Space) -> tuple[Notice, ...]:
    if settings.program is None:
        return ()
    used = {name for step in settings.program.steps.values() for name in step.whole.options}
    used |= settings.resources.named if settings.run["executor"] != LOCAL else set()
    used |= {name for source in settings.sources if source.expression for name in source.expression.names}
    # One member of a group may stand for "none of the others".
    unused = [f.name for f in space.factors if not used & {option.name for option in f.options}]
    if not unused:
        return ()
    advice = f"Put {{{unused[0]}}} in the command, env or a template."
    return (Notice("unused-option", f"These options never reach the program: {listed(unused)}.", advice),)
