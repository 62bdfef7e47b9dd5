"""A cluster's two sides. The chief decides everything, and the others take the steps it orders.

So they need no files, write none, and cannot disagree with it on the start or on when to stop.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

import tensorflow as tf

from implicitce.interactions.errors import InputError
from implicitce.models import progress
from implicitce.models.compute import ComputeSettings
from implicitce.models.device.cluster import Cluster, configured_cluster
from implicitce.models.device.orders import Order, carry_out
from implicitce.models.device.replicas import Replicas, Shipment
from implicitce.models.device.strategies import join, receive, send

_DISMISSED = ""


class Workers:
    """The other machines, as the chief sees them. They stay until its process ends."""

    _joined: ClassVar["Workers | None"] = None

    def __init__(self, strategy: Any) -> None:
        self.strategy, self._await_orders = strategy, True
        atexit.register(self.dismiss)

    @classmethod
    def of(cls, cluster: Cluster, compute: ComputeSettings) -> "Workers":
        if not cluster.is_chief:
            raise InputError("TF_CONFIG says this is not the chief: run `implicitce worker` here")
        if cls._joined is None:
            progress.report("Waiting for workers", 0, 0)
            cls._joined = cls(join(cluster, compute.devices, compute.worker_wait))
        return cls._joined

    @contextmanager
    def told(self, order: Order, shipment: Shipment) -> Iterator[None]:
        """The chief must take the order's steps within this."""
        if not self._await_orders:
            raise RuntimeError("the workers are gone or in an unfinished epoch: restart them all")
        self._await_orders = False
        send(self.strategy, order.model_dump_json(), shipment)
        yield
        self._await_orders = True

    def dismiss(self) -> None:
        """Workers in the middle of an epoch cannot listen. They fail once the chief is gone."""
        if self._await_orders:
            self._await_orders = False
            with suppress(tf.errors.OpError):
                send(self.strategy, _DISMISSED, {})


def work(compute: ComputeSettings) -> Replicas | None:
    """Train for the chief in `TF_CONFIG` until its process ends. Returns the last state held."""
    cluster, replicas = configured_cluster(), None
    if not cluster or cluster.is_chief:
        raise InputError("TF_CONFIG must name a cluster, and a task in it other than the chief")
    progress.report("Waiting for the chief", 0, 0)
    strategy = join(cluster, compute.devices, compute.worker_wait)
    while True:
        note, shipment = receive(strategy)
        if note == _DISMISSED:
            return replicas
        if "data" in shipment:
            replicas = None
            gc.collect()  # compiled steps hold the old tables in reference cycles
        replicas = carry_out(Order.model_validate_json(note), shipment, replicas, strategy)
