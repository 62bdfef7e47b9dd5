"""Fit ImplicitCE: train, make the choices on validation users, then fold them in."""

import time
from collections.abc import Mapping

import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.models import progress
from implicitce.models.links.candidates import REPEAT, Candidates, find_candidates, kinds_on_offer
from implicitce.models.links.fitting import fit_exponents
from implicitce.models.links.table import link_arrays
from implicitce.models.scoring import Scorer
from implicitce.models.settings import ModelSettings
from implicitce.models.trainer import Trainer
from implicitce.models.training_log import Epoch, TrainingLog
from implicitce.models.validation import ValidationScores

_MIN_GAIN = 0.001  # of the best correlation so far; a smaller gain does not renew patience


def train(
    dataset: Dataset, settings: ModelSettings, fold_in: bool = True
) -> tuple[Scorer, TrainingLog]:
    """Without `fold_in` the model stays fair to score on the validation users."""
    started = time.perf_counter()
    trainer = Trainer(dataset, settings)
    epochs, best_epoch = _train_and_stop(trainer)
    candidates, exponents = {}, {}
    if settings.links and len(dataset.validation):
        progress.report("Fitting links", 0, 0)
        candidates = find_candidates(dataset, kinds_on_offer(dataset))
        exponents = fit_exponents(dataset, candidates, ValidationScores(trainer))
    if fold_in and len(dataset.validation):
        trainer.fold_in()
        trainer.epoch("Folding in validation users")
        candidates = find_candidates(trainer.dataset, exponents)
    log = TrainingLog(
        epochs=epochs,
        best_epoch=best_epoch,
        link_exponents={kind: values.tolist() for kind, values in exponents.items()},
        seconds=time.perf_counter() - started,
    )
    return _scorer(trainer, candidates, exponents), log


def _train_and_stop(trainer: Trainer) -> tuple[list[Epoch], int]:
    """Leaves the trainer at its best epoch; without validation users, at its last."""
    settings, epochs = trainer.settings, []
    if not len(trainer.dataset.validation):
        losses = [trainer.epoch(f"Epoch {n + 1}") for n in range(settings.epochs)]
        return [Epoch(loss=loss, validation_correlation=None) for loss in losses], len(losses)
    best, best_epoch, last_gain, snapshot = -2.0, 0, 0, None
    for number in range(1, settings.epochs + 1):
        loss = trainer.epoch(f"Epoch {number}")
        correlation = ValidationScores(trainer).correlation()
        epochs.append(Epoch(loss=loss, validation_correlation=correlation))
        if correlation > best + _MIN_GAIN * abs(best):
            last_gain = number
        if correlation > best:
            snapshot = None  # or two would be held at once
            best, best_epoch, snapshot = correlation, number, trainer.snapshot()
        if number - last_gain >= settings.patience:
            break
    trainer.restore(snapshot)
    return epochs, best_epoch


def _scorer(
    trainer: Trainer, candidates: Mapping[str, Candidates], exponents: Mapping[str, Array]
) -> Scorer:
    dataset, has_row = trainer.dataset, trainer.idf > 0
    input_ids, item_ids = dataset.auxiliary_items.ids[has_row], dataset.target_items.ids
    if REPEAT in exponents:
        positions = dataset.auxiliary_items.positions(item_ids)
        input_ids = np.concatenate([input_ids, item_ids[(positions < 0) | ~has_row[positions]]])
    users = dataset.target.getnnz(axis=0)
    arrays = {
        "idf": np.pad(trainer.idf[has_row], (0, len(input_ids) - has_row.sum())),
        "auxiliary_rows": trainer.auxiliary_rows()[has_row],
        "item_vectors": np.asarray(trainer.similarity.item_vectors(trainer.target.rows)),
        "popularity": (users / np.count_nonzero(dataset.target.getnnz(axis=1))).astype(np.float32),
        "most_popular": np.argsort(-users, kind="stable").astype(np.int32),
        **link_arrays(candidates, exponents, input_ids),
    }
    return Scorer(trainer.settings, trainer.network, input_ids, item_ids, arrays)
