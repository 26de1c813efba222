"""The commands that a study would run. Nothing is run or written."""

import sys
from collections.abc import Iterable

from influence.measure import LOCAL, RUNS, Builds
from influence.search import is_sampler
from influence.space import Configuration
from influence.study.folder.record import Choices
from influence.study.search import Search
from influence.study.setup import Setup, pose

_MOST_PLANNED = 1000  # runs that are shown of a sampler's plan,
_MOST_SEARCHED = 3  # and of a search, whose later runs follow the results


def first_runs(setup: Setup, choices: Choices) -> list[Configuration]:
    """The configurations that are settled before any result is known."""
    search = Search(pose(setup, choices), choices.strategy, **choices.learning)
    return search.upcoming([], _MOST_PLANNED if is_sampler(choices.strategy) else _MOST_SEARCHED)


def commands_of(setup: Setup, configurations: Iterable[Configuration]) -> list[str]:
    """The commands that measuring these would run, each build once."""
    assert setup.folder
    settings, out = setup.settings, setup.folder.resolve()
    if settings.program is None:
        return [f"# nothing is run: {settings.table} is replayed"]
    builds, built, lines = Builds(settings.program.build, out), set(), []
    for number, configuration in enumerate(configurations, 1):
        folder = builds.folder(configuration)
        keys = ("build",) * (folder not in built) + ("prepare", "command", "check")
        built.add(folder)
        steps = settings.command_lines(configuration, folder, out / RUNS / f"{number:06d}", keys, sys.executable)
        if settings.run["executor"] != LOCAL and (request := settings.resources.render(configuration)):
            lines.append("# sbatch " + " ".join(f"--{k}" if v is True else f"--{k}={v}" for k, v in request.items()))
        lines += steps.values()
    return lines
