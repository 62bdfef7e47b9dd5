"""The machines that `TF_CONFIG` names. No TensorFlow here."""

import os
import socket
import time
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from implicitce.interactions.errors import InputError

_JOBS = ("chief", "worker")  # that train, in TensorFlow's order
_RETRY_SECONDS = 0.5


class _Task(BaseModel):
    type: str = ""
    index: int = 0


class _Config(BaseModel):
    cluster: dict[str, list[str]] = {}
    task: _Task = _Task()


class Cluster(NamedTuple):
    jobs: dict[str, list[str]]  # addresses; the first of all is the chief's
    is_chief: bool


def configured_cluster() -> Cluster | None:
    """None unless there are at least two machines."""
    try:
        config = _Config.model_validate_json(os.environ.get("TF_CONFIG") or "{}")
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(": ".join(["TF_CONFIG", *map(str, fault["loc"]), fault["msg"]])) from None
    jobs = {job: config.cluster[job] for job in _JOBS if config.cluster.get(job)}
    tasks = [(job, index) for job, addresses in jobs.items() for index in range(len(addresses))]
    if len(tasks) < 2:
        return None
    if (own := (config.task.type, config.task.index)) not in tasks:
        raise InputError(f"TF_CONFIG: its task, {own}, is not a chief or worker of its cluster")
    return Cluster(jobs, own == tasks[0])


def await_workers(cluster: Cluster, seconds: float) -> None:
    """Return once every machine but the chief listens at its address."""
    deadline = time.monotonic() + seconds
    for address in [each for addresses in cluster.jobs.values() for each in addresses][1:]:
        host, _, port = address.rpartition(":")
        if not port.isdigit():
            raise InputError(f"TF_CONFIG: {address!r} is not host:port")
        while not _listens(host.strip("[]"), int(port)):
            if time.monotonic() > deadline:
                raise InputError(
                    f"no worker came up at {address} within worker_wait = {seconds:g} s: "
                    "run `implicitce worker` there"
                )
            time.sleep(_RETRY_SECONDS)


def _listens(host: str, port: int) -> bool:
    try:
        with socket.create_connection((host, port), timeout=5):
            return True
    except OSError:
        return False
