"""Other tools' files: `spaces/`, `measurements/`, and the `tables/` that all measurements pass through."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.formats.conversion import Conversion, convert
    from influence.formats.measurement_readers import read_configurations, read_dataset, read_measurements, read_table
    from influence.formats.measurements.optuna_study import OptunaStudy, objectives_of, table_of_studies, violation
    from influence.formats.schema import schema_text
    from influence.formats.source import Source, split_condition
    from influence.formats.space_readers import load_space, read_space
    from influence.formats.study_file import StudyFile, is_study_file, named_files, read_study, toml_text
    from influence.formats.study_line import going_on, study_of_line, write_new
    from influence.formats.tables.assembly import assemble
    from influence.formats.tables.dataset import Dataset
    from influence.formats.tables.quantities import read_quantities
    from influence.formats.tables.roles.assignment import ColumnHints
    from influence.formats.tables.table import Table, UnclearTableError
    from influence.formats.tables.writer import table_text, write_table
else:
    __getattr__ = lazy_exports(__name__)
