"""What the runs and the model say: the leaders, the formula's favourites, and the outcome that a report shows."""
