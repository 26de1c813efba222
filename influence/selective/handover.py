"""How a tuner asks a program for a selective run, through its environment, and how the program answers, in files."""

import atexit
import json
import os
import time
from functools import partial

from influence.selective.account import Account
from influence.selective.errors import SelectiveError
from influence.selective.profile import FilePath, read_profile, this_machine, write_json
from influence.selective.run import Run

VARIABLE = "INFLUENCE_SELECTIVE"
VERSION = 1
UNCHECKED = "unchecked"  # this file in the run's folder says that the run's output is wrong by design

_PREFIX = "selective-"


def request(tolerance: float, policy: str, profile: FilePath, folder: FilePath) -> dict[str, str]:
    """The environment of a selective run. Each of its processes leaves an account in `folder`."""
    paths = {"profile": os.path.abspath(profile), "folder": os.path.abspath(folder)}
    return {VARIABLE: json.dumps({"version": VERSION, "tolerance": tolerance, "policy": policy, **paths})}


def read_accounts(folder: FilePath, since: float) -> list[Account]:
    """The accounts written from `since` on. Earlier ones are those of warm-up runs and lost jobs."""
    accounts = []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if not (name.startswith(_PREFIX) and name.endswith(".json")):
            continue
        try:
            with open(os.path.join(folder, name), encoding="utf-8") as file:
                fields = json.load(file)
            if fields["ended"] >= since:
                accounts.append(Account.from_json(fields))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise SelectiveError(
                "a process skipped kernels and left no account of them; it must end normally, not by os._exit"
            ) from None
    return accounts


def start(text: str) -> Run:
    """Begin a run that lasts until the process ends."""
    try:
        asked = json.loads(text)
        version, tolerance, policy, path, folder = (
            asked[name] for name in ("version", "tolerance", "policy", "profile", "folder")
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        version = None
    if version != VERSION:
        raise SelectiveError(f"{VARIABLE} was not set by this version of Influence. Unset it, or use one version.")
    owner, profile = read_profile(path, None)
    # Only a node of a cluster can differ here. It times its kernels afresh, and the tuner says so.
    run = Run.current = Run(tolerance, policy, profile if owner == this_machine() else {})
    account = os.path.join(folder, f"{_PREFIX}{os.urandom(8).hex()}.json")
    run.on_first_skip = partial(_announce, account)
    atexit.register(_finish, run, account)
    os.register_at_fork(after_in_child=_run_in_full)
    return run


def _announce(account: str) -> None:
    """An account that is begun and never finished keeps a shortened run from passing for a full one."""
    write_json(account, {"ended": time.time()}, sync=False)
    open(os.path.join(os.path.dirname(account), UNCHECKED), "ab").close()


def _finish(run: Run, account: str) -> None:
    if Run.current is run:
        write_json(account, Account.of(run)._asdict(), sync=False)


def _run_in_full() -> None:
    """A forked worker ends without running exit handlers, so what it skipped would go uncharged."""
    Run.current = None
