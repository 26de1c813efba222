"""One class for each kind of option.

- `base.Option`: what every kind offers. It parses, encodes, draws, steps and prints its values.
- `BooleanOption`, `ChoiceOption`, `DiscreteOption`, `ContinuousOption` and `PermutationOption`: the kinds.
- `kinds.KINDS`: their table, by which an entry of a study file or a column of a table finds its kind.
"""
