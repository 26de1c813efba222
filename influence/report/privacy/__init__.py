"""An outcome that is safe to pass on: no values of variables, no host or user, and no folders of a home.

The outcome is changed rather than the finished page, since a page cuts text short and draws it into figures.
"""
