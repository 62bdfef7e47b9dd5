"""Pair an exported Like2Vec model with popularity, and with the one being served."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import BaseModel

from implicitce.evaluation.like2vec.cases import Cases
from implicitce.evaluation.like2vec.evaluate import cases_of
from implicitce.evaluation.like2vec.methods import Methods
from implicitce.evaluation.like2vec.results import Like2VecEvaluation
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import EventSplit, pair_places
from implicitce.evaluation.served import PairedResults, ServedComparison
from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.metrics.names import Metric
from implicitce.models.filters import BARRED
from implicitce.models.like2vec.model import Like2Vec
from implicitce.models.like2vec.training import Corpus

GATE_AT = 10
GATE_METRIC: Metric = "recall@10"


class HeldOut(BaseModel):
    """A model never trained on the pairs that hash into this range, whenever they turn up."""

    first: float
    last: float

    @classmethod
    def of(cls, split: EventSplit) -> "HeldOut":
        test = split.test
        places = pair_places(test.users, test.items, test.rows, test.columns)
        return cls(first=places.min(), last=places.max())

    def holds(self, users: Ids, items: Ids) -> Array:
        places = pair_places(users, items, each := np.arange(len(users)), each)
        return np.asarray((places >= self.first) & (places <= self.last))


def popularity_hits(
    split: EventSplit, study: Like2VecEvaluation, hold_out: HoldOutSettings, min_users: int
) -> Array:
    """The study's popularity baseline, case by case."""
    corpus = Corpus(split.training, min_users)
    method = Methods(corpus, study.settings, tune=False).popularity()
    scores = method.build(study.method(method.name).choice)
    return cases_of(split, split.test, corpus.catalogue, hold_out).hits(scores)


def compare_with_served(
    ours: Like2Vec,
    served: Like2Vec,
    split: EventSplit,
    hold_out: HoldOutSettings,
    theirs: HeldOut,
    version: int,
) -> ServedComparison:
    """Recall@10 per user, on the test cases that were held out from `served` too."""
    # Both rank one catalogue, in which every held-out item has a place.
    ids = pd.unique(np.concatenate([ours.catalogue.ids, served.catalogue.ids, split.test.items]))
    common = Vocabulary.uncounted(ids)
    cases = cases_of(split, split.test, common, hold_out)
    unseen = theirs.holds(split.test.users[cases.users], ids[cases.items])
    cases = replace(cases, users=cases.users[unseen], items=cases.items[unseen])
    users, owners, counts = np.unique(cases.users, return_inverse=True, return_counts=True)
    if len(users) < 2:
        obstacle = "fewer than two users have a test item that is sure to be new to it"
        return ServedComparison(version=version, obstacle=obstacle)
    new, old = (
        {GATE_METRIC: np.bincount(owners, _hits(model, cases, common)) / counts}
        for model in (ours, served)
    )
    lengths = split.training.totals().lengths[users]
    return ServedComparison.of(version, PairedResults.of(new, old, lengths))


def _hits(model: Like2Vec, cases: Cases, common: Vocabulary) -> Array:
    """An item that the model lacks comes last, and is a miss."""
    own = common.positions(model.catalogue.ids)

    def scores(histories: Sparse) -> Array:
        values = np.full(histories.shape, BARRED, np.float32)
        values[:, own] = model.scorer.matrix_scores(histories[:, own])
        return values

    return np.asarray(cases.hits(scores)[:, GATE_AT - 1] * np.isin(cases.items, own))
