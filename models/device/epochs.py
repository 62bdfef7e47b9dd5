"""The host's part of training on a device: it ships the data once, and plans each epoch."""

import gc

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.errors import InputError
from implicitce.models.batches import Batches
from implicitce.models.device.bags import CHUNK
from implicitce.models.device.batch import Data, draws_items
from implicitce.models.device.orders import Order
from implicitce.models.device.replicas import TOO_LARGE, Replicas
from implicitce.models.device.step import Capacity, Layout, Plan
from implicitce.models.device.team import Team
from implicitce.models.profiles import Profiles, damping
from implicitce.models.settings import ModelSettings

_NOTHING = np.zeros(0, np.float32)
_TRIAL_BATCHES = 256


class DeviceEpochs:
    """Trains on the same users, in batches of the same size, as `batches`."""

    def __init__(self, team: Team, layout: Layout, batches: Batches, data: Data) -> None:
        self._team, self._layout, self._data = team, layout, data
        self._shape = (len(batches), team.size, -(-batches.size // team.size))
        self._items = len(data.target_rates)
        self._sample_items = batches.sample_items if batches.sample_items < self._items else 0
        starts = np.stack([data.history_starts, data.target_starts])
        self._chunks = -(-np.diff(starts) // CHUNK)  # of each user, on each side
        self._usual = self._usual_capacity()
        self.replicas: Replicas | None = None

    def run(self, description: str, rng: np.random.Generator, state: list[Array] | None) -> float:
        """One epoch's mean loss. Without a `state` it goes on from the one on the device."""
        plan = self._plan(rng)
        shipment = {"plan": list(plan), "tally": [np.zeros((), np.int32), np.zeros((), np.float32)]}
        if state:
            shipment["state"] = state
        if not self.replicas:
            gc.collect()  # compiled steps hold an earlier data set's tables in reference cycles
            shipment["data"] = list(self._data)
        capacities = self.capacities(plan.users)
        order = Order(description=description, layout=self._layout, capacities=capacities)
        self.replicas = self._team.run(order, shipment, self.replicas)
        steps, losses = self.replicas.get("tally")
        return float(losses / steps)

    def state(self) -> list[Array]:
        assert self.replicas
        return self.replicas.get("state")

    def capacities(self, users: Array) -> list[Capacity]:
        """The usual one, doubled as often as a step needs: a rare long history slows only its own
        step, and few sizes are compiled.
        """
        needed = self._chunks[:, users].sum(axis=-1).max(axis=-1).T
        doublings = np.ceil(np.log2(np.maximum(needed / self._usual, 1))).max(axis=1).astype(int)
        return [Capacity(*(self._usual << times).tolist()) for times in doublings]

    def _usual_capacity(self) -> Array:
        """Room for nearly every batch, unless that is far more than most need."""
        users, rng = self._chunks.shape[1], np.random.default_rng(0)
        trial = rng.integers(users, size=(_TRIAL_BATCHES, self._shape[-1]))
        needed = self._chunks[:, trial].sum(axis=-1)
        room = np.minimum(1.03 * needed.max(axis=1), 1.5 * np.median(needed, axis=1))
        return np.asarray(room.astype(np.int64) + 1)

    def _plan(self, rng: np.random.Generator) -> Plan:
        steps, replicas, _ = self._shape
        users = np.resize(rng.permutation(self._chunks.shape[1]), self._shape)
        samples = [
            rng.choice(self._items, self._sample_items, replace=False, shuffle=False)
            for _ in range(steps)
        ]
        seeds = rng.integers(2**30, size=(steps, replicas, 2))
        return Plan(*(np.asarray(part, np.int32) for part in (users, samples, seeds)))


def device_data(
    settings: ModelSettings,
    batches: Batches,
    profiles: Profiles | None,
    pretrained: Array,
    linkable: Array,
    rates: list[Array],
) -> Data:
    """`rates` are those of the target rows, and of the auxiliary rows if they are learned."""
    histories, target = batches.histories, batches.target
    fixed_rows, scales, embeddings = pretrained, linkable, _NOTHING
    if profiles:
        scales, embeddings = damping(profiles.users - 1), profiles.embeddings
        fixed_rows = np.hstack([profiles.sums * scales[:, None], pretrained])
    bounds = _draw_bounds(target, settings.loss == "bpr") if draws_items(settings) else _NOTHING
    rest = (bounds, fixed_rows, scales, embeddings, *[*rates, _NOTHING][:2])
    floats = (np.asarray(part, np.float32) for part in rest)
    return Data(*_csr(histories), *_csr(target), *floats)


def _csr(matrix: Sparse) -> list[Array]:
    if matrix.nnz >= 2**30:  # places are int32, and padding may reach past the last
        raise InputError(TOO_LARGE)
    parts = (matrix.indptr, np.int32), (matrix.indices, np.int32), (matrix.data, np.float32)
    return [np.asarray(part, dtype) for part, dtype in parts]


def _draw_bounds(target: Sparse, evenly: bool) -> Array:
    chances = np.ones(target.nnz) if evenly else target.data
    running = np.concatenate([[0], np.cumsum(chances, dtype=np.float64)])
    before, lengths = running[target.indptr], np.diff(target.indptr)
    totals = np.maximum(np.diff(before), 1e-300)
    return np.asarray((running[1:] - before[:-1].repeat(lengths)) / totals.repeat(lengths))
