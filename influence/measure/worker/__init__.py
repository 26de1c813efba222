"""The small process that starts, times and ends the user's program.

It is a process of its own for three reasons: it outlives a killed driver and cleans up, its clock never waits for
the search, and Linux charges a new program with the peak memory of the process that started it. To stay small, it
imports only the standard library and `core.atomic`, and speaks JSON.
"""
