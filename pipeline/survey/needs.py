"""What a run will cost. The rates are fitted to the runs in docs/check.md."""

import math

from pydantic import BaseModel

from implicitce.interactions.dataset import Dataset
from implicitce.serving.machine import usable_cores, usable_memory_bytes

_GB = 1e9
# A fixed part, then so much for a million pairs, and for a million numbers in the item tables.
_SECONDS = (45, 15, 2)
_MEMORY_GB = (1.7, 0.09, 0.022)
_DISK_GB = (0.01, 0.03, 0.042)
_SPREAD = 2.5  # early stopping decides much of the time
_WITH_LABELS = 2.4  # the topic table fits baselines of its own


class Needs(BaseModel):
    minutes: tuple[int, int]  # on two cores
    memory_gb: float
    disk_gb: float
    cores_here: int
    memory_here_gb: float

    @classmethod
    def of(cls, dataset: Dataset, dimensions: int, has_labels: bool) -> "Needs":
        pairs: int = dataset.users.auxiliary.weights.nnz + dataset.users.target.weights.nnz
        numbers = (len(dataset.auxiliary_items) + len(dataset.target_items)) * dimensions

        def cost(rates: tuple[float, float, float]) -> float:
            return rates[0] + (rates[1] * pairs + rates[2] * numbers) / 1e6

        minutes = cost(_SECONDS) / 60 * (_WITH_LABELS if has_labels else 1)
        return cls(
            minutes=(max(1, int(minutes / _SPREAD)), math.ceil(minutes * _SPREAD)),
            memory_gb=round(cost(_MEMORY_GB), 1),
            disk_gb=math.ceil(10 * cost(_DISK_GB)) / 10,
            cores_here=usable_cores(),
            memory_here_gb=round(usable_memory_bytes() / _GB, 1),
        )
