"""The `tf.distribute` strategy of this process, and the chief's messages to its workers."""

import itertools
import json
import signal
import threading
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import ConfigProto
from tensorflow.python.eager.context import context

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.models.device.cluster import Cluster, await_workers
from implicitce.models.device.replicas import Shipment

_WORDS = 2**23  # in one collective: 64 MB


@cache
def local_strategy(devices: int) -> Any:
    """Without a GPU the CPU is split into logical devices, which is of use in tests alone."""
    kind = "GPU" if tf.config.get_visible_devices("GPU") else "CPU"
    if kind == "CPU":
        try:
            parts = [tf.config.LogicalDeviceConfiguration()] * devices
            tf.config.set_logical_device_configuration(
                tf.config.list_physical_devices("CPU")[0], parts
            )
        except RuntimeError:
            pass  # TensorFlow has started, and the devices are what they are
    found = tf.config.list_logical_devices(kind)
    if len(found) < devices:
        raise InputError(f"compute.devices = {devices}, but TensorFlow sees {len(found)} {kind}")
    return tf.distribute.MirroredStrategy([device.name for device in found[:devices]])


def join(cluster: Cluster, devices: int | None, wait: float) -> Any:
    """Wait for the other machines. A process can do this once, before any other operation."""
    if cluster.is_chief:
        await_workers(cluster, wait)  # TensorFlow's time limit holds only for the others
    on_termination = signal.getsignal(signal.SIGTERM)
    leader, seconds = next(iter(cluster.jobs)), f"{wait:g} s"
    job = ConfigProto().experimental.coordination_config.coordinated_job_list.add
    try:
        gpus = tf.config.get_visible_devices("GPU")
        tf.config.set_visible_devices(gpus[:devices], "GPU")
        # The strategy would do just this, but it takes no time limit.
        context().configure_coordination_service(
            service_type="standalone",
            service_leader=f"/job:{leader}/replica:0/task:0",
            cluster_register_timeout_in_ms=int(1000 * wait),
            coordinated_jobs=[job(name=name, num_tasks=len(a)) for name, a in cluster.jobs.items()],
        )
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError as error:
        raise InputError(
            "TensorFlow has run in this process, so it cannot join the cluster in TF_CONFIG: "
            'train before anything else, or set compute.placement = "host"'
        ) from error
    except tf.errors.OpError as error:
        cause = error.message.splitlines()[0]
        raise InputError(f"TF_CONFIG's machines did not meet within {seconds}: {cause}") from error
    finally:  # TensorFlow takes the signal for a notice of preemption, and would run on
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination or signal.SIG_DFL)


def send(strategy: Any, note: str, shipment: Shipment) -> None:
    """On the chief, while every other worker calls `receive`."""
    forms = {name: [(a.shape, a.dtype.str) for a in arrays] for name, arrays in shipment.items()}
    header = np.frombuffer(json.dumps([note, forms]).encode(), np.uint8)
    arrays: list[Array] = [np.array(len(header), np.int64), header]
    for array in itertools.chain(arrays, *shipment.values()):
        _chiefs(strategy, array)


def receive(strategy: Any) -> tuple[str, Shipment]:
    length = _chiefs(strategy, np.zeros((), np.int64))
    note, forms = json.loads(_chiefs(strategy, np.zeros(length, np.uint8)).tobytes())
    return note, {
        name: [_chiefs(strategy, np.zeros(*form)) for form in each] for name, each in forms.items()
    }


def _chiefs(strategy: Any, own: Array) -> Array:
    """The chief's array, bit for bit: the sum of its bytes and the others' zeros."""
    content = np.zeros(-(-own.nbytes // 8), np.int64)
    array = content.view(np.uint8)[: own.nbytes].view(own.dtype).reshape(own.shape)
    array[...] = own
    for start in range(0, len(content), _WORDS):
        words = content[start : start + _WORDS]
        words[:] = strategy.reduce("SUM", _first_or_zeros(strategy, words), axis=None)
    return array


def _first_or_zeros(strategy: Any, words: Array) -> Any:
    def on_replica() -> Any:
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return tf.constant(words) * tf.cast(replica == 0, tf.int64)

    return strategy.run(on_replica)
