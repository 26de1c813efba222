"""SPL Conqueror's files: variability models, measurements, lists of configurations and formulas.

`model_reader`, `xml_reader` and `list_reader` read, and `model_writer` and `printing` write. `formula_reader` and
`formula_writer` do both for formulas. `layout` maps a space to the binary and numeric options that these files know.
"""
