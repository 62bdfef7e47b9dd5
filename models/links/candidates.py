"""The links that a dataset offers, each with the evidence for it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import placement
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.history import weigh_matrix
from implicitce.models.linalg import unit_sparse_rows, with_values
from implicitce.models.links.boosts import LINKS_PER_ITEM
from implicitce.models.links.counting import count_companions
from implicitce.models.links.totals import MAX_LOG_STRENGTH

ACROSS = "across"  # people who had this item there have that one here
ALONGSIDE = "alongside"  # people who have this very item here have that one too
REPEAT = "repeat"  # the item itself


class Candidates(NamedTuple):
    """Links from `sources` to target items. A link's strength is exp(evidence . exponents)."""

    sources: Vocabulary
    links: Sparse
    evidence: Array  # a row per link: 1, then logs of its sum, its users and each end's users

    def strengths(self, exponents: Array) -> Sparse:
        logs = self.evidence @ exponents[: self.evidence.shape[1]]
        return with_values(self.links, np.exp(np.minimum(logs, MAX_LOG_STRENGTH)))


def kinds_on_offer(dataset: Dataset) -> list[str]:
    shares_ids = dataset.target_items.encode(dataset.validation.auxiliary).nnz > 0
    return [ACROSS, ALONGSIDE, REPEAT] if shares_ids else [ACROSS]


def find_candidates(dataset: Dataset, kinds: Iterable[str]) -> dict[str, Candidates]:
    return {kind: _find(dataset, kind) for kind in kinds}


def _find(dataset: Dataset, kind: str) -> Candidates:
    auxiliary, catalogue = dataset.auxiliary_items, dataset.target_items
    in_auxiliary = placement(auxiliary.positions(catalogue.ids), len(auxiliary))
    if kind == REPEAT:
        # An item that is listed only thanks to a validation user would look like a sure hit.
        is_trained = dataset.target.getnnz(axis=0) > 0
        links = placement(np.where(is_trained, np.arange(len(catalogue)), -1), len(catalogue))
        users = in_auxiliary @ (dataset.auxiliary.getnnz(axis=0) * dataset.linkable)
        return Candidates(catalogue, links, _evidence(dataset, links, links.data, users))
    counts = dataset.auxiliary if kind == ACROSS else dataset.target @ in_auxiliary
    links, shared_users, users = count_companions(
        weigh_matrix(counts, dataset.idf, "tfidf"),
        unit_sparse_rows(dataset.target),
        LINKS_PER_ITEM,
        dataset.min_users,
    )
    return Candidates(auxiliary, links, _evidence(dataset, links, shared_users, users))


def _evidence(dataset: Dataset, links: Sparse, shared_users: Array, source_users: Array) -> Array:
    columns = [
        np.ones(links.nnz),
        np.log(links.data),
        np.log(shared_users),
        np.repeat(np.log1p(source_users), np.diff(links.indptr)),
        np.log1p(dataset.target.getnnz(axis=0))[links.indices],
    ]
    return np.stack(columns, axis=1, dtype=np.float32)
