"""The system, the processor and the memory."""

import platform
import re
from collections.abc import Iterator
from pathlib import Path

from implicitce.cli.checkup.findings import Finding
from implicitce.serving.machine import usable_cores, usable_memory_bytes

_CPU_INFO = Path("/proc/cpuinfo")
_INSTRUCTIONS = ("AVX2", "FMA")  # without them, compiled code dies of an illegal instruction
_SMALL_RUN_GB = 2


def check_host() -> Iterator[Finding]:
    system = f"{platform.system()} {platform.machine()}"
    if system != "Linux x86_64":
        remedy = "use x86-64 Linux: the wheels of TFX and ScaNN are for nothing else together"
        yield Finding("System", "fault", system, remedy)
        return
    yield Finding("System", "ok", system)
    yield _processor()
    yield _memory()


def _processor() -> Finding:
    facts = dict(re.findall(r"^(model name|flags)\s*: (.*)", _CPU_INFO.read_text(), re.MULTILINE))
    name, flags = facts.get("model name", "unnamed"), facts["flags"].upper().split()
    if absent := [needed for needed in _INSTRUCTIONS if needed not in flags]:
        remedy = "use a newer processor; a virtual machine must pass on its host's CPU type"
        return Finding("CPU", "fault", f"{name} lacks {' and '.join(absent)}", remedy)
    detail = f"{name} with {' and '.join(_INSTRUCTIONS)}; usable cores: {usable_cores()}"
    return Finding("CPU", "ok", detail)


def _memory() -> Finding:
    gigabytes = usable_memory_bytes() / 1e9
    detail = f"{gigabytes:.1f} GB usable"
    if gigabytes < _SMALL_RUN_GB:
        detail += f", and a small run takes about {_SMALL_RUN_GB} GB"
        return Finding("Memory", "warning", detail, "add memory, or raise the container's limit")
    return Finding("Memory", "ok", detail)
