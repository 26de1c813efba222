"""The language of constraints, conditions and formulas: `syntax.parse` reads it, and `Expression` evaluates it."""
