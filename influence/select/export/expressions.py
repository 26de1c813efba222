"""A condition on the inputs as Python, as C, or as a study file writes it. All three forgive rounding alike."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import NamedTuple

from influence.select.selector import Test
from influence.space import COMPARISONS, Node, Space, quote_name, quote_value, whole_if_possible


class Language(NamedTuple):
    """How each operator is written. Between whole numbers nothing is rounded, so the `exact` spellings will do.

    `helpers` are the functions that spellings call, each after those that it calls itself.
    """

    spellings: Mapping[str, str]
    exact: Mapping[str, str]
    helpers: Mapping[str, str]
    truths: tuple[str, str]
    number: Callable[[float], object] = whole_if_possible

    def definitions(self, code: str) -> str:
        """The helpers that the code needs."""
        needed = ""
        for name, text in reversed(list(self.helpers.items())):
            needed = text * (f"{name}(" in needed + code) + needed
        return needed


_INFIX = {op: f"({{}} {op} {{}})" for op in ("+", "*", *COMPARISONS)} | {"neg": "(-{})"}
_WORDS = {"and": " and ", "or": " or ", "not": "(not {})", "if": "({1} if {0} else {2})"}
_LOGARITHMS = ("log", "log2", "log10")

STUDY = Language(
    _INFIX
    | _WORDS
    | {op: f"({{}} {op} {{}})" for op in ("/", "//", "%", "**")}
    | {op: f"{op}({{}}, {{}})" for op in ("min", "max")}
    | {op: f"{op}({{}})" for op in ("abs", "sqrt", "exp", "floor", "ceil", *_LOGARITHMS)},
    {},
    {},
    ("false", "true"),
)

PYTHON = Language(
    _INFIX
    | _WORDS
    | {op: f"(_minus({{}}, {{}}) {op} 0)" for op in COMPARISONS}
    | {op: f"_real(math.{op}, {{}})" for op in ("sqrt", "exp", *_LOGARITHMS)}
    | {"!=": "(abs(_minus({}, {})) > 0)", "+": "_minus({}, -{})", "**": "_real(math.pow, {}, {})", "abs": "abs({})"}
    | {"/": "_divide({}, {})", "%": "_modulo({}, {})", "//": "_quotient({}, {})", "min": "_least({}, {})"}
    | {"max": "(-_least(-{}, -{}))", "floor": "(_snap({}) // 1)", "ceil": "(-(-_snap({}) // 1))"},
    _INFIX | {"%": "({} % {})", "min": "min({}, {})", "max": "max({}, {})"},
    {
        "_minus": """def _minus(a, b):
    return 0 if a == b or 0.5 > abs(a - b) <= 1e-13 * max(abs(a), abs(b)) else a - b\n\n\n""",
        "_snap": """def _snap(a):
    return round(a) if math.isfinite(a) and _minus(a, round(a)) == 0 else a\n\n\n""",
        "_divide": """def _divide(a, b):
    return a / b if b else math.nan\n\n\n""",
        "_modulo": """def _modulo(a, b):
    return math.nan if not b else 0 if (a % 1 or b % 1) and _snap(a / b) % 1 == 0 else a % b\n\n\n""",
        "_quotient": """def _quotient(a, b):
    return _snap(_divide(a - _modulo(a, b), b))\n\n\n""",
        "_least": """def _least(a, b):
    return a if a < b or math.isnan(a) else b\n\n\n""",
        "_real": """def _real(function, *arguments):
    try:
        return function(*arguments)
    except (ValueError, OverflowError) as error:
        return math.inf if isinstance(error, OverflowError) else math.nan\n\n\n""",
    },
    ("False", "True"),
)


def _c_helper(name: str, parameters: str, value: str) -> tuple[str, str]:
    typed = ", ".join(f"double {parameter}" for parameter in parameters)
    return name, f"static inline double {name}({typed})\n{{\n    return {value};\n}}\n\n"


C = Language(
    _INFIX
    | {"and": " && ", "or": " || ", "not": "(!({}))", "if": "({} ? {} : {})"}
    | {op: f"(rule_minus({{}}, {{}}) {op} 0)" for op in COMPARISONS}
    | {op: f"rule_real({op}({{}}))" for op in _LOGARITHMS}
    | {"!=": "(fabs(rule_minus({}, {})) > 0)", "+": "rule_minus({}, -{})", "**": "pow({}, {})", "abs": "fabs({})"}
    | {"/": "rule_real({} / {})", "%": "rule_modulo({}, {})", "//": "rule_quotient({}, {})", "sqrt": "sqrt({})"}
    | {"min": "rule_least({}, {})", "max": "(-rule_least(-{}, -{}))", "exp": "exp({})"}
    | {"floor": "floor(rule_snap({}))", "ceil": "ceil(rule_snap({}))"},
    _INFIX,
    dict(
        _c_helper(*helper)
        for helper in (
            (
                "rule_minus",
                "ab",
                "a == b || (fabs(a - b) < 0.5 && fabs(a - b) <= 1e-13 * fmax(fabs(a), fabs(b))) ? 0 : a - b",
            ),
            ("rule_snap", "a", "rule_minus(a, rint(a)) == 0 ? rint(a) : a"),
            ("rule_real", "a", "isinf(a) ? NAN : a"),
            (
                "rule_modulo",
                "ab",
                "(a != rint(a) || b != rint(b)) && fmod(rule_snap(a / b), 1) == 0 ? 0\n"
                "        : fmod(a, b) + (fmod(a, b) * b < 0 ? b : 0)",
            ),
            ("rule_quotient", "ab", "rint((a - rule_modulo(a, b)) / b)"),
            ("rule_least", "ab", "a < b || isnan(a) ? a : b"),
        )
    ),
    ("0", "1"),
    float,
)


def spell(
    condition: Node, language: Language, inputs: Space, names: Mapping[str, str], level: Callable[[Test], str]
) -> str:
    """`names` are the inputs' own in the language, and `level` spells the test for one level of a choice."""

    def text(node: Node) -> str:
        if node.op == "name":
            return names[node.value]
        if node.op == "const":
            if isinstance(node.value, bool):
                return language.truths[node.value]
            return f"({number})" if (number := str(language.number(node.value))).startswith("-") else number
        if (first := node.args[0]).op == "name" and not (option := inputs[first.value]).ordered:
            return f"({level(Test(inputs.index(option.name), '==', option.code(node.args[1].value)))})"
        parts, spelling = [text(arg) for arg in node.args], language.spellings[node.op]
        if node.op in ("and", "or"):
            return f"({spelling.join(parts)})"
        if _is_exact(node, inputs):
            spelling = language.exact.get(node.op, spelling)
        return reduce(spelling.format, parts) if node.op in ("+", "min", "max") else spelling.format(*parts)

    return text(condition)


def study_text(condition: Node, inputs: Space) -> str:
    names = {name: quote_name(name) for name in inputs.names}

    def level(test: Test) -> str:
        option = inputs.options[test.column]
        return f"{names[option.name]} == {quote_value(option.value(test.code))}"

    return spell(condition, STUDY, inputs, names, level).removeprefix("(").removesuffix(")")


def _is_exact(node: Node, inputs: Space) -> bool:
    """Whether it is made of whole numbers, by operations that neither round nor are ever undefined."""
    if node.op == "name":
        return inputs[node.value].whole
    if node.op == "const":
        return isinstance(node.value, float) and node.value.is_integer()
    defined = node.op == "%" and node.args[1].op == "const" and node.args[1].value != 0
    return (defined or node.op in (*_INFIX, "abs", "min", "max")) and all(_is_exact(arg, inputs) for arg in node.args)
