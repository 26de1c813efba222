"""Which columns of a table are options, metrics, outcomes or bookkeeping.

`assignment` offers `assign_roles`. It asks `bookkeeping`, `failures` and `metrics`, which go by the columns' names and
by their `statistics`.
"""
