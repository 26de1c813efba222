"""The default strategy where the inputs have several settings.

- `settings`: those settings, and a configuration moved among them; `aims`: what a study wants of them
- `model`: the one surrogate across inputs; `step`: what the choices of a run share
- `each`, `across`, `target`: the choice of a configuration and its input, for each aim
- `shared`: which configuration has been run on which input; `strategy`: the strategies that make those choices
"""
