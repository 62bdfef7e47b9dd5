"""One device or many under TensorFlow, where variables make a step work in place."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from implicitce.interactions.arrays import Array
from implicitce.models.device.bags import Bags
from implicitce.models.device.replicas import Replicas, Shipment
from implicitce.models.device.rows import RowGradients
from implicitce.models.device.step import Capacity, DeviceStep, Gradients, Memory
from implicitce.models.tensors import Tensor


def gpu_generations() -> list[int]:
    """Each GPU's major compute capability; 0 where it has none."""
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return [each.get("compute_capability", (0, 0))[0] for each in details]


class TensorFlowReplicas(Replicas):
    def __init__(self, step: DeviceStep, strategy: Any = None) -> None:
        self._step, self._strategy = step, strategy
        # A variable for each device: all apply the same update, so none needs mirroring.
        self._devices = strategy.extended.worker_devices if strategy else [None]
        self._memories = [Memory([], [], [], []) for _ in self._devices]
        self._compiled: dict[Capacity, Callable[[], None]] = {}

    def put(self, shipment: Shipment) -> None:
        for device, memory in zip(self._devices, self._memories, strict=True):
            with tf.device(device):
                for name, arrays in shipment.items():
                    _assign(getattr(memory, name), arrays)

    def advance(self, capacity: Capacity) -> None:
        if capacity not in self._compiled:
            function = self._together(capacity) if self._strategy else self._alone(capacity)
            self._compiled[capacity] = function.get_concrete_function()
        self._compiled[capacity]()

    def get(self, part: str, device: int = 0) -> list[Array]:
        return [np.asarray(each.numpy()) for each in getattr(self._memories[device], part)]

    def _alone(self, capacity: Capacity) -> Any:
        memory = self._memories[0]
        return _xla(lambda: self._apply(memory, self._step.gradients(_read(memory), capacity, 0)))

    def _together(self, capacity: Capacity) -> Any:
        """The collectives stand between two compiled halves, as XLA's need NCCL."""

        def on_replica(replica: int) -> None:
            memory = self._memories[replica % len(self._memories)]

            def first_half() -> Gradients:
                return _cast(self._step.gradients(_read(memory), capacity, replica), tf.int64)

            exchanged = _exchanged(_xla(first_half)(), replica)
            _xla(lambda gradients: self._apply(memory, _cast(gradients, tf.int32)))(exchanged)

        numbers = self._strategy.experimental_distribute_values_from_function(
            lambda context: context.replica_id_in_sync_group
        )
        return tf.function(lambda: self._strategy.run(on_replica, (numbers,)), autograph=False)

    def _apply(self, memory: Memory, gradients: Gradients) -> None:
        state, tally = self._step.apply(_read(memory), gradients)
        for variable, value in zip(memory.state + memory.tally, state + tally, strict=True):
            variable.assign(value)


def _exchanged(own: Gradients, replica: int) -> Gradients:
    """The gradients of the mean loss of every replica's users."""
    context = tf.distribute.get_replica_context()
    moments = [part for part in own.statistics if part.dtype.is_floating]
    means = iter(context.all_reduce("MEAN", [*own.dense, *moments]))
    dense = [next(means) for _ in own.dense]
    statistics = [next(means) if part.dtype.is_floating else part for part in own.statistics]
    rows = {}
    for name, (bags, by_bag) in own.rows.items():
        owners = bags.owners + replica * by_bag.shape[0]
        parts = [bags.items, bags.weights, owners, by_bag / context.num_replicas_in_sync]
        items, weights, owners, by_bag = (
            tf.ensure_shape(whole, [context.num_replicas_in_sync * part.shape[0], *part.shape[1:]])
            for whole, part in zip(context.all_gather(parts, axis=0), parts, strict=True)
        )
        rows[name] = RowGradients(Bags(items, weights, owners), by_bag)
    return Gradients(dense, statistics, rows)


def _cast(gradients: Gradients, integer: Any) -> Gradients:
    """Outside XLA, int32 tensors would travel through the host."""
    rows = tf.nest.map_structure(
        lambda part: tf.cast(part, integer) if part.dtype.is_integer else part, gradients.rows
    )
    return gradients._replace(rows=rows)


def _assign(variables: list[Tensor], arrays: list[Array]) -> None:
    for number, array in enumerate(arrays):
        value = array.astype(np.int64) if array.dtype == np.int32 else array
        if number < len(variables):
            variables[number].assign(value)
        else:
            variables.append(tf.Variable(value, trainable=False))


def _read(memory: Memory) -> Memory:
    return Memory(*([variable.value() for variable in part] for part in memory))


def _xla(function: Callable[..., Any]) -> Any:
    return tf.function(function, jit_compile=True, autograph=False)
