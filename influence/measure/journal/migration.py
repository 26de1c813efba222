"""Reading version 1 of the journal."""

from itertools import pairwise
from typing import Any

from influence.measure.journal.revision import Revision
from influence.trials import FAILED, Purpose, group_runs

_PURPOSES = frozenset(Purpose)


def with_purpose(run: dict[str, Any]) -> dict[str, Any]:
    """There, the name of a sampler or of a surrogate stood in place of the purpose."""
    purpose = run.get("purpose", "")
    return run if purpose in _PURPOSES else run | {"purpose": Purpose.SEARCH, "source": purpose}


def mark_retries(revision: Revision) -> None:
    """There, only `--retry-failed` ran a configuration again that had never succeeded, and left no mark."""
    if revision.header.get("version") == 1 and "table" not in revision.header["meaning"]:
        for result in group_runs(revision.runs):
            for before, run in pairwise(result.runs):
                if before.status not in FAILED:
                    break
                run.retry = True
