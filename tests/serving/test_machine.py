"""Control groups are laid out in a folder as the kernel documents them."""

import os

import psutil
import pytest

from implicitce.serving import machine

HOST_CORES, HOST_MEMORY, GIB = 64, psutil.virtual_memory().total, 2**30
VERSION_1 = "4:memory:/pod/box\n2:cpu,cpuacct:/pod/box\n1:name=systemd:/\n0::/\n"


@pytest.mark.parametrize(
    ("memberships", "files", "cores", "memory"),
    [
        (None, {}, HOST_CORES, HOST_MEMORY),
        ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, HOST_CORES, HOST_MEMORY),
        ("0::/\n", {"cpu.max": "250000 100000", "memory.max": GIB}, 3, GIB),
        ("0::/\n", {"cpu.max": "900000 10000", "memory.max": 2**60}, HOST_CORES, HOST_MEMORY),
        (
            "0::/pod/a:b\n",
            {
                "pod/cpu.max": "10000 100000",
                "pod/a:b/cpu.max": "400000 100000",
                "pod/memory.max": GIB,
                "pod/a:b/memory.max": GIB // 2,
                "other/memory.max": 1,
            },
            1,
            GIB // 2,
        ),
        (
            VERSION_1,
            {
                "cpu/cpu.cfs_quota_us": -1,
                "cpu/cpu.cfs_period_us": 100000,
                "cpu/pod/box/cpu.cfs_quota_us": 100000,
                "cpu/pod/box/cpu.cfs_period_us": 50000,
                "memory/memory.limit_in_bytes": 9223372036854771712,
                "memory/pod/memory.limit_in_bytes": GIB,
            },
            2,
            GIB,
        ),
        (VERSION_1, {"memory/memory.limit_in_bytes": GIB}, HOST_CORES, GIB),
    ],
    ids=["no groups", "no limit", "limit", "above the host", "nested", "v1", "v1 mounted as root"],
)
def test_the_tightest_limit_counts(memberships, files, cores, memory, tmp_path, monkeypatch):
    if memberships:
        (tmp_path / "cgroup").write_text(memberships)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(HOST_CORES)))
    assert (machine.usable_cores(), machine.usable_memory_bytes()) == (cores, memory)
