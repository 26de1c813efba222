"""Whether a pending Slurm job can ever start, judged by its reason code."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress

from influence.core import InfluenceError
from influence.measure.executors.slurm_commands import show
from influence.measure.settings.resources import seconds_in

_IN_TURN = re.compile(
    r"None|Priority|Resources|BeginTime|Dependency|JobArrayTaskLimit|Prolog|Cleaning|Licenses|Reservation|SchedDefer"
    r"|(QOS|Assoc)?(Max|Grp)Jobs\w+"
)
_INVALID = re.compile(r"Invalid(Account|QOS)|DependencyNeverSatisfied|ReservationDeleted")
_NOT_ALLOWED = re.compile(r"(Account|QOS)NotAllowed")
_OUTSIDE_LIMITS = re.compile(
    r"BadConstraints|Partition(TimeLimit|NodeLimit|Config)|MaxMemPerLimit|QOSMin\w+|(QOS|Assoc)Max\w+Per(Job|Node)\w*"
)
_PER_USER = re.compile(r"QOSMax(?!Jobs|Submit)\w+PerUser\w*")


def waits_its_turn(reason: str) -> bool:
    return bool(_IN_TURN.fullmatch(reason))


def is_request_at_fault(reason: str) -> bool:
    """Whether a job that asks for other resources might start."""
    return bool(_OUTSIDE_LIMITS.fullmatch(reason)) or is_user_limit(reason)


def is_user_limit(reason: str) -> bool:
    """The user's running jobs count towards these. With none running, the job alone is past the limit."""
    return bool(_PER_USER.fullmatch(reason))


def final_reason(reason: str, job: str, cluster: str) -> str | None:
    """Why the job can never start, or None if it may."""
    if _INVALID.fullmatch(reason):
        return reason
    if not _OUTSIDE_LIMITS.fullmatch(reason) and not _NOT_ALLOWED.fullmatch(reason):
        return None
    request = show("job", job, cluster)
    if "Partition" not in request:
        return reason
    passed = [_limit_passed(request, show("partition", name, cluster)) for name in request["Partition"].split(",")]
    if all(passed):
        return passed[0]  # Slurm may say no more than PartitionConfig
    # Of several partitions, the reason speaks for one. PartitionNodeLimit also shows while nodes are down.
    return None if len(passed) > 1 or reason == "PartitionNodeLimit" else reason


def _limit_passed(request: Mapping[str, str], partition: Mapping[str, str]) -> str | None:
    with suppress(InfluenceError):  # UNLIMITED, or Partition_Limit
        if seconds_in(request.get("TimeLimit", "")) > seconds_in(partition.get("MaxTime", "")):
            return "PartitionTimeLimit"
    nodes = request.get("NumNodes", "").split("-")
    most = min(_count(partition.get(key), math.inf) for key in ("MaxNodes", "TotalNodes"))
    if _count(nodes[0], 0) > most or _count(nodes[-1], math.inf) < _count(partition.get("MinNodes"), 0):
        return "PartitionNodeLimit"
    return None


def _count(text: str | None, otherwise: float) -> float:
    return float(text) if text and text.isdecimal() else otherwise
