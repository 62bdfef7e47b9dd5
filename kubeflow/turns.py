"""Runs that share a folder. No lock outlives a pod, so the newest run owns it by a mark."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from implicitce.components.disk import naming_a_full_disk
from implicitce.components.files import replacing
from implicitce.components.findings import remove_unfinished
from implicitce.interactions.errors import InputError
from implicitce.pipeline.plan import RUN_LOCK

_OWNER = ".kubeflow_run"


def take_over(out: Path) -> str:
    """The new run's mark. It waits for a step that is using the folder."""
    mark = uuid.uuid4().hex
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out):
        remove_unfinished(out)
        with replacing(out / _OWNER) as partial:
            partial.write_text(mark)
    return mark


@contextmanager
def turn_in(out: Path, mark: str) -> Iterator[None]:
    """Keeps an overtaken run from pushing a model that was judged against a former champion."""
    if not (out / _OWNER).is_file():
        raise InputError(f"{out}: this step does not see the folder that the run's first step did")
    with _locked(out):
        if (out / _OWNER).read_text() != mark:
            raise InputError(f"{out}: a later run has taken this folder over")
        yield


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    lock = FileLock(out / RUN_LOCK)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another run in {out}", flush=True)
        held = lock.acquire(poll_interval=1)
    with held, naming_a_full_disk(out):
        yield
