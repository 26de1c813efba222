"""A selector for people: as text, and as a page with its decision maps."""
