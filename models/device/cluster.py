"""The machines that `TF_CONFIG` names. No TensorFlow here."""

import os
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from implicitce.interactions.errors import InputError

_JOBS = ("chief", "worker")  # that train, in TensorFlow's order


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
