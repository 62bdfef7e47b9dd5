"""Timing on a machine whose speed drifts."""

import resource
import statistics
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

Name = TypeVar("Name")


def seconds_of(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def in_turns(jobs: Mapping[Name, Callable[[], float]], rounds: int) -> dict[Name, float]:
    """The median of each job's figures. They take turns, so a slow spell falls on all of them."""
    figures = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in figures) for name in jobs}


def own_peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
