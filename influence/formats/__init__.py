"""One file for each outside format."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.formats.dataset import Dataset
    from influence.formats.datasets import has_metric, read_configurations, read_dataset, read_measurements
    from influence.formats.measurements import read_table
    from influence.formats.measurements.optuna_study import Trials, objectives_of, table_of_studies, violation
    from influence.formats.schema import schema_text
    from influence.formats.source import MAX_MODEL_BYTES, Source
    from influence.formats.spaces import load_space, read_space
    from influence.formats.splconqueror.arithmetic import ROOT, number_text, plain_name
    from influence.formats.splconqueror.formula_reader import formula_lines, read_formula
    from influence.formats.splconqueror.formula_writer import formula_text
    from influence.formats.splconqueror.layout import Layout
    from influence.formats.splconqueror.learning import plain_form, plain_formula
    from influence.formats.splconqueror.printing import configurations_csv, configurations_text
    from influence.formats.study_file import StudyFile, is_study_file, read_study
    from influence.formats.table_writer import table_text, write_table
    from influence.formats.tables.assembly import assemble
    from influence.formats.tables.names import sounds_like_spread, sounds_measured
    from influence.formats.tables.quantities import read_quantities
    from influence.formats.tables.roles import Wishes
    from influence.formats.tables.table import Table, UnclearTableError
    from influence.formats.writers.dimacs import dimacs_text
    from influence.formats.writers.losses import lost
    from influence.formats.writers.splconqueror import splconqueror_text
    from influence.formats.writers.study import study_text, toml_text
else:
    __getattr__ = lazy_exports(__name__)
