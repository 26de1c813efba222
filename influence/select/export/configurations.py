"""A rule as Python, C or JSON that needs nothing of Influence. No comment holds any of the user's text."""

import json
import keyword
import textwrap
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from influence.report import c_string
from influence.select.export import expressions
from influence.select.export import functions as f
from influence.select.rule.conditions import ALWAYS
from influence.select.rule.rule import Rule
from influence.select.selector import Split, Tree
from influence.space import Option, show_value, whole_if_possible

VERSION = 1
_WIDTH = 100
_PYTHON_NAMES = ("CONFIGURATIONS", "ValueError", "abs", "dict", "math", "max", "min", "number", "range")
_C_NAMES = ("ceil", "exp", "fabs", "floor", "log", "log10", "log2", "math_errhandling", "number", "pow", "sqrt")
_C_OWN_NAMES = ("rule_configurations", "rule_preferred", "rule_valid", *expressions.C.helpers)


def python_rule(rule: Rule, about: str) -> str:
    inputs = rule.selector.space
    names = f.identifiers(inputs.names, (*keyword.kwlist, *_PYTHON_NAMES))
    listed = "".join(f"    {configuration!r},\n" for configuration in rule.configurations)
    head, table = f'"""{textwrap.fill(about, _WIDTH)}\n"""\n\n', f"CONFIGURATIONS = [\n{listed}]\n\n\n"
    expected = "The configuration that Influence expects to be best."
    if not rule.conditional:
        return head + table + f.python_tree(rule.selector, names, "choose_configuration", expected, _python_leaf)
    spelt, arguments = dict(zip(inputs.names, names, strict=True)), ", ".join(names)
    tests = "".join(
        f"    if number == {number}:\n        return "
        f"{expressions.spell(condition, expressions.PYTHON, inputs, spelt, partial(f.python_test, inputs, names))}\n"
        for number, condition in enumerate(rule.conditions)
        if condition != ALWAYS
    )
    helpers = expressions.PYTHON.definitions(tests)
    head += "import math\n\n" * bool(helpers)
    return f'''{head}{table}{helpers}def _valid(number, {arguments}):
    """Whether a configuration meets the study's constraints at these inputs."""
{tests}    return True


{f.python_tree(rule.selector, names, "_preferred", "The configuration to try first.", str)}

def choose_configuration({arguments}):
    """{expected}"""
    for number in (_preferred({arguments}), *range({len(rule.rows)})):
        if _valid(number, {arguments}):
            return dict(CONFIGURATIONS[number])
    raise ValueError("no configuration of this rule is valid for these inputs")
'''


def _python_leaf(number: str) -> str:
    return f"dict(CONFIGURATIONS[{number}])"


def c_rule(rule: Rule, about: str) -> str:
    inputs = rule.selector.space
    names = f.identifiers(inputs.names, (*f.C_NAMES, *_C_NAMES, *_C_OWN_NAMES), capitals=False)
    head = textwrap.fill(about, _WIDTH, initial_indent="/* ", subsequent_indent="   ")
    head += " */\n\n" + "#include <math.h>\n" * rule.conditional + "#include <string.h>\n\n"
    head += "".join(_c_table(rule))
    chooser = "/* The configuration that Influence expects to be best{}. */\n"
    chooser += "const struct configuration *choose_configuration"
    if not rule.conditional:
        return head + f.c_tree(rule.selector, names, chooser.format(""), "&rule_configurations[{}]".format)
    spelt, arguments = dict(zip(inputs.names, names, strict=True)), ", ".join(names)
    tests = "".join(
        f"    if (number == {number})\n        return "
        f"{expressions.spell(condition, expressions.C, inputs, spelt, partial(f.c_test, inputs, names))};\n"
        for number, condition in enumerate(rule.conditions)
        if condition != ALWAYS
    )
    unused = "".join(f"    (void){name};\n" for name in names)
    return f"""{head}{expressions.C.definitions(tests)}\
/* Whether a configuration meets the study's constraints at these inputs. */
static int rule_valid(int number, {f.c_parameters(inputs, names)})
{{
{unused}{tests}    return 1;
}}

{f.c_tree(rule.selector, names, "static int rule_preferred", str)}
{chooser.format(", or NULL if none is valid. Link with -lm")}({f.c_parameters(inputs, names)})
{{
    int number = rule_preferred({arguments});
    if (rule_valid(number, {arguments}))
        return &rule_configurations[number];
    for (number = 0; number < {len(rule.rows)}; number++)
        if (rule_valid(number, {arguments}))
            return &rule_configurations[number];
    return NULL;
}}
"""


def _c_table(rule: Rule) -> Iterator[str]:
    """An option that can be inactive has a second field, which says whether it is active. If not, both are 0."""
    options = [rule.space[name] for name in rule.options]
    optional = [option.name for option in options if option.when or option.name in rule.space.gapped]
    texts = [*rule.options, *(f"has_{name}" for name in optional)]
    fields = f.identifiers(texts, (*f.C_NAMES, "math_errhandling"), capitals=False, stem="option")
    types = ["long long " if option.ordered and option.whole else f.c_type(option) for option in options]
    types += ["int "] * len(optional)
    yield "struct configuration {\n"
    yield from (f"    {kind}{field};\n" for kind, field in zip(types, fields, strict=True))
    yield "};\n\nstatic const struct configuration rule_configurations[] = {\n"
    for configuration in rule.configurations:
        values = [_c_value(option, configuration[option.name]) for option in options]
        values += [None if configuration[name] is None else "1" for name in optional]
        given = ", ".join(f".{field} = {value}" for field, value in zip(fields, values, strict=True) if value)
        yield f"    {{{given or 0}}},\n"
    yield "};\n\n"


def _c_value(option: Option, value: Any) -> str | None:
    if value is None:
        return None
    if option.ordered or option.boolean:
        return repr((int if option.whole or option.boolean else float)(value))
    return c_string(show_value(value))


def rule_data(rule: Rule) -> dict[str, Any]:
    inputs = rule.selector.space

    def branch(tree: Tree) -> Any:
        if not isinstance(tree, Split):
            return int(tree)
        option, (_, kind, code) = inputs.options[tree.test.column], tree.test
        value = whole_if_possible(code) if option.ordered else option.value(code)
        test = [option.name, kind, *[value] * (kind != "power of two")]
        return {"if": test, "then": branch(tree.yes), "else": branch(tree.no)}

    configurations = [
        {
            "options": options,
            "valid_if": None if condition == ALWAYS else expressions.study_text(condition, inputs),
            "was_run": number not in rule.never_run,
        }
        for number, (options, condition) in enumerate(zip(rule.configurations, rule.conditions, strict=True))
    ]
    return {"inputs": inputs.names, "configurations": configurations, "tree": branch(rule.selector.tree)}


def json_rule(facts: Mapping[str, Any]) -> str:
    return json.dumps({"format": "influence-rule", "version": VERSION, **facts}, indent=2, allow_nan=False) + "\n"
