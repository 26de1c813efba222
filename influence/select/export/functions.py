"""A selector as a Python or C function that needs nothing of Influence."""

import keyword
import re
from collections.abc import Collection, Iterator

from influence.select.selector import Selector, Split, Test, Tree
from influence.space import Option, show_value, whole_if_possible

_OWN_NAMES = ("choose_algorithm", "is_power_of_two")
# Keywords of C and C++, and macros that compilers or common headers define.
_C_NAMES = """alignas alignof and asm auto bool break case catch char class const constexpr continue default delete
do double else enum errno explicit export extern false float for friend goto i386 if inline int linux long mutable
namespace new not nullptr operator or private protected public register restrict return short signed size_t sizeof
static static_assert stderr stdin stdout strcmp struct switch template this thread_local throw true try typedef
typename typeof union unix unsigned using virtual void volatile while xor"""

_PYTHON_POWER = """def is_power_of_two(number):
    while number > 1 and number % 2 == 0:
        number //= 2
    return number == 1


"""
_C_POWER = """static int is_power_of_two(double number)
{
    while (number > 1 && number < 1e300)
        number /= 2;
    return number == 1;
}

"""


def python_function(selector: Selector) -> str:
    names = _identifiers(selector, keyword.kwlist)

    def condition(test: Test) -> str:
        option = selector.space.options[test.column]
        if option.ordered:
            return _comparison(test, names[test.column])
        return f"{names[test.column]} == {option.value(test.code)!r}"

    def body(tree: Tree, indent: str) -> Iterator[str]:
        while isinstance(tree, Split):
            yield f"{indent}if {condition(tree.test)}:\n"
            yield from body(tree.yes, indent + "    ")
            tree = tree.no
        yield f"{indent}return {tree!r}\n"

    head = f'def choose_algorithm({", ".join(names)}):\n    """The algorithm that Influence expects to be best."""\n'
    return _PYTHON_POWER * _asks_for_powers(selector) + head + "".join(body(selector.tree, "    "))


def c_function(selector: Selector) -> str:
    names, options = _identifiers(selector, _C_NAMES.split(), capitals=False), selector.space.options

    def condition(test: Test) -> str:
        option, name = options[test.column], names[test.column]
        if option.categorical:
            return f"strcmp({name}, {_c_string(show_value(option.value(test.code)))}) == 0"
        return _comparison(test, name) if option.ordered else "!" * (not test.code) + name

    def body(tree: Tree, indent: str) -> Iterator[str]:
        while isinstance(tree, Split):
            yield f"{indent}if ({condition(tree.test)}) {{\n"
            yield from body(tree.yes, indent + "    ")
            yield f"{indent}}}\n"
            tree = tree.no
        yield f"{indent}return {_c_string(tree)};\n"

    tested = {test.column for test in selector.tests}
    parameters = ", ".join(_c_type(option) + name for option, name in zip(options, names, strict=True))
    return "".join(
        [
            "#include <string.h>\n\n" * any(option.categorical for option in options),
            _C_POWER * _asks_for_powers(selector),
            "/* The algorithm that Influence expects to be best. */\n",
            f"const char *choose_algorithm({parameters})\n{{\n",
            *(f"    (void){name};\n" for column, name in enumerate(names) if column not in tested),
            *body(selector.tree, "    "),
            "}\n",
        ]
    )


def _comparison(test: Test, name: str) -> str:
    if test.kind == "power of two":
        return f"is_power_of_two({name})"
    return f"{name} {test.kind} {whole_if_possible(test.code)!r}"


def _asks_for_powers(selector: Selector) -> bool:
    return any(test.kind == "power of two" for test in selector.tests)


def _identifiers(selector: Selector, reserved: Collection[str], *, capitals: bool = True) -> list[str]:
    names: list[str] = []
    for column in selector.space.names:
        name = re.sub(r"[^0-9A-Za-z]+", "_", column if capitals else column.lower()).strip("_")
        name = name if name[:1].isalpha() else f"input_{name}"
        while name in reserved or name in _OWN_NAMES or name in names:
            name += "_"
        names.append(name)
    return names


def _c_type(option: Option) -> str:
    return "double " if option.ordered else "int " if option.boolean else "const char *"


def _c_string(text: str) -> str:
    """Octal escapes cannot run into the next character, and a spelled-out `?` cannot begin a trigraph."""
    data = text.encode(errors="surrogatepass")
    plain = (chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in data)
    return f'"{"".join(plain)}"'
