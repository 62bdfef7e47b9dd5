"""Write a trained model as two SavedModels: one of stock ops, one with a ScaNN index."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.models.loading import AnyModel
from implicitce.models.progress import report
from implicitce.models.store import WEIGHTS_FOLDER
from implicitce.serving.index import FULL_SCAN, Effort, ScannIndex, TunedIndex
from implicitce.serving.linking import link_or_copy
from implicitce.serving.recall import sample_users
from implicitce.serving.settings import IndexSettings
from implicitce.serving.signatures import IndexedCopy, save_signatures
from implicitce.serving.tuning import Probe, blend, cheapest_effort
from implicitce.serving.warmup import write_warmup


class IndexReport(BaseModel):
    """The index that was exported. A single leaf is scanned in full; no leaves means no index."""

    recall: float  # at 10, against exact search, on the users it was tuned on
    users: int
    items: int
    leaves: int
    leaves_to_search: int
    candidates: int


def export(
    model: AnyModel,
    histories: Interactions,
    stock_folder: str | os.PathLike[str],
    scann_folder: str | os.PathLike[str],
    settings: IndexSettings,
) -> IndexReport:
    """Fill two new or empty folders. `histories` tune the index, and are not stored."""
    stock, scann = Path(stock_folder), Path(scann_folder)
    for folder in (stock, scann):
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise InputError(f"{folder}: already exists; export to a new or empty folder")

    report("Building and tuning the index", 0, 2)
    sample = sample_users(histories, settings.sample_users)
    real = Probe.of_users(model, sample)
    size = len(model.catalogue)
    outcome = IndexReport(
        recall=1, users=real.users, items=size, leaves=0, leaves_to_search=0, candidates=size
    )
    search = None
    if chosen := _choose_index(model, sample, real, settings):
        index, effort = chosen
        with closing(index):
            outcome.recall = real.recall(index, effort)
            search = TunedIndex(index, effort, _effort_for_items(model, index, settings))
        outcome.leaves = index.leaves
        outcome.leaves_to_search, outcome.candidates = effort[:2]

    report("Writing the SavedModels", 1, 2)
    model.save(stock / WEIGHTS_FOLDER)
    shutil.copytree(stock / WEIGHTS_FOLDER, scann / WEIGHTS_FOLDER, copy_function=link_or_copy)
    save_signatures(model, stock, IndexedCopy(scann, search))
    for folder in (stock, scann):
        write_warmup(model, folder)
    report("Writing the SavedModels", 2, 2)
    return outcome


def _choose_index(
    model: AnyModel, sample: Interactions, real: Probe, settings: IndexSettings
) -> tuple[ScannIndex, Effort] | None:
    """A partitioned index where one is worth having and is shown to be good enough.

    None if even an unpartitioned one is not, which happens only where it merely proposes.
    """
    vectors, keeps_order = np.asarray(model.scorer.item_vectors), model.scorer.search_keeps_order
    is_large = len(vectors) >= settings.partition_from
    choices = [True] * is_large + [False] * (not keeps_order)
    for partitioned in choices if real.users and settings.min_recall < 1 else ():
        # Only ImplicitCE's training pulls its own users towards their items.
        probes = [Probe.of_users(model, blend(sample)), real] if keeps_order else [real]
        index = ScannIndex(vectors, partitioned)
        if effort := cheapest_effort(index, probes, settings.min_recall, keeps_order):
            return index, effort
        index.close()
    return (ScannIndex(vectors, partitioned=False), FULL_SCAN) if keeps_order else None


def _effort_for_items(model: AnyModel, index: ScannIndex, settings: IndexSettings) -> Effort | None:
    if index.leaves == 1 or not model.scorer.neighbours().shares_index:
        return None
    probe = Probe.of_items(model, -(-settings.sample_users // 4))
    return cheapest_effort(index, [probe], settings.min_recall)
