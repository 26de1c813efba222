"""From cells of text to options and metrics: what every table goes through, whatever its format.

A reader gives a `table.Table`, and `assembly.assemble` makes a `dataset.Dataset` of it. `binding` reads rows as
configurations of a given space, and `writer` writes CSV.
"""
