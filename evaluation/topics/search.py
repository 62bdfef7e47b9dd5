"""Tune a baseline for topic prediction itself, on labelled users who are not scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from implicitce.evaluation.topics.baselines import EmbeddingBaseline, Material
from implicitce.evaluation.topics.cross_validation import fold_aucs
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.evaluation.topics.users import labelled_users
from implicitce.interactions.arrays import Array
from implicitce.interactions.labels import Labels
from implicitce.models.baselines.search import Choices, Search, Space, Trial, best_of
from implicitce.models.folds import stratified_folds
from implicitce.models.linalg import unit_rows
from implicitce.models.progress import report

_SEARCH_DIMENSIONS = 64  # ALS at 300 takes some twenty times the work
_SEARCH_USERS = 3000
_SEARCH_SHARE = 3  # at most one user in this many, since EMCDR must do without their target rows
_SEARCH_FOLDS = 4
_LENGTHS = ("unit", "kept")  # the model's embeddings have unit length, so a baseline's may too


def tuned_embeddings(
    baseline: EmbeddingBaseline,
    material: Material,
    labels: Labels,
    dimensions: int,
    settings: TopicSettings,
) -> tuple[Array, Choices, int]:
    """The embeddings of `material.users`, the settings behind them, and the number of trials."""
    space = Space(baseline.fitting, {"length": _LENGTHS})
    trials = _search(baseline, space, material, labels, dimensions, settings)
    choices = best_of(trials).choices if trials else space.points()[0]
    report(f"Fitting {baseline.name}", 0, 0)
    vectors = baseline.embed(material, choices, dimensions, settings.seed)
    return _scaled(vectors, choices), choices, len(trials)


def _search(
    baseline: EmbeddingBaseline,
    space: Space,
    material: Material,
    labels: Labels,
    dimensions: int,
    settings: TopicSettings,
) -> list[Trial]:
    rest = material.everyone.take(~pd.Index(material.everyone.users).isin(material.users.users))
    limit = min(_SEARCH_USERS, len(rest) // _SEARCH_SHARE)
    users, theirs = labelled_users(rest, labels, limit, settings.seed)
    truth = theirs.learnable(settings.min_positives).matrix.toarray()
    if not truth.size:
        return []
    folds = stratified_folds(truth, _SEARCH_FOLDS, settings.seed)
    practice, size = replace(material, users=users), min(dimensions, _SEARCH_DIMENSIONS)

    def mean_auc(vectors: Array, choices: Choices) -> float:
        return float(np.nanmean(fold_aucs(_scaled(vectors, choices), truth, folds)))

    search = Search(
        space, lambda choices: baseline.embed(practice, choices, size, settings.seed), mean_auc
    )
    most = len(_LENGTHS) * settings.fits
    return search.run(most, settings.fits, settings.seed, f"Tuning {baseline.name}")


def _scaled(vectors: Array, choices: Choices) -> Array:
    return unit_rows(vectors) if choices["length"] == "unit" else vectors
