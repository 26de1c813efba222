"""Learning which algorithm to use for which input, after Hunold and colleagues (PMBS 2018, CLUSTER 2020).

`models` estimates each algorithm's loss, `masks` says where it applies, `policy` scores it on the `lattice` of
inputs, `rules` turns the choices into a tree, and `validation` tests that on process counts that were left out.
"""
