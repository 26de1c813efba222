from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.guard import guard_output
from influence.cli.output import Output
from influence.core import InfluenceError, located, pick, write_atomic


def command(
    path: Annotated[Path, Argument(metavar="SELECTOR", help="A selector that `influence select` saved.")],
    form: Annotated[str, Option("--format", metavar="NAME", help="rules, python, c or openmpi.")] = "rules",
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Write it here, not to the screen.")
    ] = None,
    collective: Annotated[
        str | None, Option(metavar="NAME", help="For openmpi: such as bcast. By default, the algorithms' names tell.")
    ] = None,
    processes: Annotated[
        str | None, Option(metavar="INPUT", help="For openmpi: the input that counts ranks or nodes.")
    ] = None,
    size: Annotated[
        str | None, Option("--bytes", metavar="INPUT", help="For openmpi: the input that gives one rank's bytes.")
    ] = None,
    ranks_per_node: Annotated[
        int, Option(metavar="N", min=1, max=1024, help="For openmpi: give it if the count is of nodes.")
    ] = 1,
    algorithm: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="For openmpi: what your name means, as in seg8k=pipeline:segment=8192."),
    ] = None,
    fix: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="For openmpi: hold another input at a value.")
    ] = None,
    commutative: Annotated[
        bool, Option("--commutative", help="For openmpi: every reduction operation in your programs commutes.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Write a selector as rules, as code, or for Open MPI.

    To export a model's formula as LaTeX or Python, use `influence report`.

    Example: influence export selector.json --format openmpi --collective bcast -o bcast.rules
    """
    from influence.select import Layout, c_function, load_selector, openmpi_rules, python_function, rules_text

    guard_output(output, path)
    names = {name: meaning.strip() for name, meaning in flags.read_pairs(algorithm, "--algorithm").items()}
    layout = Layout(collective, processes, size, ranks_per_node, flags.read_pairs(fix), names, commutative)
    selector, screen = load_selector(path), Output(as_json)
    if write := pick(
        {"rules": rules_text, "python": python_function, "c": c_function, "openmpi": None}, form, "format"
    ):
        if layout != Layout():
            raise InfluenceError(f"the format {form} takes no flags but --output", fix="The others are for openmpi.")
        text = write(selector)
    else:
        with located(path):
            text, notices = openmpi_rules(selector, layout)
        screen.note(*notices)
    if output:
        write_atomic(output, text)
    facts = {"format": form, "text": text, "output": output}
    screen.result(facts, f"Wrote {output}" if output else text, is_file=not output)
