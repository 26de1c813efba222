"""What `calibrate` found, in words and as data."""

from itertools import groupby
from typing import Any

from influence.calibrate.profile import MachineLevel, Profile, describe_profile
from influence.model import COSTS
from influence.report import counted, figure, percent

_SIZES = [4**power for power in range(1, 14)]


def machine_facts(profile: Profile) -> dict[str, Any]:
    facts = describe_profile(profile)
    for at, level in enumerate(facts["levels"]):
        level["algorithms"] = {collective: _ranges(profile, collective, at) for collective in COSTS}
    return {"processes": len(profile.levels[-1].groups[0]), **facts}


def _ranges(profile: Profile, collective: str, level: int) -> list[dict[str, Any]]:
    """The cheapest algorithm from each size on, and those that only a run could tell from it."""
    choices = [(size, profile.choose(collective, size)[level]) for size in _SIZES]
    firsts = [next(same) for _, same in groupby(choices, key=lambda pair: (pair[1].scheme, set(pair[1].close)))]
    return [{"from_bytes": size, "algorithm": first.scheme, "close": first.close[1:]} for size, first in firsts]


def machine_text(profile: Profile) -> str:
    facts = machine_facts(profile)
    lines = [f"{facts['processes']:,} processes in {counted(len(profile.levels), 'level')}."]
    for at, level in enumerate(profile.levels):
        lines += ["", f"Level {at}: {_groups(level, at)}. The fit is within {percent(100 * level.error)} on average."]
        for piece in level.pieces:
            rate = f" + bytes / {figure(1e-9 / piece.seconds_per_byte)} GB/s" if piece.seconds_per_byte else ""
            lines.append(f"  {'message':<10} from {piece.from_bytes:>10,.0f} B  {figure(piece.seconds * 1e6)} us{rate}")
        for collective, ranges in facts["levels"][at]["algorithms"].items():
            for row in ranges:
                close = f" (measure against {', '.join(row['close'])})" if row["close"] else ""
                lines.append(f"  {collective:<10} from {row['from_bytes']:>10,} B  {row['algorithm']}{close}")
    return "\n".join(lines)


def _groups(level: MachineLevel, at: int) -> str:
    sizes = sorted({len(group) for group in level.groups})
    span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else str(sizes[0])
    joins = f", joining up to {level.width} groups of level {at - 1}" if at else ""
    return f"{counted(len(level.groups), 'group')} of {span} processes{joins}"
