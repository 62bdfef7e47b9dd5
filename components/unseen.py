"""Which users' target rows a stored model never trained on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from implicitce.components.publishing import read_thresholds
from implicitce.interactions.arrays import Ids
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.source import Input
from implicitce.interactions.split import Cohort, Thresholds, user_hashes
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.store import WEIGHTS_FOLDER


@dataclass(frozen=True)
class Unseen:
    histories: Interactions
    dataset: Dataset | None  # what the model was trained on, if that can be rebuilt
    evidence: str  # how we know, for the output


def version_of(weights: Path) -> Path | None:
    """The SavedModel that holds these weights; none for a model saved from Python."""
    weights = weights.resolve()
    return weights.parents[1] if weights.match(WEIGHTS_FOLDER) else None


def unseen_users(
    weights: Path, catalogue: Vocabulary, auxiliary: Interactions, target: Input | None
) -> Unseen:
    """The surest evidence wins: the run's own examples, then `target`, then the thresholds."""
    version = version_of(weights)
    if version:
        from implicitce.components.lineage import training_users  # imports TFX

        if known := training_users(version):
            evidence = "The run's ingested examples tell whom the model was trained on"
            evidence += ", so --target was not read." if target else "."
            histories = _without(auxiliary, known.users[known.target.lengths > 0])
            return Unseen(histories, _dataset(known), evidence)
    thresholds = _thresholds(version) if version else None
    if target:
        return _from_target(auxiliary, target, thresholds, catalogue)
    if not thresholds:
        raise InputError(
            f"{weights}: the model does not record whom it was trained on, and their embeddings "
            "already know the answer; give --target with the target rows that it was fitted on"
        )
    return Unseen(
        auxiliary.take(user_hashes(auxiliary.users) < thresholds.test_below),
        None,
        "The run's ingested examples are not at hand, so only users in its test range are known "
        "to be unseen. Give --target, the training target rows, to add EMCDR and the users who "
        "had none.",
    )


def _from_target(
    auxiliary: Interactions, path: Input, thresholds: Thresholds | None, catalogue: Vocabulary
) -> Unseen:
    target = read_interactions(path)
    test_below = thresholds.test_below if thresholds else 0
    target = target.take((user_hashes(target.users) >= test_below) & (target.lengths > 0))
    # The model counted each item's users, which exposes a file that lacks some of them.
    counts = catalogue.encode(target).getnnz(axis=0)
    if (short := counts < catalogue.user_counts).any():
        item = int(short.argmax())
        raise InputError(
            f"{path}: is not all that the model was trained on: it gives item "
            f"{catalogue.ids[item]!r} {counts[item]:,} training users, and the model saw "
            f"{catalogue.user_counts[item]:,}"
        )
    histories = _without(auxiliary, target.users)
    users = np.union1d(auxiliary.users, target.users)
    known = Cohort(auxiliary.for_users(users), target.for_users(users))
    outside = " outside the test range" if thresholds else ""
    evidence = f"Every user of {path}{outside} counts as trained on."
    if not (dataset := _dataset(known)):
        evidence += " EMCDR needs their histories too, and --auxiliary has too few of them."
    return Unseen(histories, dataset, evidence)


def _thresholds(version: Path) -> Thresholds | None:
    try:
        return read_thresholds(version)
    except (OSError, ValueError) as error:
        raise InputError(f"{version}: its split thresholds cannot be read") from error


def _without(histories: Interactions, users: Ids) -> Interactions:
    return histories.take(~pd.Index(histories.users).isin(users))


def _dataset(known: Cohort) -> Dataset | None:
    try:
        return Dataset.count(known, np.zeros(len(known), bool), DataSettings().min_users)
    except InputError:
        return None
