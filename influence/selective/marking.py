"""The decorator that marks a kernel."""

import functools
from _thread import get_ident
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast, overload

from influence.selective.errors import SelectiveError
from influence.selective.rule import Record
from influence.selective.run import MAX_SIGNATURES, Run
from influence.selective.signature import describe, spell

F = TypeVar("F", bound=Callable[..., Any])

_UNDECLARED: Any = object()

NO_STAND_IN = "it returns a value and declares no stand_in"
NOT_INNERMOST = "it calls another kernel or communicates"

# The place in the source that has each name, so that two functions never share their statistics.
_owners: dict[str, object] = {}


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(
    *, stand_in: Any = ..., key: Callable[..., Hashable] | None = None, name: str | None = None, warmup: int = 1
) -> Callable[[F], F]: ...
def kernel(
    function: Any = None,
    /,
    *,
    stand_in: Any = _UNDECLARED,
    key: Callable[..., Hashable] | None = None,
    name: str | None = None,
    warmup: int = 1,
) -> Any:
    """Mark a function whose calls a tuning run may skip once their time is predictable.

    Args:
        function: The function, when it is marked with a bare `@kernel`.
        stand_in: What a skipped call returns: a value, or a function of the call's arguments. A kernel that returns
            something other than None is skipped only if it declares one.
        key: A function of the call's arguments. Calls with equal keys must take about equally long. The default is
            the shape and type of each array, the value of each integer and string, and the length of a container.
        name: The kernel's name in profiles and reports. The default is the function's.
        warmup: How many first calls of each signature, in each process, stay out of the statistics.

    Example:
        >>> @kernel(stand_in=lambda a, b: a)
        ... def multiply(a, b):
        ...     return a @ b
        >>> multiply(np.eye(2), np.ones(2)).tolist()
        [1.0, 1.0]
    """
    if key is not None and not callable(key):
        raise SelectiveError(f"key is {key!r}. Give a function of the kernel's arguments.")
    if type(warmup) is not int or warmup < 0:
        raise SelectiveError(f"warmup is {warmup!r}. Give a number of calls, 0 or more.")

    def mark(function: F) -> F:
        if not callable(function):
            raise SelectiveError(f"kernel marks a function, and got {function!r}. Give its settings by keyword.")
        return _marked(function, name or _own_name(function), stand_in, key, warmup)

    return mark if function is None else mark(function)


def _own_name(function: Callable[..., Any]) -> str:
    base = getattr(function, "__qualname__", None) or getattr(function, "__name__", type(function).__name__)
    name = base = base.rpartition("<locals>.")[2]
    code = getattr(function, "__code__", None)
    owner = (code.co_filename, code.co_firstlineno) if code else function
    number = 1
    while _owners.setdefault(name, owner) != owner:
        number += 1
        name = f"{base}#{number}"
    return name


def _marked(function: F, name: str, stand_in: Any, key: Callable[..., Hashable] | None, warmup: int) -> F:
    declared = stand_in is not _UNDECLARED
    computed = callable(stand_in)
    constant = stand_in if declared else None

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        run = Run.current
        # Other threads run beside this one, so their time is not on its path.
        if run is None or run.thread != get_ident():
            return function(*arguments, **keywords)
        if run.watchers:
            run.catch_up()
        entered = run.timer()
        described = describe(arguments, keywords) if key is None else key(*arguments, **keywords)
        try:
            record = run.by_key[name, described]
        except KeyError:
            if len(run.by_key) >= MAX_SIGNATURES:
                return function(*arguments, **keywords)
            record = run.by_key[name, described] = run.record(spell(name, described), warmup)
        except TypeError:
            raise SelectiveError(f"the key of {name} is {described!r}. Return numbers, strings or a tuple.") from None
        run.events += 1
        if run.may_skip(record):
            run.skip(record)
            result = stand_in(*arguments, **keywords) if computed else constant
            run.ahead -= run.timer() - entered  # a full run pays for none of this
            return result
        run.ahead -= run.timer() - entered
        return _execute(run, record, declared, function, arguments, keywords)

    return cast(F, call)


def _execute(
    run: Run, record: Record, declared: bool, function: F, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    events = run.events
    start = run.timer()
    result = function(*arguments, **keywords)
    end = run.timer()
    if run.events != events:
        # Its time is already on the path, and skipping it on one rank alone would strand the others.
        record.forbid(NOT_INNERMOST)
        record.calls += 1
        return result
    if result is not None and not declared:
        record.forbid(NO_STAND_IN)
    run.ran(record, end - start)
    run.ahead -= run.timer() - end
    return result
