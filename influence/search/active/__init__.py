"""Active learning: the runs that teach the formula most."""
