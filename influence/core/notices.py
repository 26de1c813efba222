"""Typed warnings. Library code returns them, so that the terminal and the report can both show them."""

import warnings
from dataclasses import dataclass


class InfluenceWarning(UserWarning):
    """Something that had to be judged or left out, which the command line would print. It is a `UserWarning`.

    Its one argument is the text. Python's filters silence it, or make it an error.

    Example:
        >>> import warnings
        >>> pd.DataFrame({"tile": [8, 16, 32], "time": [2.5, 1.5, 1.9]}).to_csv("runs.csv", index=False)
        >>> with warnings.catch_warnings(record=True, action="always", category=InfluenceWarning) as caught:
        ...     runs = read_measurements("runs.csv")
        >>> print(caught[0].message)
        runs.csv: the metric is 'time', the last column. Choose another with --metric.
    """


@dataclass(frozen=True)
class Notice:
    """Something the user should know: a short fixed `kind`, what was seen, and what to do about it."""

    kind: str
    message: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.advice}".strip()

    def warn(self) -> None:
        warnings.warn(str(self), InfluenceWarning, stacklevel=3)
