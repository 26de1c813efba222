"""Choosing the next run, and finding the best configuration of a model."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.search.evidence import EvidenceReader
    from influence.search.optuna_space import GivenParams, InferredParams, holds
    from influence.search.sampling import SAMPLERS, Runs, draw, is_sampler, recipes
    from influence.search.strategies import STRATEGIES, StrategyLike, check_strategy, make_strategy, needs_budget
    from influence.search.strategy import Problem
else:
    __getattr__ = lazy_exports(__name__)
