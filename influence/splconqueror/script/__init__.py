"""Run SPL Conqueror's automation scripts with our samplers and our learner."""
