"""Time and peak memory, measured in processes of their own.

A child's peak starts from its parent's size, so children come from a fork server, and this module
and the main script import nothing large.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")

ILCSEG = (sys.executable, "-m", "ilcseg")


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def in_fresh_process(function: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(who: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure_command(*command: object, environment: Mapping[str, str] | None = None) -> Usage:
    return in_fresh_process(_run, list(map(str, command)), {**os.environ, **(environment or {})})


def _run(command: list[str], environment: dict[str, str]) -> Usage:
    start = time.perf_counter()
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if ended.returncode:
        raise RuntimeError(f"{command} failed:\n{ended.stderr}")
    return Usage(seconds, peak_megabytes(resource.RUSAGE_CHILDREN))
