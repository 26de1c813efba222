from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.guard import guard_result
from influence.cli.output import Output
from influence.core import InfluenceError, say


def command(
    times: Annotated[Path, Argument(metavar="TIMES", help="A table of one-way times: source, target, bytes, seconds.")],
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Save the profile as JSON.")] = None,
    launcher: Annotated[
        str | None, Option(metavar="COMMAND", help="First measure the times under this MPI launcher, and write TIMES.")
    ] = None,
    tolerance: Annotated[
        float, Option(metavar="SHARE", min=0.01, max=100, help="Latencies that differ by less are one level.")
    ] = 0.3,
    as_json: flags.Json = False,
) -> None:
    """Model a machine's network from ping-pong times.

    Finds its levels, fits the latency and bandwidth of each, and chooses its broadcast and allreduce algorithms.

    Example: influence calibrate pingpong.csv --launcher "mpirun -np 8" -o machine.json
    """
    from influence.calibrate import calibrate, machine_facts, machine_text

    guard_result(output, times)
    if output and output.resolve() == times.resolve():
        raise InfluenceError("the profile would overwrite the times", where=output, fix="Name another file.")
    profile, notices = calibrate(times, launcher=launcher, tolerance=tolerance)
    if output:
        profile.save(output)
    screen = Output(as_json)
    screen.note(*notices)
    screen.result(machine_facts(profile) | {"output": output}, machine_text(profile))
    if output:
        say(f"Wrote the profile to {output}")
