"""Whether more of a quantity is better, as far as its name and its unit tell."""

import re
from dataclasses import dataclass
from typing import Literal

Goal = Literal["min", "max"]

BETTER: dict[Goal, str] = {"min": "lower is better", "max": "higher is better"}


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


_TIME_UNITS = r"[fpnuµμm]?s [nuµμm]?secs? (nano|micro|milli)?seconds? millis nanos minutes? h hrs? hours? days?"
_BYTES = r"[kmgtp]?i?(b|bytes?|bits?)"
_ENERGY_UNITS = r"[kmuµμ]?(j|w|wh) joules? watts?"

_HIGHER = _any_of(
    r"""\w*throughput \w*bandwidth goodput thrpt tput bw speed \w*speedups? [kmgtpe]?flops [kmgt]?iops [kmgt]ops
    [kmgt]?(teps|lups|cups) [mg]ups [mg]ips [kmgt]?i?bps [qrtf]ps tpmc? ipc sypd framerate hashrate [kmg]?hz
    fmax fom merit scores? fitness rewards? efficiency accuracy acc recall auc auroc psnr ssim snr bleu iou
    likelihood quality profit yield occupancy productivity"""
)
_LOWER = _any_of(
    rf"""\w*time times timings? \w*latency latencies lat duration elapsed wall wallclock delay makespan rtt ttft
    slowdown residuals? r?mse mae mape perplexity regret imbalance inefficiency cpi edp brier {_TIME_UNITS}"""
)
# These yield to the words above: `memory bandwidth` is a bandwidth, and `energy efficiency` an efficiency.
_COSTS = _any_of(
    rf"""memory mem rss footprint energy power costs? price cycles miss(es)? faults? failures? fail(ed)? stalls? false
    dropped retries timeouts bitrate {_ENERGY_UNITS}"""
)
# These yield to costs too: a `miss rate` is bad, and any other rate is work done.
_GAINS = _any_of("rate hits? precision")
# These decide for the words before them: `accuracy loss`, `time saved`.
_WORSENING = _any_of("loss(es)? errors? err overhead penalty drop degradation std stddev stdev sd variance deviation")
_IMPROVING = _any_of("speedups? improvement savings? saved")
_EITHER = _any_of("utili[sz]ation util")
_SPENT = _any_of(f"{_TIME_UNITS} min {_ENERGY_UNITS} cycle clock dollar usd")
_WORK = _any_of(rf"{_BYTES} [kmgt]?(fl)?ops? [kmg]?(cell|token|req|request|sample|image|frame|update|event|msg|row)s?")
_PER = _any_of(f"{_SPENT.pattern} {_WORK.pattern} it iter iteration step call item elem element core thread rank node")
_TIMED = _any_of(rf"\w*time \w*latency duration elapsed \w*throughput \w*bandwidth \w?flops cycles {_TIME_UNITS}")
_VOCABULARY = (_HIGHER, _LOWER, _COSTS, _GAINS, _WORSENING, _IMPROVING, _PER)
_QUALIFIER = _any_of("of to at for in on with without vs versus over after until")
_PHRASES = {
    "figure of merit": "fom",
    "speed up": "speedup",
    "brier score": "brier",
    "bit rate": "bitrate",
    "convergence rate": "residual",
    "compression (ratio|factor)": "efficiency",
    "f 1|r 2|r squared": "score",
    "(total|num|number of) [kmgtp]?flops|flops count": "work",
    "(inverse|inv|reciprocal) (throughput|bandwidth|speed|rate)": "time",
    "(time|latency|error|energy|memory|cost|size) reduction": "improvement",
    "(single|double|half|mixed) precision": "",
}
_STATED = re.compile(r"\s*[(\[]?\b(?:(higher|more|larger|bigger)|lower|less|fewer|smaller) is better[)\]]?", re.I)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_OPPOSITE: dict[Goal, Goal] = {"min": "max", "max": "min"}
_LONGEST = 200

_Signs = dict[Goal, str]
"""For each direction that is spoken for, the words that do."""


@dataclass(frozen=True)
class Direction:
    """`goal` is None where nothing tells, and where the signs disagree. Then `conflict` says how."""

    goal: Goal | None
    conflict: str = ""


