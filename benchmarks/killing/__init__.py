"""Killing studies: `studies` has what is run, `moments` when it is killed, and `audit` what must hold afterwards."""
