"""An epoch as every machine runs it."""

from typing import Any

import keras
from pydantic import BaseModel

from implicitce.models import progress
from implicitce.models.device.replicas import Replicas, Shipment, naming_a_full_device
from implicitce.models.device.step import Capacity, DeviceStep, Layout


class Order(BaseModel):
    description: str
    layout: Layout
    capacities: list[Capacity]  # one for each step


def carry_out(
    order: Order, shipment: Shipment, replicas: Replicas | None, strategy: Any
) -> Replicas:
    """Without `replicas` from an earlier order, the shipment must hold every part."""
    with naming_a_full_device():
        replicas = replicas or _replicas(DeviceStep(order.layout), strategy)
        replicas.put(shipment)
        for done, capacity in enumerate(order.capacities, 1):
            replicas.advance(capacity)
            progress.report(order.description, done, len(order.capacities))
        replicas.get("tally")  # waits for the steps, so their errors are raised here
    return replicas


def _replicas(step: DeviceStep, strategy: Any) -> Replicas:
    if keras.backend.backend() == "jax":
        from implicitce.models.device.on_jax import JaxReplica

        return JaxReplica(step)
    from implicitce.models.device.on_tensorflow import TensorFlowReplicas

    return TensorFlowReplicas(step, strategy)
