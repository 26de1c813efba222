"""A selector as rules for people: one line for each leaf, and exactly one line fits any input."""

from influence.select.selector import Path, Selector, Test, leaves
from influence.space import Option, show_value, whole_if_possible


def rules_text(selector: Selector) -> str:
    rules = rule_rows(selector)
    width = max(len(algorithm) for algorithm, _ in rules)
    return "".join(f"{algorithm:<{width}}  {condition}\n" for algorithm, condition in rules)


def rule_rows(selector: Selector, *, any_level: bool = False) -> list[tuple[str, str]]:
    """Each rule's algorithm and condition. With `any_level`, the conditions also cover levels that a choice lacks."""
    return [(algorithm, _condition(selector, path, any_level)) for path, algorithm in leaves(selector.tree)]


def _condition(selector: Selector, path: Path, any_level: bool) -> str:
    parts = []
    for column, option in enumerate(selector.space.options):
        answers = [(test, answer) for test, answer in path if test.column == column]
        if answers:
            parts += _bounds(option, answers) if option.ordered else [_levels(option, answers, any_level)]
    return "if " + " and ".join(parts) if parts else "always"


def _levels(option: Option, answers: list[tuple[Test, bool]], any_level: bool) -> str:
    if any_level and option.categorical and not any(answer for _, answer in answers):
        others = [show_value(option.value(code)) for code in sorted(test.code for test, _ in answers)]
        return f"{option.name} is {'none of' if others[1:] else 'not'} {', '.join(others)}"
    left = [v for v in option.values if all((option.code(v) == test.code) == answer for test, answer in answers)]
    return f"{option.name} is {' or '.join(map(show_value, left))}"


def _bounds(option: Option, answers: list[tuple[Test, bool]]) -> list[str]:
    """Deeper tests lie within the earlier ones, so the last on each side is the tightest."""
    low = high = ""
    parity = []
    for test, answer in answers:
        number = whole_if_possible(test.code)
        if test.kind == "power of two":
            parity = [f"{option.name} is {'' if answer else 'not '}a power of two"]
        elif answer:
            high = f" {test.kind} {number}"
        else:
            low = f"{number} {'<=' if test.kind == '<' else '<'} "
    if low.endswith("<= ") and high == f" <= {low.split()[0]}":
        return [f"{option.name} is {low.split()[0]}"]
    if low and not high:
        number_text, sign = low.split()
        return [f"{option.name} {sign.replace('<', '>')} {number_text}", *parity]
    return [f"{low}{option.name}{high}", *parity] if high else parity
