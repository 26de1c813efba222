"""Spaces in other tools' formats. Each reader is a module with `recognises(source)` and `read(source)`.

Feature models share `feature_tree`, `logic` and `outline`, and the tuners' parameter files `parameters` and `infix`.
`conflicts` turns a space into clauses, for the writers.
"""
