"""Gaussian processes and their kernels, for the learners and the search."""
