"""A whole training step as two pure functions. Replicas exchange gradients between the two."""

from typing import NamedTuple

import keras
from keras import ops
from pydantic import BaseModel

from implicitce.models.device.bags import Bags, integers, rows_of
from implicitce.models.device.batch import Data, targets, thinned
from implicitce.models.device.rows import RowGradients, updated
from implicitce.models.network import build_network
from implicitce.models.settings import ModelSettings
from implicitce.models.step import State, Step, adam
from implicitce.models.tensors import Tensor, gather


class Layout(BaseModel):
    """All that a worker needs to build the step."""

    settings: ModelSettings
    width: int  # of the network's input
    unit_columns: int
    precision: str


class Capacity(NamedTuple):
    """Chunks that one replica's users may fill. Each capacity is compiled once."""

    histories: int
    target: int


class Plan(NamedTuple):
    """An epoch's random choices, a row for each step."""

    users: Tensor  # [steps, replicas, users]
    samples: Tensor  # [steps, items]; with no items, the whole catalogue
    seeds: Tensor  # [steps, replicas, 2]


class Memory(NamedTuple):
    """All that is on a device. A step replaces the first two."""

    state: list[Tensor]  # as `Trainer.state`
    tally: list[Tensor]  # steps taken in this epoch, and the sum of their losses
    data: list[Tensor]
    plan: list[Tensor]


class Gradients(NamedTuple):
    dense: list[Tensor]  # averaged over replicas: loss, the sample's, the network's
    statistics: list[Tensor]  # averaged too, but for dropout's seeds
    rows: dict[str, RowGradients]  # gathered from all replicas


class DeviceStep:
    def __init__(self, layout: Layout) -> None:
        self._settings, self._unit_columns = layout.settings, layout.unit_columns
        network = build_network(layout.settings, layout.width, layout.precision)
        self._step = Step(network, layout.settings, layout.precision)
        self._random = keras.random.SeedGenerator(0)  # each step sets its state from the plan
        self._table_parts = 2 if layout.settings.profiles else 4

    def gradients(self, memory: Memory, capacity: Capacity, replica: int) -> Gradients:
        """Of the mean loss of this replica's users."""
        settings, data, plan = self._settings, Data(*memory.data), Plan(*memory.plan)
        users, seed = (integers(p, memory.tally[0])[replica] for p in (plan.users, plan.seeds))
        count, sample, table = users.shape[0], self._sample(memory), memory.state[0]

        whole, _ = rows_of(data.histories, users, capacity.histories)
        with keras.StatelessScope([(self._random.state, ops.cast(seed, self._random.state.dtype))]):
            histories = thinned(whole, count, settings.history_dropout, self._random)
            own, bags, affinities = targets(
                settings, data, users, sample, capacity.target, self._random
            )
        scaled = histories.times(gather(data.scales, histories.items))
        pooled = [histories.pool(data.fixed_rows, count)] if data.fixed_rows.shape[1] else []
        if settings.profiles:  # as `Profiles.pool_without_own`
            own_share = scaled.sums(scaled.weights * whole.weights, count)[:, None]
            padding = [[0, 0], [0, data.fixed_rows.shape[1] - settings.dimensions]]
            pooled[0] -= ops.pad(own_share * gather(data.embeddings, users), padding)
        else:
            pooled.insert(0, scaled.pool(memory.state[2], count))

        target_rows = [gather(table, sample), *([own.pool(table, bags)] if own else [])]
        loss, statistics, (by_weights, by_pooled, by_target) = self._step.gradients(
            self._network_state(memory),
            ops.concatenate(pooled, axis=1),
            ops.concatenate(target_rows),
            affinities,
        )
        rows = {"target": RowGradients(own, by_target[sample.shape[0] :])} if own else {}
        if not settings.profiles:
            rows["learned"] = RowGradients(scaled, by_pooled[:, : settings.dimensions])
        return Gradients([loss, by_target[: sample.shape[0]], *by_weights], statistics, rows)

    def apply(self, memory: Memory, gradients: Gradients) -> tuple[list[Tensor], list[Tensor]]:
        """The next state and tally."""
        data, state, rows = Data(*memory.data), memory.state, gradients.rows
        loss, by_sample, *by_weights = gradients.dense
        parts = [RowGradients(Bags.singles(self._sample(memory)), by_sample)]
        parts += [rows["target"]] if "target" in rows else []
        tables = updated(state[0], state[1], data.target_rates, self._unit_columns, parts)
        if "learned" in rows:
            tables += updated(state[2], state[3], data.learned_rates, 0, [rows["learned"]])
        network = self._network_state(memory)._replace(statistics=gradients.statistics)
        network = adam(network, by_weights, self._settings)
        steps, losses = memory.tally
        return [*tables, *keras.tree.flatten(network)], [steps + 1, losses + loss]

    def _network_state(self, memory: Memory) -> State:
        parts = memory.state[self._table_parts :]
        state: State = keras.tree.pack_sequence_as(self._step.state, parts)
        return state

    def _sample(self, memory: Memory) -> Tensor:
        samples = Plan(*memory.plan).samples
        if samples.shape[1]:
            return integers(samples, memory.tally[0])
        return ops.arange(memory.state[0].shape[0], dtype="int32")
