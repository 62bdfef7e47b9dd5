"""Choose where to train: the host, one device, several, or a cluster's."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import keras

from implicitce.interactions.errors import InputError
from implicitce.models.compute import ComputeSettings
from implicitce.models.device.cluster import configured_cluster
from implicitce.models.device.orders import Order, carry_out
from implicitce.models.device.replicas import Replicas, Shipment

if TYPE_CHECKING:
    from implicitce.models.device.workers import Workers

_FIRST_WITH_BFLOAT16 = 8  # compute capability: Ampere


@dataclass
class Team:
    precision: str
    strategy: Any = None  # unless there is just one device
    workers: "Workers | None" = None

    @property
    def size(self) -> int:
        return int(self.strategy.num_replicas_in_sync) if self.strategy else 1

    def run(self, order: Order, shipment: Shipment, replicas: Replicas | None) -> Replicas:
        """Returns what holds the state, for the next order. New data gets new replicas."""
        with self.workers.told(order, shipment) if self.workers else nullcontext():
            return carry_out(order, shipment, replicas, self.strategy)


def assemble(compute: ComputeSettings) -> Team | None:
    """None if training stays on the host. Call it before any TensorFlow operation."""
    if compute.placement == "host":
        return None
    on_jax, cluster = keras.backend.backend() == "jax", configured_cluster()
    if on_jax and (cluster or (compute.devices or 1) > 1):
        raise InputError("several devices, or TF_CONFIG's workers, need the TensorFlow backend")
    generations = _gpu_generations()
    if not (cluster or generations or compute.needs_the_device):
        return None
    has_bfloat16 = min(generations, default=0) >= _FIRST_WITH_BFLOAT16
    usual = "bfloat16" if has_bfloat16 else "float32"
    precision = usual if compute.precision == "auto" else compute.precision
    if cluster:
        from implicitce.models.device.workers import Workers

        workers = Workers.of(cluster, compute)
        return Team(precision, workers.strategy, workers)
    if on_jax or (devices := compute.devices or len(generations)) < 2:
        return Team(precision)
    from implicitce.models.device.strategies import local_strategy

    return Team(precision, local_strategy(devices))


def _gpu_generations() -> list[int]:
    if keras.backend.backend() == "jax":
        from implicitce.models.device import on_jax

        return on_jax.gpu_generations()
    from implicitce.models.device import on_tensorflow

    return on_tensorflow.gpu_generations()
