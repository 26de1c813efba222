"""A peer that another Python runs, which needs no Influence, and that answers calls in lines of JSON."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np


class PeerProcess:
    """It starts at the first call, and serves any number of searches."""

    def __init__(self, python: str | None, script: str) -> None:
        self._python, self._script = python, Path(__file__).with_name(script)
        self._process: subprocess.Popen[str] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.communicate()

    def call(self, *message: Any) -> Any:
        assert self._python, "only a benchmark that was given --peers asks one"
        if not self._process:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            environment = os.environ | {"OMP_NUM_THREADS": "1"}
            self._process = subprocess.Popen([self._python, self._script], env=environment, **pipes)
        assert self._process.stdin and self._process.stdout
        print(json.dumps(message, default=np.generic.item), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            sys.exit("the peer has stopped; its Python needs the packages that --help names")
        return json.loads(answer)


def serve(begin: Callable[..., Any]) -> None:
    """Answer a `PeerProcess`: "begin" makes a search, and any other call is one of its methods."""
    warnings.simplefilter("ignore")
    for name, *arguments in map(json.loads, sys.stdin):
        if name == "begin":
            search = begin(*arguments)
        print(json.dumps(None if name == "begin" else getattr(search, name)(*arguments)), flush=True)
