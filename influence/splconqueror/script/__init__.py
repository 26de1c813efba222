"""Run SPL Conqueror's automation scripts with our samplers and our learner.

`interpreter` offers `run_script`, and `commands` holds the table of commands.
"""
