"""The Universal Variability Language. `reader` reads it, with the help of `syntax` and `constraints`."""
