"""Heuristics that measure sets of `features`: four that look for `interactions`, and `function_learning`."""
