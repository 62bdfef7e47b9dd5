"""Fit ImplicitCE: train, stop early on validation users, then fold them in."""

import time

import numpy as np
from keras import ops
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.models import losses, progress
from implicitce.models.batches import Batch, Batches, standardised
from implicitce.models.history import weigh
from implicitce.models.linalg import product, unit_rows
from implicitce.models.network import build_network
from implicitce.models.scoring import Scorer
from implicitce.models.settings import ModelSettings
from implicitce.models.step import Step
from implicitce.models.tables import Table
from implicitce.models.training_log import Epoch, TrainingLog


class Trainer:
    def __init__(self, dataset: Dataset, settings: ModelSettings) -> None:
        self.settings = settings
        self.rng = np.random.default_rng(settings.seed)
        self.network = build_network(settings)
        self.step = Step(self.network, settings)
        size, rate = settings.dimensions, settings.row_learning_rate
        self.auxiliary = Table(np.zeros((len(dataset.auxiliary_items), size), np.float32), rate)
        self.auxiliary.rows += (
            self.rng.standard_normal(self.auxiliary.rows.shape, np.float32) * 0.003
        )
        rows = self.rng.standard_normal((len(dataset.target_items), size), np.float32)
        self.target = Table(unit_rows(rows), rate, size * (settings.loss == "catalogue_scu"))

    def batches(self, dataset: Dataset) -> Batches:
        weights = self.weighted(dataset, dataset.auxiliary[dataset.in_both])
        return Batches(weights, dataset.target[dataset.in_both], self.settings)

    def weighted(self, dataset: Dataset, counts: Sparse) -> Sparse:
        entries = counts.tocoo()
        idf = (dataset.idf * dataset.linkable)[entries.col]
        weights = weigh(entries.data, idf, entries.row, counts.shape[0], self.settings.weighting)
        matrix = sparse.csr_matrix((np.array(weights), counts.indices, counts.indptr), counts.shape)
        return dataset.only_linkable(matrix)

    def train_on(self, batch: Batch) -> float:
        loss, by_pooled, by_target = self.step(
            self.auxiliary.pool(batch.auxiliary_bags),
            self.target.pool(batch.target_bags),
            batch.affinities,
        )
        if not np.isfinite(loss):
            raise InputError("training diverged: lower learning_rate, or scale the weights down")
        self.auxiliary.update(batch.auxiliary_bags, by_pooled)
        self.target.update(batch.target_bags, by_target)
        return loss

    def epoch(self, batches: Batches, description: str) -> float:
        total = 0.0
        for done, batch in enumerate(batches.epoch(self.rng), 1):
            total += self.train_on(batch)
            progress.report(description, done, len(batches))
        self.step.write_back()
        return total / len(batches)

    def correlation(self, weights: Sparse, affinities: Sparse) -> float:
        """Mean correlation over the whole catalogue, exact from the items' mean and covariance."""
        users = unit_rows(np.asarray(self.network(self.auxiliary.pool(weights), training=False)))
        items = unit_rows(self.target.rows)
        own, mean = product(affinities, items), items.mean(axis=0)
        items -= mean
        variance = ((users @ (items.T @ items / len(items))) * users).sum(1)
        loss = losses.catalogue_correlation(
            (users * own).sum(1), affinities.sum(1).A1, users @ mean, variance
        )
        return 1 - float(ops.mean(loss))

    def snapshot(self) -> list[Array]:
        return [self.auxiliary.rows.copy(), self.target.rows.copy(), *self.network.get_weights()]

    def restore(self, snapshot: list[Array]) -> None:
        self.auxiliary.rows, self.target.rows, *weights = snapshot
        self.network.set_weights(weights)
        self.step = Step(self.network, self.settings)

    def scorer(self, dataset: Dataset) -> Scorer:
        counts = dataset.target.getnnz(axis=0)
        arrays = {
            "idf": dataset.idf * dataset.linkable,
            "auxiliary_rows": self.auxiliary.rows * dataset.linkable[:, None],
            "item_vectors": unit_rows(self.target.rows),
            "popularity": (counts / np.count_nonzero(dataset.target.getnnz(1))).astype(np.float32),
            "most_popular": np.argsort(-counts, kind="stable").astype(np.int32),
        }
        ids = dataset.auxiliary_items.ids, dataset.target_items.ids
        return Scorer(self.settings, self.network, *ids, arrays)


def train(dataset: Dataset, settings: ModelSettings) -> tuple[Scorer, TrainingLog]:
    started = time.perf_counter()
    trainer = Trainer(dataset, settings)
    batches, validation = trainer.batches(dataset), dataset.validation
    weights = trainer.weighted(dataset, dataset.auxiliary_items.encode(validation.auxiliary))
    affinities = standardised(dataset.target_items.encode(validation.target))
    epochs: list[Epoch] = []
    best, best_epoch, snapshot = -np.inf, 0, None
    while len(epochs) < min(settings.epochs, best_epoch + settings.patience):
        loss = trainer.epoch(batches, f"epoch {len(epochs) + 1}")
        correlation = trainer.correlation(weights, affinities) if len(validation) else None
        epochs.append(Epoch(loss=loss, validation_correlation=correlation))
        if correlation is None:
            best_epoch = len(epochs)
        elif correlation > best:
            best, best_epoch, snapshot = correlation, len(epochs), trainer.snapshot()
    if snapshot:
        trainer.restore(snapshot)
        dataset = dataset.folded()
        trainer.epoch(trainer.batches(dataset), "folding in validation users")
    log = TrainingLog(epochs=epochs, best_epoch=best_epoch, seconds=time.perf_counter() - started)
    return trainer.scorer(dataset), log
