"""Whether a stored winner still holds: `gate` runs it again, and `slowdown` judges the runs."""
