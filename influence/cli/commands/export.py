import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from influence.cli import flags
from influence.cli.guard import guard_export, guard_output
from influence.cli.output import Output
from influence.cli.reuse import Answer, Notify, answer
from influence.core import InfluenceError, Notice, located, pick, stage, write_atomic

if TYPE_CHECKING:
    from influence.select import Layout

_FORMAT = (
    "By default, the output's ending. A winner: sh, json, toml, env or h. "
    "A rule for a study's inputs: python, c, json or rules. A selector: rules, python, c or openmpi."
)
_FIX = "Choose the winner for this input. For openmpi: hold another input at a value."
_ENDINGS = {
    **{f".{form}": form for form in ("sh", "json", "toml", "env", "h", "c")},
    ".py": "python",
    ".txt": "rules",
    ".hpp": "h",
    ".sbatch": "sh",
    "": "sh",
}
_RULE_FORMATS = ("python", "c", "json", "rules")


def command(
    path: Annotated[
        Path, Argument(metavar="SOURCE", help="A study's folder or file, or a selector that `influence select` saved.")
    ],
    form: Annotated[str | None, Option("--format", metavar="NAME", help=_FORMAT)] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Write it here, not to the screen.")
    ] = None,
    fix: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help=_FIX)] = None,
    where: Annotated[
        list[str] | None, Option(metavar="CONDITION", help="Take the best measured configuration that meets this.")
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
    commutative: Annotated[
        bool, Option("--commutative", help="For openmpi: every reduction operation in your programs commutes.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Write a winner as a script or values, or a rule as code.

    The script builds and runs the winner, from any folder. For a study with inputs, .py, .c and .json give a rule
    from the input to its configuration, as a selector gives one to its algorithm.

    To export a model's formula as LaTeX or Python, use `influence report`.

    Example: influence export study.influence -o best.sh
    """
    from influence.select import Layout

    names = {name: meaning.strip() for name, meaning in flags.read_pairs(algorithm, "--algorithm").items()}
    pairs, screen = flags.read_pairs(fix), Output(as_json)
    layout = Layout(collective, processes, size, ranks_per_node, pairs, names, commutative)
    if path.is_dir() or path.suffix in (".toml", ".influence"):
        if layout != Layout(fix=pairs):
            raise InfluenceError("the flags for openmpi need a selector", where=path, fix="Leave them out.")
        _export_study(path, form or _format_of(output), output, pairs, where or [], screen)
    elif where:
        raise InfluenceError("--where is for a study, and this is no study's folder", where=path, fix="Leave it out.")
    else:
        form = form or {".py": "python", ".c": "c"}.get(output.suffix if output else "", "rules")
        _export_selector(path, form, output, layout, screen)


def _format_of(output: Path | None) -> str:
    ending = "" if output is None else ".env" if output.name == ".env" else output.suffix.lower()
    if ending not in _ENDINGS:
        fix = "End it in .sh, .json, .toml, .env or .h, or give --format."
        raise InfluenceError("its ending names no format", where=output, fix=fix)
    return _ENDINGS[ending]


def _export_study(
    path: Path, form: str, output: Path | None, fix: dict[str, str], where: list[str], screen: Output
) -> None:
    from influence.report import WINNER_FORMATS, assignments, objectives_text, plain, winner_text
    from influence.space import show_value
    from influence.study import find_winners, stored_outcome

    pick(dict.fromkeys((*WINNER_FORMATS, *_RULE_FORMATS)), form, "format")
    outcome = stored_outcome(path)
    if output:
        guard_export(output, outcome)
    inputs = outcome.space.inputs
    has_one = not inputs or fix or where or outcome.finding.stands_alone
    if form not in WINNER_FORMATS or (form == "json" and not has_one):
        if not inputs or fix or where:
            cause = "takes neither --fix nor --where" if inputs else "needs a study with inputs"
            advice = "Export the winner as .sh, .json, .toml, .env or .h."
            raise InfluenceError(f"the format {form} is for a rule, which {cause}", where=path, fix=advice)
        _export_rule(outcome.folder or path, form, output, screen)
        return
    (winner, *others), notices = find_winners(outcome, fix, where)
    if outcome.finding.across != "each" and form != "sh" and not fix.keys() & set(inputs):
        winner = {name: value for name, value in winner.items() if name not in inputs}
    elif others:
        example = next(f"{name}={show_value(others[0][name])}" for name in inputs if others[0][name] != winner[name])
        message = f"This is for {plain(assignments({name: winner[name] for name in inputs}))}."
        notices.append(Notice("input", message, f"Choose another input with, say, --fix {shlex.quote(example)}."))
    text, more = winner_text(outcome, winner, form, output)
    screen.note(*notices, *more)
    if output:
        write_atomic(output, text.encode(errors="surrogateescape"))  # a template's bytes go through unchanged
    if output and form == "sh" and output.is_file():
        mode = output.stat().st_mode
        os.chmod(output, mode | (mode & 0o444) >> 2)
    values = plain(assignments({name: value for name, value in winner.items() if value is not None}))
    facts = {"format": form, "text": text, "output": output, "configuration": winner}
    said = f"Wrote {output}: {values} ({objectives_text(outcome, winner)})."
    screen.result(facts, said if output else text, is_file=not output)


def _export_rule(folder: Path, form: str, output: Path | None, screen: Output) -> None:
    from influence import select
    from influence.report import SIGNATURE
    from influence.study import Memo

    def learn(note: Notify) -> Answer:
        with stage("learning the rule"):
            made = select.export_rule(folder, form)
        note(*made.notices)
        return {**made.facts, "format": form, "text": made.text}, made.summary

    facts, summary = answer(screen, Memo(folder), learn, "rule", folder, form)
    if output:
        write_atomic(output, facts["text"] + f"{SIGNATURE}\n" * (form == "rules"))
    text = f"{summary}\n\nWrote {output}" if output else facts["text"]
    screen.result(facts | {"output": output}, text, is_file=not output)


def _export_selector(path: Path, form: str, output: Path | None, layout: "Layout", screen: Output) -> None:
    from influence.select import Layout, c_function, load_selector, openmpi_rules, python_function, rules_text

    guard_output(output, path)
    selector = load_selector(path)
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
