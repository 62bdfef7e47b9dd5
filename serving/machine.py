"""The cores and memory that this process may use. In a container that is less than the host has."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_VERSION_2 = ""  # its one hierarchy names no controller
_UNLIMITED = ("max", "-1")


def usable_cores() -> int:
    """Those that the process may run on, or its control groups' quota, rounded up."""
    quotas = [
        *_limits(_VERSION_2, "cpu.max"),
        *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    shares = [math.ceil(quota / period) for quota, period in quotas]
    return min([len(os.sched_getaffinity(0)), *shares])


def usable_memory_bytes() -> int:
    """The machine's memory, or its control groups' limit; what is in use is not taken off."""
    limits = [*_limits(_VERSION_2, "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *(limit for (limit,) in limits)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for each group that sets them."""
    for folder in _groups(controller):
        if all((folder / name).exists() for name in files):
            words = [word for name in files for word in (folder / name).read_text().split()]
            if words[0] not in _UNLIMITED:
                yield [int(word) for word in words]


def _groups(controller: str) -> Iterator[Path]:
    """The process's own group, and those above it: their limits hold too."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controller in controllers.split(","):
            own = PurePosixPath(name).relative_to("/")
            yield from (_GROUPS / controller / group for group in (own, *own.parents))
