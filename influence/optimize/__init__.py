"""The best valid configurations of a model."""
