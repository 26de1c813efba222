"""The parts of the report. Each module that `write.SECTIONS` lists has `blocks(subject)`.

`leaders` holds the tables that the section on the search and the terminal share.
"""
