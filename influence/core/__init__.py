"""What every layer shares: errors, notices, files and the checking of settings."""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.core.console import printable, say, terminal
    from influence.core.direction import BETTER, is_time, read_direction, split_stated
    from influence.core.duration import duration_text, read_duration
    from influence.core.errors import InfluenceError, brief, did_you_mean, listed, located, pick, require, within_memory
    from influence.core.failures import LARGEST, SHORTEST_TIME, TOLERATED, is_sentinel, unreliable
    from influence.core.files import (
        CHUNK,
        MAX_BYTES,
        PathLike,
        check_version,
        decode,
        load_json,
        read_bytes,
        read_chunks,
        read_text,
        read_versioned,
        stored_kind,
        write_atomic,
        write_versioned,
    )
    from influence.core.keys import Key, check_table, one_or_many
    from influence.core.metric import ACROSS, SECONDS_IN, Goal, Metric, named_metric, objective, undecided, with_unit
    from influence.core.noise import FEWEST_RUNS, MAD_TO_DEVIATION, Noise
    from influence.core.notices import InfluenceWarning, Notice
    from influence.core.progress import progress_bar, showing_progress, stage, tracked
    from influence.core.version import __version__
else:
    __getattr__ = lazy_exports(__name__)
