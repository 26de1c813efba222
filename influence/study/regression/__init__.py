"""Whether a stored winner still holds: `gate` runs it again, and `slowdown` judges the runs."""

MOST_RUNS = 10  # of a winner, by default
