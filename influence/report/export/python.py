"""The formula as a Python function that needs only the standard library."""

import zlib
from collections.abc import Iterator, Mapping

import numpy as np

from influence.model import LARGEST_EXPONENT, Block, Model
from influence.report.document import one_line
from influence.space import Option, Space

_SHAPES = {
    "linear": "{x}",
    "square": "{x} ** 2",
    "cube": "{x} ** 3",
    "sqrt": "math.sqrt(max({x}, 0))",
    "log": "math.log2({x} if {x} > 0 else {c})",
    "inverse": "(1 / ({x} if {x} > 0 else {c}))",
    "log1p": "math.log2(1 + max({x}, 0))",
    "inverse1p": "(1 / (1 + max({x}, 0)))",
    "log_ratio": "math.log2({x} / {c} if {x} > 0 else 1)",
    "min": "min({x}, {c})",
    "inverse_min": "(1 / ({x} if 0 < {x} < {c} else {c}))",
    "log_min": "math.log2({x} if 0 < {x} < {c} else {c})",
    "excess": "max(0, {x} - {c})",
    "log_excess": "math.log2(max(1, {x} / {c}))",
    "active": "({x} is not None)",
    "inactive": "({x} is None)",
}
_OPENING = '''\
import math


def predict(configuration=(), /, **options):
    """Predict from a dict of option values, or from keywords. An inactive option is None, NaN or left out."""
'''


def to_python(model: Model) -> str:
    """The source of a module with one function, `predict`, which gives the formula's value at full precision.

    Args:
        model: A fitted model. If it is no formula, the nearest formula is given, with a comment that says so.

    Example:
        >>> model = InfluenceRegressor().fit(pd.DataFrame({"n": [1, 2, 3, 4, 5, 6]}), [5, 7, 9, 11, 13, 15])
        >>> with open("formula.py", "w") as file:
        ...     print(to_python(model), file=file)
        >>> import runpy
        >>> round(runpy.run_path("formula.py")["predict"](n=10))
        23
    """
    return python_source(model, {})


def python_source(model: Model, renamed: Mapping[str, str]) -> str:
    """`renamed` maps private values of options to the model's. The function takes them too, without spelling them."""
    return _OPENING + "".join(f"    {line}\n" for line in _body(model, renamed))


def _body(model: Model, renamed: Mapping[str, str]) -> Iterator[str]:
    formula, space = model.formula_, model.space_
    near = "" if model.exact_ else f", by the formula nearest to the {model.learner_name_} model"
    yield f"# Gives {one_line(model.metric_.label)}{near}. Written by Influence."
    yield "o = {name: value if value == value else None for name, value in dict(configuration, **options).items()}"
    if renamed:
        checksums = {zlib.crc32(ascii(value).encode()): name for value, name in renamed.items()}
        yield "from zlib import crc32  # a value that was shortened for privacy is known by its checksum"
        yield f"shortened = {checksums!r}"
        yield "o = {name: shortened.get(crc32(ascii(str(value)).encode()), value) for name, value in o.items()}"
    for name in dict.fromkeys(name for term in formula.terms for name in term.options):
        yield from _preparation(space[name], _may_be_inactive(space, name))
    yield f"total = {formula.intercept!r}"
    for term in formula.terms:
        factors = (_block(block, space) for block in term.blocks)
        yield f"total += {' * '.join([repr(float(term.weight)), *factors])}"
    if formula.multiplicative:
        yield f"return math.exp(min(max(total, {-LARGEST_EXPONENT}), {LARGEST_EXPONENT}))"
    elif formula.floor:
        yield f"return max({formula.floor!r}, total)  # every measurement was positive"
    else:
        yield "return total"


def _may_be_inactive(space: Space, name: str) -> bool:
    gaps = space.rows is not None and bool(np.isnan(space.rows[:, space.index(name)]).any())
    return gaps or space[name].when is not None


def _preparation(option: Option, optional: bool) -> Iterator[str]:
    """A misspelt level must not pass for the base level."""
    x = f"o[{option.name!r}]"
    if optional:
        remark = f"  # must be None unless {one_line(option.when)}" if option.when else ""
        yield f"{x} = o.get({option.name!r}){remark}"
    if option.items:
        yield f"if isinstance({x}, str):"
        yield f"""    {x} = [item.strip(" '\\"") for item in {x}.strip().lstrip("([").rstrip(")]").split(",")]"""
        yield f"if {f'{x} is not None and ' * optional}sorted({x}) != {sorted(option.items)!r}:"
        yield f"    raise ValueError({f'not an ordering of the items of {option.name}: '!r} + repr({x}))"
    elif option.categorical:
        yield f"if {x} not in {[*option.values, *[None] * optional]!r}:"
        yield f"    raise ValueError({f'unknown level of {option.name}: '!r} + repr({x}))"


def _block(block: Block, space: Space) -> str:
    option, x = space[block.option], f"o[{block.option!r}]"
    if block.permutation:
        text = f"({block.relation.source([f'{x}.index({item!r})' for item in block.permutation.items])})"
    elif block.kind in _SHAPES:
        text = _SHAPES[block.kind].format(x=x, c=float(block.code))
    else:
        text = f"({x} {block.kind} {option.value(block.code)!r})"
    if block.kind in ("==", "!=", "active", "inactive") or not _may_be_inactive(space, block.option):
        return text
    return f"(0 if {x} is None else {text})"
