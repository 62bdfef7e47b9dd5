"""Training speed at the paper's Twitter shape, against the same model under stock Keras Adam.

Run: python benchmarks/training_speed.py
"""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
from keras import ops
from twitter_shape import AUXILIARY_ITEMS, ITEMS_PER_USER, TARGET_ITEMS, USERS

from implicitce.interactions.dataset import Dataset
from implicitce.interactions.split import Cohort
from implicitce.interactions.synthetic import generate
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.batches import Affinities, Batch, Batches
from implicitce.models.history import History, weigh_matrix
from implicitce.models.network import build_network
from implicitce.models.objective import batch_loss
from implicitce.models.settings import ModelSettings
from implicitce.models.tensors import Tensor, unit
from implicitce.models.trainer import Trainer

PAPER_BATCH = 64
SECONDS = 15


class StockModel(keras.Model):
    """Embedding layers in place of our tables; the network and the loss are the same."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.settings, self.network = settings, build_network(settings, settings.dimensions)
        self.auxiliary = keras.layers.Embedding(AUXILIARY_ITEMS, settings.dimensions)
        self.target = keras.layers.Embedding(TARGET_ITEMS, settings.dimensions)

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        items, weights, own_items, own_weights, sample, totals = inputs
        pooled = ops.einsum("bl,bld->bd", weights, self.auxiliary(items))
        own = ops.einsum("bl,bld->bd", own_weights, unit(self.target(own_items)))
        rows = ops.concatenate([unit(self.target(sample)), own])
        outputs = self.network(pooled, training=training)
        affinities = Affinities(np.zeros((0, self.settings.sample_items)), np.zeros(0), totals)
        self.add_loss(batch_loss(self.settings, outputs, rows, affinities))
        return outputs


def stock_step(settings: ModelSettings, xla: bool) -> Callable[[Batch], object]:
    model = StockModel(settings)
    model.compile(keras.optimizers.Adam(), jit_compile=xla)

    def padded(history: History) -> list[Tensor]:  # to one width, or every batch is traced anew
        return [np.pad(part, [(0, 0), (0, 256)])[:, :256] for part in history]

    def step(batch: Batch) -> object:
        sample, own = batch.target_bags[:-PAPER_BATCH], batch.target_bags[-PAPER_BATCH:]
        inputs = [*padded(History.pad(batch.histories)), *padded(History.pad(own))]
        return model.train_on_batch((*inputs, sample.indices, batch.affinities.total))

    return step


def users_per_second(step: Callable[[Batch], object], batches: Batches) -> float:
    rng = np.random.default_rng(0)
    stream: Iterator[Batch] = (batch for _ in itertools.count() for batch in batches.epoch(rng))
    for batch in itertools.islice(stream, 3):
        step(batch)
    started, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        step(next(stream))
        steps += 1
    return steps * batches.size / elapsed


def twitter_shape() -> Dataset:
    data = generate(USERS, AUXILIARY_ITEMS, TARGET_ITEMS, ITEMS_PER_USER)
    vocabularies = Vocabulary.count(data.auxiliary), Vocabulary.count(data.target)
    return Dataset(Cohort(data.auxiliary, data.target), np.zeros(USERS, bool), *vocabularies, 2)


def our_speed(dataset: Dataset, settings: ModelSettings) -> float:
    trainer = Trainer(dataset, settings)
    return users_per_second(trainer.train_on, trainer.batches)


def main() -> None:
    dataset = twitter_shape()
    # The paper's shape of model, with learned rows: the one that stock Keras can train too.
    same = ModelSettings(
        layers=2, units=1024, batch_norm=True, profiles=False, pretraining="none", history_dropout=0
    )
    ours = {"the same model": same, "the default model": ModelSettings()}
    speeds = {f"implicitce, {name}": our_speed(dataset, each) for name, each in ours.items()}
    histories = weigh_matrix(dataset.auxiliary, dataset.idf, same.weighting)
    small = Batches(histories, dataset.target, same.model_copy(update={"batch_size": PAPER_BATCH}))
    stock = {
        f"stock Keras Adam, {name}": users_per_second(stock_step(same, xla), small)
        for name, xla in (("as it comes", False), ("with XLA", True))
    }
    print("| Trainer | Users/s | Against the faster stock |\n|---|---|---|")
    for name, speed in (stock | speeds).items():
        print(f"| {name} | {speed:,.0f} | {speed / max(stock.values()):.1f} x |")


if __name__ == "__main__":
    main()
