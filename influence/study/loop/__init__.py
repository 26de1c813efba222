"""The loop's state, its policies, and how a runner carries out its trials."""
