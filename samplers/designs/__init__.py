"""Designs of experiments: `classical` patterns of points, their `orthogonal` arrays, and D-`optimal` designs."""
