"""What the name of a column says about its role. A name is only ever one piece of evidence."""

import re

from influence.core import is_time, read_direction

_MEASURED = frozenset(
    """time times runtime walltime wallclock exectime elapsed duration latency seconds secs sec
    milliseconds microseconds nanoseconds ms ns performance perf throughput bandwidth speed speedup
    flops gflops mflops tflops gflop energy power joules watts memory mem rss footprint cpu cycles
    instructions misses error residual accuracy loss iterations iters score cost efficiency mean median
    avg average std stddev stdev sd variance deviation objective fom merit qps rps tps fps iops mlups gups gteps goodput
    mbps gbps fitness reward makespan rmse mse mae psnr ipc auc cputime slowdown""".split()  # noqa: SIM905
)
_SETTING = frozenset(
    """limit step steps budget cap num n count threshold tolerance tol mode type target""".split()  # noqa: SIM905
)
_INPUT = re.compile(r"revision|version|release|commit|workload|benchmark|dataset|input|machine|host(name)?|system")
_NUMBER = r"( (id|no|nr|num|number|index|idx))?"
REPEAT = re.compile(rf"(rep|repeat|repetition|replicate|replication|run|trial|try|attempt){_NUMBER}")
_COUNTER = re.compile(rf"(row|sample|config|configuration|experiment|job){_NUMBER}|id|index|idx|no|nr|")
# Like a counter, but as often an option.
LOOP = re.compile(
    rf"(it|iter|iteration|round|pass|loop|lap|take|fold|replica|measurement|eval|evaluation|exp|test|step|i|r){_NUMBER}"
)
SEED = re.compile(r"((random|rand|rng|run|trial) ?)?seed|random state|rng")
LABEL = re.compile(r"(\w+ )?(pid|uuid|hash|checksum|log|logfile|path|dir|folder)|(output |out )?file( ?name)?")
REMARK = re.compile(r"notes?|comments?|remarks?|description|detail|timestamp|date|datetime|started|finished")
MOMENT = re.compile(
    r"(.* )?(time ?stamp|ts|unix|date|datetime|since|cumulative|cum|start(ed)?|end(ed)?|finish(ed)?"
    r"|submit(ted)?)( .*)?|.* at|clock|uptime|epoch|(start|end)time"
)
# As often the time since a search began as the time of one run.
ELAPSED = re.compile(r"(.* )?(elapsed|wallclock|clock)( .*)?|t")
_SPREAD = re.compile(r"(.* )?(std|stddev|stdev|sd|stderr|sem|variance|deviation|iqr|uncertainty|rsd)( .*)?")
_DEVIATION = re.compile(r"errors?|err|sigma|var|dev|se|ci|cv|mad|spread|margin|noise|range")
_CENTRE = re.compile(r"mean|median|avg|average|med")
_EXTREME = re.compile(r"min|max|minimum|maximum|low|high|lo|hi|lower|upper|best|worst|p|q|percentile")
# A time that cannot be 0, as that of one phase can.
WHOLE_RUN = re.compile(
    r"((total|wall|run|exec|execution|elapsed|real|mean|avg|median) ?)*"
    r"(time|elapsed|duration|latency|(milli|micro|nano)?seconds)( (s|sec|ms|us|ns))?"
)
_SIGNED = re.compile(r"(.* )?(log|ln|diff|difference|delta|change|gain|offset|z|neg|negative|relative|rel)( .*)?")
_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]{1,12})[)\]]")


def words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named(name: str, *patterns: re.Pattern[str]) -> bool:
    """Whether the name's words, without its unit, match one of the patterns."""
    name = split_unit(name)[0]
    return not re.search(r"\d", name) and any(pattern.fullmatch(" ".join(words(name))) for pattern in patterns)


def plain_name(name: str) -> str:
    """Only its letters, digits and underscores, as SPL Conqueror keeps it."""
    return re.sub(r"\W", "", name)


def snake_case(name: str) -> str:
    """One spelling for another tool's column that someone has retyped, as in `Datetime Start`."""
    return "_".join(name.lower().split())


def sounds_measured(name: str) -> bool:
    parts = words(name)
    if ("/" in name or "per" in parts) and is_time(name) and read_direction(name).goal:  # `Mcells/s`, `ms per step`
        return True
    return not _MEASURED.isdisjoint(parts) and _SETTING.isdisjoint(parts)


def sounds_like_input(name: str) -> bool:
    return _INPUT.fullmatch(name.casefold()) is not None


def sounds_like_counter(name: str) -> bool:
    return name == "#" or (name.isascii() and bool(words(name)) and is_named(name, _COUNTER))


def sounds_like_spread(name: str) -> bool:
    return "±" in name or "+/-" in name or _SPREAD.fullmatch(" ".join(words(name))) is not None


def sounds_signed(name: str) -> bool:
    return _SIGNED.fullmatch(" ".join(words(name))) is not None


def statistic(name: str) -> tuple[str, tuple[str, ...]]:
    """`centre`, `extreme`, `deviation` or nothing, and the words for the quantity that it is a statistic of."""
    parts = words(split_unit(name)[0].replace("p50", "median"))
    for kind, pattern in (("deviation", _DEVIATION), ("extreme", _EXTREME), ("centre", _CENTRE)):
        if any(map(pattern.fullmatch, parts)):
            return kind, tuple(word for word in parts if not pattern.fullmatch(word))
    return "", tuple(parts)


def split_unit(name: str) -> tuple[str, str]:
    """`time (ms)` is the quantity `time` in the unit `ms`."""
    match = _UNIT.fullmatch(name) if len(name) < 200 else None
    return (match[1], match[2]) if match else (name, "")
