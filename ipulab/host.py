"""What the computer that runs the simulator has to offer, container limits included."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import sys
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def _numbers(*names: str) -> list[int]:
    """The positive numbers in some control group files. "max" and -1 mean no limit."""
    words: list[str] = []
    for name in names:
        with contextlib.suppress(OSError):
            words += (_CGROUP / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]


def usable_cpus() -> int:
    """How many threads can run at once. Binder shows many cores and grants one."""
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for limit in _numbers("cpu.max"), _numbers("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        if len(limit) == 2:
            quota, period = limit
            cpus = min(cpus, max(1, quota // period))
    return cpus


@functools.cache
def _installed_memory() -> float:
    limits: list[float] = [math.inf, *_numbers("memory.max", "memory/memory.limit_in_bytes")]
    if sys.platform != "win32":
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits)


def memory_limit() -> float:
    """The most bytes that this process could hold."""
    if sys.platform != "win32":
        import resource

        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        if cap != resource.RLIM_INFINITY:
            return min(cap, _installed_memory())
    return _installed_memory()