def read_direction(name: str, unit: str = "") -> Direction:
    if stated := split_stated(name)[1]:
        return Direction(stated)
    name = name[:_LONGEST]
    signs: _Signs = {}
    for part in (unit[:_LONGEST], *_BRACKETS.findall(name), _BRACKETS.sub(" ", name)):
        signs |= _signs(part.strip())
    if len(signs) < 2:
        return Direction(next(iter(signs), None))
    if signs["max"] == signs["min"]:
        return Direction(None, f"{signs['max']!r} can mean either")
    return Direction(None, f"{signs['max']!r} speaks for higher, and {signs['min']!r} for lower")


def is_time(name: str, unit: str = "") -> bool:
    """Whether this is a duration, or work done in a given time. Neither can be negative."""
    return any(map(_TIMED.fullmatch, _words(f"{name[:_LONGEST]} {unit[:_LONGEST]}")))


def split_stated(name: str) -> tuple[str, Goal | None]:
    """A name without a remark such as `(higher is better)`, and what that says."""
    if found := _STATED.search(name[:_LONGEST]):
        return (name[: found.start()] + name[found.end() :]).strip(" ,;-") or name, "max" if found[1] else "min"
    return name, "max" if "↑" in name else "min" if "↓" in name else None


def _signs(text: str) -> _Signs:
    if negated := re.fullmatch(r"(?:-|(?i:neg|negative|negated|minus)(?:[\W_]|(?=[A-Z]))|1\s*/)(.+)", text):
        return {_OPPOSITE[goal]: text for goal in _signs(negated[1].strip())}
    words = _words(text)
    for at, word in enumerate(words[:-1]):
        # A slash also parts a path, as in `train/loss`.
        if word == "per" or (word == "/" and _PER.fullmatch(words[at + 1])):
            return _ratio(words[:at], words[at + 1 :], text)
    if len(words) > 1 and words[-1] in ("s", "sec") and _WORK.fullmatch(words[-2]):  # `mb_s`
        return _ratio(words[:-1], words[-1:], text)
    if inverted := re.fullmatch(r"(.*)\b(?:s|sec)(?:\^?-1|⁻¹)", text):
        return _ratio(_words(inverted[1]), ["s"], text)
    return _phrase(words)


def _ratio(above: list[str], below: list[str], text: str) -> _Signs:
    """Work for each second or joule is good. Otherwise what stands above the line decides."""
    if above[-1:] in (["fs"], ["ps"], ["ns"], ["us"]) and below[0] in ("day", "hour", "h"):  # simulated time
        return {"max": text}
    signs = _phrase(above)
    if not signs and any(map(_SPENT.fullmatch, below)):
        return {"max": text}
    return signs if len(signs) > 1 else dict.fromkeys(signs, text)


def _phrase(words: list[str]) -> _Signs:
    """In `time to accuracy` and `throughput at 10 ms`, the words before the preposition name the quantity."""
    for at, word in enumerate(words):
        if _QUALIFIER.fullmatch(word):
            return _phrase(words[:at]) or _phrase(words[at + 1 :])
    signs: _Signs = {}
    for before, word in zip(["", *words], words, strict=False):
        if _WORSENING.fullmatch(word) or _IMPROVING.fullmatch(word):
            signs = {"min" if _WORSENING.fullmatch(word) else "max": word}
        elif _HIGHER.fullmatch(word) or _LOWER.fullmatch(word):
            signs.setdefault("max" if _HIGHER.fullmatch(word) else "min", word)
            if before in ("inverse", "inv", "reciprocal"):  # one over the time, or the time of an inverse transform
                return dict.fromkeys(_OPPOSITE, f"{before} {word}")
    weaker: tuple[tuple[re.Pattern[str], list[Goal]], ...] = (
        (_COSTS, ["min"]),
        (_GAINS, ["max"]),
        (_EITHER, [*BETTER]),
    )
    for pattern, goals in weaker:
        if not signs and (found := next(filter(pattern.fullmatch, words), None)):
            signs = dict.fromkeys(goals, found)
    return signs


def _words(text: str) -> list[str]:
    words = []
    for token in re.findall(r"[^\W\d_]+|\d+|/", text):
        known = any(pattern.fullmatch(token.lower()) for pattern in _VOCABULARY)  # `GFLOPs` and `MiB` are not camelCase
        glued = known and not re.search(r"[a-z]{2}[A-Z][a-z]{2}", token)
        words += [token] if glued else re.split(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", token)
    line = " ".join(words).lower()
    for phrase, word in _PHRASES.items():
        line = re.sub(rf"\b(?:{phrase})\b", word, line)
    return line.split()
