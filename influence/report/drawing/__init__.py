"""What charts are made of: marks, axes and labels. Sizes are in points."""
