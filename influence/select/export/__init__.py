"""The forms in which a selector can be exported: `rules` for people, `functions` in Python and C, and `openmpi`."""
