"""The cores and memory that this process may use, which in a container is not all of them."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/")
# Work in progress may take this share of the free memory. The rest is for its results.
_SHARE = 0.5
# How OpenCV, C++ libraries, the system, the loader of libraries and `threading` say it.
_NO_MEMORY = (
    "Failed to allocate|bad_alloc|(Cannot|Unable to) allocate memory|failed to map segment"
    "|can't start new thread"
)


def available_cores() -> int:
    """Those that SLURM or taskset leave, within any cgroup's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        for quota, period in _cgroup_values("cpu", names):
            if quota.isdigit():
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)


def free_memory() -> int:
    """Bytes that can still be had: from the machine, any cgroup, and under `ulimit -v`."""
    import psutil

    limits = [psutil.virtual_memory().available]
    for names, used in (
        (["memory.max", "memory.stat"], "anon"),
        (["memory.high", "memory.stat"], "anon"),
        (["memory.limit_in_bytes", "memory.stat"], "total_rss"),
    ):
        for limit, *statistics in _cgroup_values("memory", names):
            if limit.isdigit():
                # Not the cgroup's whole use: its cached files give way.
                counts = dict(zip(statistics[::2], statistics[1::2], strict=False))
                limits.append(int(limit) - int(counts.get(used, 0)))
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            limits.append(limit - process.memory_info().vms)
    return max(0, int(min(limits)))


def at_once(memory: float) -> int:
    """How many tasks of so many bytes to run side by side. More than the cores gain nothing."""
    return max(1, min(available_cores(), int(_SHARE * free_memory() / memory)))


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(re.search(_NO_MEMORY, str(error)))


def _cgroup_values(controller: str, names: list[str]) -> Iterator[list[str]]:
    """The words in these files, for this process's cgroup and each above it that has them all.

    A container sees its own cgroup at the top, under whatever path the process is said to have.
    """
    listing = _ROOT / "proc/self/cgroup"
    for line in listing.read_text(errors="replace").splitlines() if listing.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # Version 2, or version 1.
            own = Path(name.lstrip("/"))
            for folder in (own, *own.parents):
                folder = _ROOT / "sys/fs/cgroup" / (controllers and controller) / folder
                with suppress(OSError):
                    yield " ".join((folder / name).read_text() for name in names).split()
