"""Asking Slurm, without the user's defaults for its commands."""

import os
import re
import subprocess

# These would hide our jobs, ask another cluster, or make scancel wait for an answer.
_DEFAULTS = ("SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS")


def answer(tool: str, *arguments: str, cluster: str = "", seconds: float = 120) -> str | None:
    """What the command prints, or None if it fails. Without a cluster, the local one is asked."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_DEFAULTS)}
    command = [tool, *cluster_flags(cluster), *arguments]
    try:
        done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", timeout=seconds)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def cluster_flags(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def show(kind: str, name: str, cluster: str = "", seconds: float = 120) -> dict[str, str]:
    """The fields of one job or partition; none if Slurm does not answer."""
    text = answer("scontrol", "show", kind, name, cluster=cluster, seconds=seconds) or ""
    # Free text such as the comment comes late, and may hold anything.
    return dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", text)))
