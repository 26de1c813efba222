"""Write configurations as SPL Conqueror does: as CSV with semicolons, or as one command line each."""

from collections.abc import Mapping, Sequence

import numpy as np

from influence.core import InfluenceError
from influence.formats.tables.writer import table_text
from influence.splconqueror.formats.arithmetic import ROOT, number_text
from influence.splconqueror.formats.layout import Binary, Numeric, OptionLayout
from influence.splconqueror.formats.selections import KEY_SEPARATOR


def _ordered(layout: OptionLayout, order: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*order, ROOT, *layout.by_name]))


def configurations_csv(
    layout: OptionLayout, matrix: np.ndarray, measured: Mapping[str, np.ndarray], order: Sequence[str] = ()
) -> str:
    names = _ordered(layout, order)
    columns = [np.ones(len(matrix)) if name == ROOT else layout.by_name[name].values(matrix) for name in names]
    if clash := [name for name in measured if name in names]:
        raise InfluenceError(f"{clash[0]!r} would be both an option and a metric", fix="Rename the metric.")
    return table_text(dict(zip(names, columns, strict=True)) | dict(measured), ";")


def configurations_text(
    layout: OptionLayout,
    matrix: np.ndarray,
    order: Sequence[str] = (),
    prefix: str = "prefix",
    postfix: str = "postfix",
) -> str:
    """Each line has the prefix, the configuration in quotes, its arguments and the postfix."""
    items = [layout.by_name.get(name) for name in _ordered(layout, order)]
    columns = [[1] * len(matrix) if item is None else item.values(matrix).tolist() for item in items]
    lines = []
    for values in zip(*columns, strict=True):
        shown = [_shown(item, value) for item, value in zip(items, values, strict=True)]
        key = "".join(part + KEY_SEPARATOR for part, _ in shown if part)
        arguments = "".join(argument + " " for _, argument in shown if argument)
        lines.append(f'{prefix} "{key}" {arguments} {postfix}\n')
    return "".join(lines)


def _shown(item: Binary | Numeric | None, value: float) -> tuple[str, str]:
    """The option's part of the key, and its argument."""
    if isinstance(item, Numeric):
        return f"{item.name};{number_text(value)}", f"{item.prefix}{number_text(value)}{item.postfix}"
    if item is None:
        return ROOT, ""
    return (item.name, item.output or "") if value else ("", "")
