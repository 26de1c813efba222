"""A space as clauses: `Cnf` encodes it, `Solver` finds valid configurations, and `counting` counts them."""
