"""What pages and plots derive from an outcome: attributions, interactions, partial dependence and failures."""
