"""Options, the expression language, constraints, the solver and counting."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.space.circuit import TooLargeError
    from influence.space.cnf import Cnf
    from influence.space.counting import fixed_options
    from influence.space.expression import Expression, Node, numbers_of, quote_name, quote_value, value_of
    from influence.space.factors import Factor, shared_stem
    from influence.space.inputs import input_settings
    from influence.space.moves import neighbours, repaired, single_moves
    from influence.space.numbering import number_models
    from influence.space.option import MAX_WHOLE, Configuration, Option, Value, show_value, whole_if_possible
    from influence.space.rows import distinct_rows, matching, pack, row_keys, unpack
    from influence.space.rules import check_types
    from influence.space.space import MAX_OPTIONS, Space
    from influence.space.spec import OPTION_KEYS, kind_of, read_option
    from influence.space.steps import Steps
    from influence.space.syntax import COMPARISONS, MAX_DEPTH, MAX_LENGTH, conjuncts
    from influence.space.table import with_conditions
    from influence.space.wording import level_text, spread_out, value_text
else:
    __getattr__ = lazy_exports(__name__)
