"""Readers of feature models. Each is a module with `recognises(source)` and `read(source)`."""

from __future__ import annotations

from influence.core import InfluenceError, Notice, located
from influence.formats.models import configspace, dimacs, featureide, splconqueror, sxfm, t1, uvl
from influence.formats.source import MAX_MODEL_BYTES, Source
from influence.space import Space

READERS = {
    "SXFM": sxfm,
    "SPL Conqueror XML": splconqueror,
    "FeatureIDE XML": featureide,
    "DIMACS": dimacs,
    "UVL": uvl,
    "T1": t1,
    "ConfigSpace": configspace,
}


def model_format(source: Source) -> str | None:
    return next((name for name, reader in READERS.items() if reader.recognises(source)), None)


def read_model(source: Source) -> tuple[Space, list[Notice]] | None:
    """The space and the reader's notices, or None if the file is not a model."""
    name = model_format(source)
    if name is None:
        return None
    with located(source.path):
        if len(source.data) > MAX_MODEL_BYTES:
            raise InfluenceError(
                f"a feature model may have {MAX_MODEL_BYTES >> 20} MB at most", fix="Use a smaller one."
            )
        space, notices = READERS[name].read(source)
    return space, [Notice(notice.kind, f"{source.path}: {notice.message}", notice.advice) for notice in notices]
