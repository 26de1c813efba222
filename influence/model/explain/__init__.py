"""What a prediction is made of: `attribution` to options and their `ranking`, and the `shares` of terms."""
