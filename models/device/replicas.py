"""The devices that train together, on either backend."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.models.device.step import Capacity

Shipment = dict[str, list[Array]]  # by the names of `Memory`'s fields

TOO_LARGE = (
    'the data and tables do not fit on the device: set compute.placement = "host" to keep them '
    "in main memory, or lower batch_size"
)
# XLA's words, then TensorFlow's for an allocation and for a copy that failed.
_OUT_OF_MEMORY = ("resource_exhausted", "out of memory", "oom when", "dst tensor is not init")


class Replicas(ABC):
    """Each holds all the data and the state, and takes a slice of every batch."""

    @abstractmethod
    def put(self, shipment: Shipment) -> None:
        """A part that is there already must keep its shapes."""

    @abstractmethod
    def advance(self, capacity: Capacity) -> None:
        """Start the plan's next step, in place, without waiting for its result."""

    @abstractmethod
    def get(self, part: str) -> list[Array]:
        """A copy on the host."""


@contextmanager
def naming_a_full_device() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each backend and version has classes of its own
        if any(words in str(error).lower() for words in _OUT_OF_MEMORY):
            raise InputError(TOO_LARGE) from error
        raise
