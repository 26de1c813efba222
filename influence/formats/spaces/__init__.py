"""Spaces in other tools' formats. Each reader is a module with `recognises(source)` and `read(source)`.

They share `feature_tree`, `logic` and `outline`. `conflicts` turns a space into clauses, for the writers.
"""
