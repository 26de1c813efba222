"""One class for each kind of option.

- `base.Option`: what every kind offers. It parses, encodes, draws, steps and prints its values.
- `BooleanOption`, `ChoiceOption`, `DiscreteOption` and `ContinuousOption`: the kinds, each in its own file.
- `kinds.KINDS`: their table, by which an entry of a study file or a column of a table finds its kind.
"""
