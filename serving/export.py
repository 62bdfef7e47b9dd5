"""Write a trained model as two SavedModels: one of stock ops, one with a ScaNN index."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.models.implicitce import ImplicitCE
from implicitce.models.progress import report
from implicitce.models.store import WEIGHTS_FOLDER
from implicitce.serving.index import FULL_SCAN, Effort, ScannIndex
from implicitce.serving.recall import sample_users
from implicitce.serving.settings import IndexSettings
from implicitce.serving.signatures import Signatures
from implicitce.serving.tuning import Probe, blend, cheapest_effort


class IndexReport(BaseModel):
    """The index that was exported. One with a single leaf is exact."""

    recall: float  # at 10, against exact search, on the users it was tuned on
    users: int
    items: int
    leaves: int
    leaves_to_search: int
    candidates: int


def export(
    model: ImplicitCE,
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

    report("Building and tuning the index", 0, 3)
    sample = sample_users(histories, settings.sample_users)
    real = Probe(model, sample)
    index, effort = _choose_index(model, sample, real, settings)
    with closing(index):
        recall = real.recall(index, effort)

    report("Writing the stock model", 1, 3)
    model.save(stock / WEIGHTS_FOLDER)
    Signatures(model).save(stock)
    report("Writing the ScaNN model", 2, 3)
    shutil.copytree(stock / WEIGHTS_FOLDER, scann / WEIGHTS_FOLDER, copy_function=_link_or_copy)
    Signatures(model, (index, effort)).save(scann)
    report("Writing the ScaNN model", 3, 3)
    return IndexReport(
        recall=recall,
        users=real.users,
        items=index.size,
        leaves=index.leaves,
        leaves_to_search=effort.leaves,
        candidates=effort.candidates,
    )


def _choose_index(
    model: ImplicitCE, sample: Interactions, real: Probe, settings: IndexSettings
) -> tuple[ScannIndex, Effort]:
    """A partitioned index where one is worth having and is shown to be good enough."""
    vectors = np.asarray(model.scorer.item_vectors)
    if len(vectors) >= settings.partition_from and real.users and settings.min_recall < 1:
        probes = [Probe(model, blend(sample)), real]
        index = ScannIndex(vectors, partitioned=True)
        if effort := cheapest_effort(index, probes, settings.min_recall):
            return index, effort
        index.close()
    return ScannIndex(vectors, partitioned=False), FULL_SCAN


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:  # another file system, or one without links
        shutil.copy2(source, destination)
