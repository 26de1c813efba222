"""Choosing the next run: the strategies, and the samplers as strategies."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.search.auto.strategy import AutoStrategy
    from influence.search.auto.transfer import default_waits
    from influence.search.bliss.strategy import BlissStrategy, GPStrategy
    from influence.search.cache import FitCache
    from influence.search.inputs.across import defaults_across
    from influence.search.inputs.aims import checked_setting, combined, setting_text, settings_across, with_aim
    from influence.search.inputs.model import InputModel, InputSurrogate
    from influence.search.inputs.shared import SharedConfigurations
    from influence.search.inputs.strategy import Confirmation
    from influence.search.inputs.target import opening_input
    from influence.search.observations import HistoryReader, Observations
    from influence.search.optuna_space import GivenParams, InferredParams, holds
    from influence.search.problem import Problem
    from influence.search.sampling import ACTIVE, Runs, SamplingStrategy, draw, is_sampler, recipes, works_in_rounds
    from influence.search.strategies import (
        STRATEGIES,
        StrategyLike,
        check_strategy,
        chooses_inputs,
        make_strategy,
        needs_budget,
        strategy_name,
    )
else:
    __getattr__ = lazy_exports(__name__)
