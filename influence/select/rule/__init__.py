"""A rule from a study's inputs to whole configurations: a selector whose algorithms are a few configurations.

`table` has each configuration's cost at each input, measured or predicted. `learning` picks a few and grows the tree,
`conditions` says at which inputs each is valid, and `validation` estimates the loss on inputs that were left out.
"""
