"""Whether an expression uses each option as its kind allows."""

from collections.abc import Mapping

from influence.core import InfluenceError, brief, did_you_mean
from influence.space.expr.expression import LOGIC, TESTS, Expression
from influence.space.expr.syntax import Node
from influence.space.options.base import Option

_OF_ORDERINGS = "Write before(order, 'i', 'k'), position(order, 'i') < 2, order[0] == 'i' or order == 'k,i,j'."


def check_types(expression: Expression, options: Mapping[str, Option]) -> None:
    """Refuse what would quietly be false for ever: a misspelt level, or text used as a number or a truth."""

    def is_text(node: Node) -> bool:
        if node.op == "name":
            option = options[node.value]
            return bool(option.items) or (option.nominal and len(option.labels) == option.size)
        return node.op == "const" and isinstance(node.value, str)

    def refuse(node: Node, use: str) -> None:
        cause = f"{brief(node.value)} is text, and cannot be {use} in {brief(expression.text)}"
        raise InfluenceError(cause, fix="Compare a choice with a level in quotes, as in solver == 'cg'.")

    for node in Node("and", (expression.tree,)).walk():
        if node.op == "position":
            _check_item(options[node.args[0].value], node.args[1].value, expression)
        elif node.op in ("==", "!="):
            _check_orderings(node, options, expression)
            for name, other in (node.args, node.args[::-1]):
                if name.op == "name" and other.op == "const":
                    _check_level(options[name.value], other.value, expression)
        elif node.op != "active":
            if any(_is_ordering(arg, options) for arg in node.args):
                raise InfluenceError(f"{brief(expression.text)} misuses a permutation", fix=_OF_ORDERINGS)
            for arg in filter(is_text, node.args[:1] if node.op == "if" else node.args):
                refuse(arg, "a condition" if node.op in LOGIC else "ordered" if node.op in TESTS else "computed with")


def _is_ordering(node: Node, options: Mapping[str, Option]) -> bool:
    return node.op == "name" and bool(options[node.value].items)


def _check_item(option: Option, item: str, expression: Expression) -> None:
    if not option.items:
        cause = f"{option.name} is not a permutation in {brief(expression.text)}"
        raise InfluenceError(cause, fix='Declare it as { permutation = ["i", "j", "k"] }.')
    if item not in option.items:
        cause = f"{option.name} has no item {brief(item)} in {brief(expression.text)}"
        raise InfluenceError(cause, fix=did_you_mean(item, option.items))


def _check_orderings(test: Node, options: Mapping[str, Option], expression: Expression) -> None:
    """A permutation equals an ordering in quotes, or another of the same items. A place must be one that it has."""
    sides = [options[arg.value] if arg.op == "name" else None for arg in test.args]
    items = {frozenset(one.items if one else ()) for one in sides}
    if len(items) > 1 and all(arg.op != "const" for arg in test.args):
        raise InfluenceError(f"{brief(expression.text)} misuses a permutation", fix=_OF_ORDERINGS)
    position, place = test.args
    option = options[position.args[0].value] if position.op == "position" and place.op == "const" else None
    if option and option.items and place.value not in range(len(option.items)):
        cause = f"{option.name} has no place {str(place.value).removesuffix('.0')} in {brief(expression.text)}"
        raise InfluenceError(cause, fix=f"Its places are 0 to {len(option.items) - 1}.")


def _check_level(option: Option, value: object, expression: Expression) -> None:
    if value not in option.values if option.categorical else isinstance(value, str):
        if option.items:
            cause = f"{option.name} is never {brief(value)} in {brief(expression.text)}"
            raise InfluenceError(cause, fix=f"It takes {option.domain}, written as {option.default!r}.")
        hint = did_you_mean(value, option.values) if option.categorical else "Give a number, unquoted."
        raise InfluenceError(f"{option.name} is never {brief(value)} in {brief(expression.text)}", fix=hint)
