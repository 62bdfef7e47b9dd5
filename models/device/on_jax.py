"""One device under JAX, where donated buffers make a step work in place."""

from typing import Any

import jax
import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.models.device.replicas import Replicas, Shipment
from implicitce.models.device.step import Capacity, DeviceStep, Memory


def gpu_generations() -> list[int]:
    """Each GPU's major compute capability; 0 where it has none."""
    gpus = [device for device in jax.local_devices() if device.platform == "gpu"]
    majors = (str(getattr(gpu, "compute_capability", "")).partition(".")[0] for gpu in gpus)
    return [int(major) if major.isdigit() else 0 for major in majors]


class JaxReplica(Replicas):
    def __init__(self, step: DeviceStep) -> None:
        def advance(state: Any, tally: Any, data: Any, plan: Any, capacity: Capacity) -> Any:
            memory = Memory(state, tally, data, plan)
            return step.apply(memory, step.gradients(memory, capacity, 0))

        self.memory = Memory([], [], [], [])
        self.compiled = jax.jit(advance, donate_argnums=(0, 1), static_argnums=4)

    def put(self, shipment: Shipment) -> None:
        for name, arrays in shipment.items():
            part = getattr(self.memory, name)
            part.clear()  # or two would be held at once
            part.extend(map(jax.numpy.array, arrays))

    def advance(self, capacity: Capacity) -> None:
        self.memory.state[:], self.memory.tally[:] = self.compiled(*self.memory, capacity)

    def get(self, part: str) -> list[Array]:
        return [np.array(array) for array in getattr(self.memory, part)]
