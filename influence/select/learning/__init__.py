"""Learning which algorithm to use for which input, after Hunold and colleagues (PMBS 2018, CLUSTER 2020)."""
