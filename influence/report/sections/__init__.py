"""The parts of the report. Each module that `contents.SECTIONS` lists has `blocks(subject)`.

`importance` and `leaders` hold blocks that other sections and the terminal share.
"""
