import os
import threading
import time

import pytest

from ilcseg.runtime import limits
from ilcseg.runtime.executor import Executor


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine of 16 cores, with these cgroups."""
    monkeypatch.setattr(limits, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)

    def write(listing, files):
        for name, text in {"../../../proc/self/cgroup": listing, **files}.items():
            path = (tmp_path / "sys/fs/cgroup" / name).resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")

    return write


def quota(microseconds):
    return {"cpu/cpu.cfs_quota_us": microseconds, "cpu/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("listing", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/job/step", {"job/cpu.max": "300000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("4:cpu,cpuacct:/docker/abc", quota(20000), 1),
        ("4:cpu,cpuacct:/", quota(-1), 16),
    ],
)
def test_default_jobs_keep_to_the_quota(machine, listing, files, cores):
    assert Executor().jobs == 16
    machine(listing, files)
    assert Executor().jobs == cores


@pytest.mark.parametrize(
    ("listing", "folder", "limit", "statistics"),
    [
        ("0::/a", "a", "memory.max", "anon 100\nfile 800"),
        ("3:memory:/docker/abc", "memory", "memory.limit_in_bytes", "rss 5\ntotal_rss 100"),
    ],
)
@pytest.mark.parametrize(("memory", "most"), [(140, 3), (5000, 1)])
def test_only_what_fits_runs_at_once(machine, listing, folder, limit, statistics, memory, most):
    machine(listing, {f"{folder}/{limit}": 1000, f"{folder}/memory.stat": statistics})
    assert limits.free_memory() == 900

    def task(item):
        time.sleep(0.005)
        return item, threading.get_ident()

    with Executor(12) as executor:
        mapped = list(executor.map(lambda _, item: task(item), range(30), None, memory=memory))
        for results in (mapped, executor.threads(task, range(30), memory=memory)):
            items, threads = zip(*results, strict=True)
            assert items == tuple(range(30))
            assert most // 2 < len(set(threads)) <= most
