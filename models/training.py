"""Fit ImplicitCE: train, make the choices on validation users, then fold them in."""

import json
import time
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path

import keras
import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.models import progress
from implicitce.models.checkpoint import Checkpoint
from implicitce.models.compute import ComputeSettings
from implicitce.models.descent import RetrainingSettings
from implicitce.models.links.candidates import REPEAT, Candidates, find_candidates, kinds_on_offer
from implicitce.models.links.fitting import fit_exponents
from implicitce.models.links.table import link_arrays
from implicitce.models.scoring import Scorer
from implicitce.models.settings import ModelSettings
from implicitce.models.stopping import train_and_stop
from implicitce.models.trainer import Trainer
from implicitce.models.training_log import TrainingLog
from implicitce.models.validation import ValidationScores
from implicitce.models.warm_start import Parent


def train(
    dataset: Dataset,
    settings: ModelSettings,
    *,
    fold_in: bool = True,
    parent: Parent | None = None,
    retraining: RetrainingSettings | None = None,
    checkpoints: Path | None = None,
    compute: ComputeSettings | None = None,
) -> tuple[Scorer, TrainingLog]:
    """Without `fold_in` the model stays fair to score on the validation users.

    A `parent` has learned from them, so they can decide nothing: its choices are kept.
    """
    started, retraining = time.perf_counter(), retraining or RetrainingSettings()
    identity, interval = _identity(dataset, settings, parent), retraining.checkpoint_seconds
    checkpoint = Checkpoint(checkpoints, identity, interval) if checkpoints else None
    candidates: dict[str, Candidates] = {}
    exponents: dict[str, Array] = {}
    if parent:
        trainer = Trainer(dataset.folded(), settings, parent.scorer, compute)
        course = train_and_stop(trainer, parent.warm_epochs(retraining), checkpoint)
        chosen = parent.training.link_exponents
        exponents = {kind: np.array(values, np.float32) for kind, values in chosen.items()}
        candidates = find_candidates(trainer.dataset, exponents)
    else:
        trainer = Trainer(dataset, settings, compute=compute)
        course = train_and_stop(trainer, settings.epochs, checkpoint)
    if settings.links and len(trainer.dataset.validation):
        progress.report("Fitting links", 0, 0)
        candidates = find_candidates(dataset, kinds_on_offer(dataset))
        exponents = fit_exponents(dataset, candidates, ValidationScores(trainer))
    if fold_in and len(trainer.dataset.validation):
        trainer.fold_in()
        if settings.epochs:
            trainer.epoch("Folding in validation users")
        candidates = find_candidates(trainer.dataset, exponents)
    log = TrainingLog(
        epochs=course.epochs,
        best_epoch=course.best_epoch,
        link_exponents={kind: values.tolist() for kind, values in exponents.items()},
        seconds=time.perf_counter() - started,
        users=len(dataset.users),
        resumed_after=course.resumed_after,
    )
    scorer = _scorer(trainer, candidates, exponents)
    if checkpoint:
        checkpoint.clear()
    return scorer, log


def _identity(
    dataset: Dataset, settings: ModelSettings, parent: Parent | None
) -> Iterator[Array | str]:
    """All that a training's course depends on."""
    yield f"{version('implicitce')} {dataset.min_users} {settings.model_dump_json()}"
    yield keras.backend.backend()  # each has its own type for dropout's seeds
    yield from (dataset.is_validation, json.dumps(dataset.users.users.tolist()))
    for vocabulary, side in (
        (dataset.auxiliary_items, dataset.users.auxiliary),
        (dataset.target_items, dataset.users.target),
    ):
        yield from (vocabulary.user_counts, side.weights.indptr, side.weights.indices)
        yield from (side.weights.data, json.dumps(vocabulary.ids.tolist()))  # ids seed the SVD
    yield from parent.scorer.network.get_weights() if parent else ()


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
        "auxiliary_rows": trainer.auxiliary_rows(np.flatnonzero(has_row)),
        "item_vectors": np.asarray(trainer.similarity.item_vectors(trainer.target.rows)),
        "popularity": (users / np.count_nonzero(dataset.target.getnnz(axis=1))).astype(np.float32),
        "most_popular": np.argsort(-users, kind="stable").astype(np.int32),
        **link_arrays(candidates, exponents, input_ids),
    }
    return Scorer(trainer.settings, trainer.network, input_ids, item_ids, arrays)
