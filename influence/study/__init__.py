"""The one loop: budget, check, settling the winner, findings and the folder."""
