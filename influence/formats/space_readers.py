"""Read a space from a study file, a feature model, a saved model or a table of configurations."""

import os

from influence.core import InfluenceError, Notice, PathLike, located, stored_kind
from influence.formats.source import MAX_MODEL_BYTES, Source, split_condition
from influence.formats.spaces import configspace, dimacs, featureide, hypermapper, irace, pcs, sxfm, t1
from influence.formats.spaces.uvl import reader as uvl
from influence.formats.study_file import is_study_file, read_study
from influence.space import Space
from influence.splconqueror.formats import model_reader

READERS = {
    "SXFM": sxfm,
    "SPL Conqueror XML": model_reader,
    "FeatureIDE XML": featureide,
    "DIMACS": dimacs,
    "UVL": uvl,
    "T1": t1,
    "ConfigSpace": configspace,
    "HyperMapper": hypermapper,
    "PCS": pcs,
    "irace": irace,
}


def model_format(source: Source) -> str | None:
    return next((name for name, reader in READERS.items() if reader.recognises(source)), None)


def _read_model(source: Source, name: str) -> tuple[Space, list[Notice]]:
    with located(source.path):
        if len(source.data) > MAX_MODEL_BYTES:
            raise InfluenceError(
                f"a feature model may have {MAX_MODEL_BYTES >> 20} MB at most", fix="Use a smaller one."
            )
        space, notices = READERS[name].read(source)
    return space, [Notice(notice.kind, f"{source.path}: {notice.message}", notice.advice) for notice in notices]


def load_space(path: PathLike) -> Space:
    """Like `read_space`, with each notice raised as a warning."""
    space, notices = read_space(path)
    for notice in notices:
        notice.warn()
    return space


def read_space(path: PathLike, *, study_files: bool = True) -> tuple[Space, list[Notice]]:
    """The space in a file, whose format is told from its content, and what the user should know about it."""
    source = None if os.path.isdir(path) or split_condition(path)[1] else Source(path)
    if source and is_study_file(source):
        if not study_files:
            raise InfluenceError("this is a study file", where=path, fix="Name a feature model or a table instead.")
        return read_study(path, runnable=False).space, []
    if source and source.is_json and stored_kind(path) == "model":
        from influence.model import load_model

        return load_model(path).space_, []
    if source and (name := model_format(source)):
        return _read_model(source, name)
    from influence.formats.measurement_readers import read_rows
    from influence.formats.tables.assembly import table_space

    table = read_rows(source or path)
    return (table.space, []) if table.space else table_space(table)
