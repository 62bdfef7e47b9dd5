"""Run a command, and follow its time and memory: in all, and for each stage that it prints."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

BEFORE, AFTER = "Before the first stage", "After the last stage"
_INTERVAL = 0.1
_STAGE_LINE = re.compile(r"  ([A-Za-z]\S*?) *(\d+\.\d) s")

Samples = Sequence[tuple[float, int]]  # seconds since the start, and bytes
Lines = Sequence[tuple[float, str]]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Watched:
    status: int
    whole: Cost
    stages: dict[str, Cost]


def watch(command: Sequence[str | Path], statuses: Sequence[int] = (0,)) -> Watched:
    """Its output is passed on. An exit status outside `statuses` raises."""
    samples, lines, ended = [], [], threading.Event()
    plain = {name: value for name, value in os.environ.items() if name != "FORCE_COLOR"}
    started = time.perf_counter()

    def sample(tree: Tree) -> None:
        while not ended.is_set():
            samples.append((time.perf_counter() - started, tree.resident_bytes()))
            ended.wait(_INTERVAL)

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=plain) as process:
        sampler = threading.Thread(target=sample, args=[Tree(process.pid)], daemon=True)
        sampler.start()
        for line in process.stdout:
            lines.append((time.perf_counter() - started, line.rstrip()))
            print(line, end="", flush=True)
    seconds = time.perf_counter() - started
    ended.set()
    sampler.join()
    if process.returncode not in statuses:
        raise subprocess.CalledProcessError(process.returncode, command)
    whole = Cost(seconds, max((size for _, size in samples), default=0))
    return Watched(process.returncode, whole, stage_costs(lines, samples, seconds))


def stage_costs(lines: Lines, samples: Samples, seconds: float) -> dict[str, Cost]:
    """A stage's line comes as it ends, and the next stage starts then: the times add up."""
    ends = {}
    for at, line in lines:
        if stage := _STAGE_LINE.fullmatch(line):
            ends.setdefault(BEFORE, at - float(stage[2]))
            ends[stage[1]] = at
    costs, start = {}, 0.0
    for name, end in (ends | {AFTER: seconds} if ends else {}).items():
        within = [size for at, size in samples if start <= at < end]
        latest = [size for at, size in samples if at < start][-1:]  # if it fell between two
        costs[name], start = Cost(end - start, max(within or latest, default=0)), end
    return costs


class Tree:
    """A process and its descendants. Pages that they share are counted for each."""

    def __init__(self, pid: int) -> None:
        self._root, self._records = psutil.Process(pid), {pid: 0}

    def resident_bytes(self) -> int:
        """Now; or for a process that set a record since the last call, that record."""
        total = 0
        with suppress(psutil.NoSuchProcess):
            for process in (self._root, *self._root.children(recursive=True)):
                if process.pid not in self._records:
                    self._records[process.pid] = 0
                    continue  # until it starts its own program, a child shows its parent's memory
                with suppress(OSError, KeyError):  # it has ended
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    sizes = dict(re.findall(r"(Vm\w+):\s*(\d+) kB", status))
                    record = int(sizes["VmHWM"])
                    is_new = record > self._records[process.pid]
                    self._records[process.pid] = record
                    total += 1024 * (record if is_new else int(sizes["VmRSS"]))
        return total
