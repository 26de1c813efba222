"""Bliss (Roy, Patel, Gadepally and Tiwari, PLDI 2021): a pool of light models that take turns to propose.

- `strategy`: `BlissStrategy`, and `GPStrategy`, which uses one member of the pool; `parameters`: their numbers
- `pool`: the twelve surrogates; `portability`: passing over what was slow on another machine
"""
