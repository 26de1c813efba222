"""What a prediction is made of: `attribution` to options, `shares` of terms, and the `difference` of two rows."""
