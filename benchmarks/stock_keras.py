"""Our network and loss as one would write them in plain Keras: embedding layers, and Adam."""

import itertools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from implicitce.interactions.dataset import Dataset
from implicitce.models.batches import Affinities, Batches
from implicitce.models.history import History, weigh_matrix
from implicitce.models.network import build_network
from implicitce.models.objective import batch_loss
from implicitce.models.settings import ModelSettings
from implicitce.models.tensors import Tensor, unit

PAPER_BATCH = 64
_WIDTH = 256  # of every padded history, or each batch would be traced anew


class StockModel(keras.Model):
    def __init__(self, settings: ModelSettings, layers: list[keras.Layer]) -> None:
        super().__init__()
        self.settings = settings
        self.network, self.auxiliary, self.target = layers

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        items, weights, own_items, own_weights, sample, totals = inputs
        pooled = ops.einsum("bl,bld->bd", weights, self.auxiliary(items))
        own = ops.einsum("bl,bld->bd", own_weights, unit(self.target(own_items)))
        rows = ops.concatenate([unit(self.target(sample)), own])
        outputs = self.network(pooled, training=training)
        affinities = Affinities(np.zeros((0, self.settings.sample_items)), np.zeros(0), totals)
        self.add_loss(batch_loss(self.settings, outputs, rows, affinities))
        return outputs


def stock_steps(dataset: Dataset, settings: ModelSettings) -> dict[str, Callable[[], object]]:
    """A warm training step without XLA, and one with. They share weights, to save memory."""
    settings, size = settings.model_copy(update={"batch_size": PAPER_BATCH}), settings.dimensions
    vocabularies = dataset.auxiliary_items, dataset.target_items
    tables = [keras.layers.Embedding(len(items), size) for items in vocabularies]
    layers, adam = [build_network(settings, size), *tables], keras.optimizers.Adam()
    histories = weigh_matrix(dataset.auxiliary, dataset.idf, settings.weighting)
    batches, inputs = Batches(histories, dataset.target, settings), []
    for batch in itertools.islice(batches.epoch(np.random.default_rng(0)), 32):
        sample, own = batch.target_bags[:-PAPER_BATCH], batch.target_bags[-PAPER_BATCH:]
        bags = (*History.pad(batch.histories), *History.pad(own))
        padded = (np.pad(part, [(0, 0), (0, _WIDTH)])[:, :_WIDTH] for part in bags)
        inputs.append((*padded, sample.indices, batch.affinities.total))
    stream = itertools.cycle(inputs)

    def step_of(xla: bool) -> Callable[[], object]:
        model = StockModel(settings, layers)
        model.compile(adam, jit_compile=xla)
        model.train_on_batch(next(stream))
        return lambda: model.train_on_batch(next(stream))

    return {"Stock Keras Adam": step_of(False), "Stock Keras Adam, with XLA": step_of(True)}
