"""How two models differ: `terms` compares the weights of their formulas, and `runs` their measurements."""
