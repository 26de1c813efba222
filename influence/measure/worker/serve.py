"""The worker's main loop: a job on each line of standard input, its outcome on standard output."""

import json
import os
import sys
from contextlib import suppress

from influence.measure.worker import store
from influence.measure.worker.job import perform
from influence.measure.worker.process import Supervisor


def serve() -> None:
    for descriptor in sys.argv[1:]:  # the folder's lock, which the user's program must not hold
        os.set_inheritable(int(descriptor), False)
    supervisor = Supervisor(lifeline=sys.stdin.fileno())
    for line in sys.stdin.buffer:
        if not line.endswith(b"\n"):
            return
        job = json.loads(line)
        outcome = perform(job, supervisor)
        if job["save"]:
            with suppress(OSError):  # on a full disk, the reply below still delivers it
                store.save(job["outcome"], outcome, sync=False)
        try:
            os.write(sys.stdout.fileno(), json.dumps(outcome).encode() + b"\n")
        except BrokenPipeError:
            return
        if outcome["status"] == "lost":
            return
