"""Spaces of configurations: `options/` has the kinds of option, `expr/` the conditions and `sat/` the solver."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.space.expr.expression import LOGIC, TESTS, Expression, activity, numbers_of, placing, value_of
    from influence.space.expr.syntax import COMPARISONS, MAX_DEPTH, MAX_LENGTH, Node, conjuncts, quote_name, quote_value
    from influence.space.factors import Factor, level_text, shared_stem, spread_out
    from influence.space.inputs import input_settings
    from influence.space.moves import repaired, single_moves
    from influence.space.options.base import Option
    from influence.space.options.boolean import BooleanOption
    from influence.space.options.choice import ChoiceOption
    from influence.space.options.continuous import ContinuousOption
    from influence.space.options.discrete import DiscreteOption
    from influence.space.options.flags import flag_groups
    from influence.space.options.kinds import OPTION_KEYS, read_option
    from influence.space.options.orderings import MAX_ITEMS, split_items
    from influence.space.options.permutation import PermutationOption
    from influence.space.options.relations import RELATIONS, Relation
    from influence.space.options.steps import Steps
    from influence.space.options.values import (
        MAX_WHOLE,
        Configuration,
        Value,
        kind_of,
        show_value,
        value_text,
        whole_if_possible,
    )
    from influence.space.parts import joined
    from influence.space.rows import assigned, differ, distinct_rows, pack, row_key, row_keys, rows_with, unpack
    from influence.space.sat.circuit import TooLargeError
    from influence.space.sat.cnf import Cnf
    from influence.space.sat.counting import fixed_options
    from influence.space.sat.positions import stand_ins
    from influence.space.space import MAX_OPTIONS, Space
    from influence.space.table import option_of, with_conditions
    from influence.space.type_check import check_types
else:
    __getattr__ = lazy_exports(__name__)
