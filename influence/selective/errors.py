"""The error of this package, which cannot share one with the rest of Influence because it imports none of it."""


class SelectiveError(ValueError):
    """A setting or a profile that cannot be used. It says why, and what to do.

    Example:
        >>> from influence.selective import kernel
        >>> try:
        ...     kernel(warmup=-1)
        ... except SelectiveError as error:
        ...     print(error)
        warmup is -1. Give a number of calls, 0 or more.
    """
