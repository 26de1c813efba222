"""What the name of a column says about its role. A name is only ever one piece of evidence."""

import re

_MEASURED = frozenset(
    """time times runtime walltime wallclock exectime elapsed duration latency seconds secs sec
    milliseconds microseconds nanoseconds ms ns performance perf throughput bandwidth speed speedup
    flops gflops mflops tflops gflop energy power joules watts memory mem rss footprint cpu cycles
    instructions misses error residual accuracy loss iterations iters score cost efficiency mean median
    avg average std stddev stdev sd variance deviation objective""".split()  # noqa: SIM905
)
_SETTING = frozenset("limit step steps budget cap num n count threshold tolerance mode type target".split())  # noqa: SIM905
_INPUT = re.compile(r"revision|version|release|commit|workload|benchmark|dataset|input|machine|host(name)?|system")
_COUNTER = re.compile(
    r"(rep|repeat|repetition|replicate|replication|run|trial|row|sample|config|configuration|experiment|job)"
    r"( (id|no|nr|number|index))?|id|index|idx|no|nr|"
)
_REMARK = re.compile(r"notes?|comments?|remarks?|description|detail|timestamp|date|datetime|started|finished")
_STATUS = re.compile(r"(run )*(status|state|outcome|result)")
_EXIT_CODE = re.compile(r"(exit|return) ?(code|status)|retcode")
_OUTCOME = re.compile(r"(is )?(status|outcome|ok|success(ful)?|succeeded|passed|failed|crashed|valid|converged)")
_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]{1,12})[)\]]")


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def snake_case(name: str) -> str:
    """One spelling for another tool's column that someone has retyped, as in `Datetime Start`."""
    return "_".join(name.lower().split())


def sounds_measured(name: str) -> bool:
    words = _words(name)
    return not _MEASURED.isdisjoint(words) and _SETTING.isdisjoint(words)


def sounds_like_input(name: str) -> bool:
    return _INPUT.fullmatch(name.casefold()) is not None


def sounds_like_counter(name: str) -> bool:
    return name == "#" or (name.isascii() and bool(_words(name)) and _named(_COUNTER, name))


def sounds_like_remark(name: str) -> bool:
    return _named(_REMARK, name)


def sounds_like_status(name: str) -> bool:
    return _named(_STATUS, name)


def sounds_like_exit_code(name: str) -> bool:
    return _named(_EXIT_CODE, name)


def sounds_like_outcome(name: str) -> bool:
    return _named(_OUTCOME, name)


def _named(pattern: re.Pattern[str], name: str) -> bool:
    return not re.search(r"\d", name) and pattern.fullmatch(" ".join(_words(name))) is not None


def split_unit(name: str) -> tuple[str, str]:
    """`time (ms)` is the quantity `time` in the unit `ms`."""
    match = _UNIT.fullmatch(name) if len(name) < 200 else None
    return (match[1], match[2]) if match else (name, "")
