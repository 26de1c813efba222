"""The values of a numeric option: listed, or stepped through by a function."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import Element

from influence.core import InfluenceError, brief, located
from influence.formats.spaces.feature_tree import FeatureTree
from influence.formats.splconqueror import arithmetic
from influence.space import Expression, Option, read_option, whole_if_possible

MAX_STEPS = 10_000


def text_of(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def numeric_option(name: str, element: Element, tree: FeatureTree) -> Option:
    """An optional one has its `deselectedFlag` as one more value, and as its default."""
    with located(f"option {brief(name)}"):
        off = [_number(text) for text in [text_of(element, "deselectedFlag")] if text]
        listed = [_number(text) for text in text_of(element, "values").split(";") if text.strip()]
        spec: dict[str, Any] = {"values": listed} if listed else _stepped(name, element, tree, must_list=bool(off))
        if "values" in spec:
            spec["values"] = sorted({*spec["values"], *off})
        prefix, postfix = (_affix(element, *tags) for tags in (["prefix"], ["postfix", "postFix"]))
        if not prefix and text_of(element, "outputString").startswith("-"):  # as other tools write this format
            prefix = _affix(element, "outputString")
        extra = ({"default": off[0]} if off else {}) | ({"flag": f"{prefix}{{}}{postfix}"} if prefix or postfix else {})
        return read_option(name, spec | extra)


def _affix(element: Element, *tags: str) -> str:
    """A space at the end of `--level ` is meant; the layout of an empty element is not."""
    text = next((text for tag in tags if (text := element.findtext(tag) or "").strip()), "")
    return text.strip() if "\n" in text else text


def _number(text: str) -> float:
    if not math.isfinite(number := arithmetic.read_number(text)):
        raise InfluenceError(f"{brief(text.strip())} is not a number", fix="Correct it.")
    return whole_if_possible(number)


def _stepped(name: str, element: Element, tree: FeatureTree, must_list: bool) -> dict[str, Any]:
    low, high = _number(text_of(element, "minValue") or "0"), _number(text_of(element, "maxValue") or "10")
    if low >= high:
        return {"values": [low]} if low == high else {"min": low, "max": high}
    text = text_of(element, "stepFunction") or "n + 1"
    raw_name = text_of(element, "name")
    function = arithmetic.parse(text if raw_name == name else text.replace(raw_name, "n"), {name, "n"})
    if function.regroups():
        tree.note(f"the step function of {name} groups from the right, as in SPL Conqueror: 8 / 4 * 2 is 1.")
    step = _constant_step(function)
    if step and not must_list and round(low, 3) == low:
        start, stride = Decimal(repr(low)), Decimal(repr(step))
        last = whole_if_possible(float(start + stride * math.ceil((Decimal(repr(high)) - start) / stride)))
        spec: dict[str, Any] = {"min": low, "max": last, "step": step}
    else:
        values = _walk(Expression(arithmetic.expression_text(function, lambda _: "n")), low, high)
        spec, last = {"values": values}, values[-1]
    if last > high:
        tree.note(f"the last step of {name} reaches {last}, past its maxValue of {high}; SPL Conqueror keeps it too.")
    return spec


def _constant_step(function: arithmetic.Sum) -> float | None:
    """The `c` of `n + c`. Such a range need not be walked, so it may have any length."""
    parts: Sequence[object] = [product.factors[0][0] for product in function.products if len(product.factors) == 1]
    steps = [part for part in parts if isinstance(part, float) and part > 0 and round(part, 3) == part]
    is_linear = len(function.products) == len(parts) == 2 and steps and any(isinstance(part, str) for part in parts)
    return whole_if_possible(steps[0]) if is_linear else None


def _walk(function: Expression, low: float, high: float) -> list[float]:
    values = [low]
    while values[-1] < high:
        following = round(float(function.evaluate({"n": float(values[-1])})), 3)
        if not values[-1] < following < math.inf:
            cause = f"the step function leads from {values[-1]} to {following:g}"
            raise InfluenceError(cause, fix="It must rise by at least 0.001 at each step.")
        if len(values) >= MAX_STEPS:
            raise InfluenceError(f"more than the limit of {MAX_STEPS:,} steps", fix="Use larger steps, or n + c.")
        values.append(whole_if_possible(following))
    return values
