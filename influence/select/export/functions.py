"""A selector as a Python or C function that needs nothing of Influence."""

import keyword
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from influence import report
from influence.report import c_string
from influence.select.selector import Selector, Split, Test, Tree
from influence.space import Option, Space, show_value, whole_if_possible

_OWN_NAMES = ("choose_algorithm", "is_power_of_two")
# Keywords of C and C++, and macros that compilers or common headers define.
_C_WORDS = """alignas alignof and asm auto bool break case catch char class const constexpr continue default delete
do double else enum errno explicit export extern false float for friend goto i386 if inline int linux long mutable
namespace new not nullptr operator or private protected public register restrict return short signed size_t sizeof
static static_assert stderr stdin stdout strcmp struct switch template this thread_local throw true try typedef
typename typeof union unix unsigned using virtual void volatile while xor"""
C_NAMES = _C_WORDS.split()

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
    names = identifiers(selector.space.names, keyword.kwlist)
    return python_tree(selector, names, "choose_algorithm", "The algorithm that Influence expects to be best.", repr)


def c_function(selector: Selector) -> str:
    names = identifiers(selector.space.names, C_NAMES, capitals=False)
    head = "/* The algorithm that Influence expects to be best. */\nconst char *choose_algorithm"
    strings = any(option.categorical for option in selector.space.options)
    return "#include <string.h>\n\n" * strings + c_tree(selector, names, head, c_string)


def python_tree(selector: Selector, names: Sequence[str], function: str, about: str, leaf: Callable[[str], str]) -> str:
    """A function of the inputs, called `names`, that follows the tree and returns what `leaf` spells."""

    def body(tree: Tree, indent: str) -> Iterator[str]:
        while isinstance(tree, Split):
            yield f"{indent}if {python_test(selector.space, names, tree.test)}:\n"
            yield from body(tree.yes, indent + "    ")
            tree = tree.no
        yield f"{indent}return {leaf(tree)}\n"

    head = f'def {function}({", ".join(names)}):\n    """{about}"""\n'
    return _PYTHON_POWER * _asks_for_powers(selector) + head + "".join(body(selector.tree, "    "))


def c_tree(selector: Selector, names: Sequence[str], head: str, leaf: Callable[[str], str]) -> str:
    """The same in C. `head` is all that stands before the parameters."""

    def body(tree: Tree, indent: str) -> Iterator[str]:
        while isinstance(tree, Split):
            yield f"{indent}if ({c_test(selector.space, names, tree.test)}) {{\n"
            yield from body(tree.yes, indent + "    ")
            yield f"{indent}}}\n"
            tree = tree.no
        yield f"{indent}return {leaf(tree)};\n"

    tested = {test.column for test in selector.tests}
    return "".join(
        [
            _C_POWER * _asks_for_powers(selector),
            f"{head}({c_parameters(selector.space, names)})\n{{\n",
            *(f"    (void){name};\n" for column, name in enumerate(names) if column not in tested),
            *body(selector.tree, "    "),
            "}\n",
        ]
    )


def python_test(inputs: Space, names: Sequence[str], test: Test) -> str:
    option, name = inputs.options[test.column], names[test.column]
    return _comparison(test, name) if option.ordered else f"{name} == {option.value(test.code)!r}"


def c_test(inputs: Space, names: Sequence[str], test: Test) -> str:
    option, name = inputs.options[test.column], names[test.column]
    if option.categorical:
        return f"strcmp({name}, {c_string(show_value(option.value(test.code)))}) == 0"
    return _comparison(test, name) if option.ordered else "!" * (not test.code) + name


def c_parameters(inputs: Space, names: Sequence[str]) -> str:
    return ", ".join(c_type(option) + name for option, name in zip(inputs.options, names, strict=True))


def _comparison(test: Test, name: str) -> str:
    if test.kind == "power of two":
        return f"is_power_of_two({name})"
    return f"{name} {test.kind} {whole_if_possible(test.code)!r}"


def _asks_for_powers(selector: Selector) -> bool:
    return any(test.kind == "power of two" for test in selector.tests)


def identifiers(
    texts: Iterable[str], reserved: Collection[str], *, capitals: bool = True, stem: str = "input"
) -> list[str]:
    return report.identifiers(texts if capitals else map(str.lower, texts), stem, (*reserved, *_OWN_NAMES))


def c_type(option: Option) -> str:
    return "double " if option.ordered else "int " if option.boolean else "const char *"
