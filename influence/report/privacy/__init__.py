"""An outcome that is safe to pass on: no values of variables, no host or user, and no folders of a home.

The outcome is changed rather than the finished page, since a page cuts text short and draws it into figures.
"""

from influence.report.privacy.outcome import public_outcome
from influence.report.privacy.places import FOLDERS, HOST, USER
from influence.report.privacy.secrets import HIDDEN

MARKS = (HIDDEN, HOST, USER, f"{FOLDERS}/")  # what stands where something was left out

__all__ = ["MARKS", "public_outcome"]
