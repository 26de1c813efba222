"""Choosing the next run: the strategies, and the samplers as strategies."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.search.auto.strategy import AutoStrategy
    from influence.search.bliss.strategy import BlissStrategy, GPStrategy
    from influence.search.observations import HistoryReader
    from influence.search.optuna_space import GivenParams, InferredParams, holds
    from influence.search.problem import Problem
    from influence.search.sampling import (
        ACTIVE,
        SAMPLERS,
        Runs,
        SamplingStrategy,
        draw,
        is_sampler,
        recipes,
        works_in_rounds,
    )
    from influence.search.strategies import (
        STRATEGIES,
        StrategyLike,
        check_strategy,
        make_strategy,
        needs_budget,
        strategy_name,
    )
else:
    __getattr__ = lazy_exports(__name__)
