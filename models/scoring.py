"""ImplicitCE's embeddings and scores: what Python calls and what export traces."""

import copy
from collections.abc import Mapping
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.models.history import History, weigh, weigh_matrix
from implicitce.models.linalg import product
from implicitce.models.links.boosts import boosts, boosts_by_entry, in_runs
from implicitce.models.neighbours import Neighbours
from implicitce.models.network import rotate_network
from implicitce.models.ranking import Retrieval
from implicitce.models.rotation import rotate
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor, add_at, gather, on_host, unit
from implicitce.models.user_scorer import UserScorer

_LINK_ARRAYS = ("link_", "repeat_")


class _Entries(NamedTuple):
    """The real entries of a batch of histories, in one list."""

    cells: Tensor  # where each stands in the flattened batch
    users: Tensor
    weights: Tensor
    rows: Tensor  # weighted


class Scorer(UserScorer):
    """A trained model: score = similarity of the embeddings + boosts from direct links."""

    def __init__(
        self,
        settings: ModelSettings,
        network: keras.Model,
        input_ids: Ids,
        item_ids: Ids,
        arrays: Mapping[str, Array],
    ) -> None:
        super().__init__(input_ids, item_ids, in_runs(arrays))
        self.settings, self.network, self.similarity = settings, network, Similarity(settings)

    @property
    def weights(self) -> list[keras.Variable]:
        return [*super().weights, *self.network.weights]

    @property
    def has_links(self) -> bool:
        return any(name.startswith(_LINK_ARRAYS) for name in self.arrays)

    def without_links(self) -> "Scorer":
        scorer = copy.copy(self)
        scorer.arrays = {n: a for n, a in self.arrays.items() if not n.startswith(_LINK_ARRAYS)}
        return scorer

    def embed(self, history: History) -> Tensor:
        entries = self._entries(history)
        return self._map(ops.segment_sum(entries.rows, entries.users, ops.shape(history.items)[0]))

    def embed_matrix(self, counts: Sparse) -> Array:
        """`embed` for users x inputs, without a copy of a row for each entry."""
        table, idf = (on_host(self.arrays[name]) for name in ("auxiliary_rows", "idf"))
        weights = weigh_matrix(counts, idf, self.settings.weighting)[:, : len(table)]
        return np.asarray(self._map(product(weights, table)))

    def queries(self, embedding: Tensor) -> Tensor:
        """Vectors whose inner products with `item_vectors` order the catalogue by similarity."""
        return self.similarity.queries(embedding)

    def neighbours(self) -> Neighbours:
        return Neighbours(self, self.item_vectors, self.similarity)

    def rotate(self, rotation: Array) -> None:
        """Turn users' and items' embeddings alike."""
        rotate_network(self.network, self.settings, rotation)
        for name in ["item_vectors", *["auxiliary_rows"] * self.settings.profiles]:
            self.arrays[name].assign(rotate(np.array(self.arrays[name]), rotation))

    def _entries(self, history: History) -> _Entries:
        """Only real entries are gathered, so one long history does not widen the whole batch."""
        user_count, width = ops.shape(history.counts)
        counts = ops.reshape(history.counts, [-1])
        cells = ops.cast(ops.nonzero(counts)[0], "int32")
        users, items = cells // width, gather(ops.reshape(history.items, [-1]), cells)
        idf, table = gather(self.arrays["idf"], items), self.arrays["auxiliary_rows"]
        weights = weigh(gather(counts, cells), idf, users, user_count, self.settings.weighting)
        # Inputs past the table only link to themselves; their idf is 0.
        rows = gather(table, ops.minimum(items, table.shape[0] - 1)) * ops.expand_dims(weights, 1)
        return _Entries(cells, users, weights, rows)

    def _map(self, pooled: Tensor) -> Tensor:
        return self.similarity.embedding(self.network(pooled, training=False))

    def _score_all(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        scores = self.similarity.of_all(embedding, self.item_vectors)
        if self.has_links:
            scores = add_at(scores, *boosts(self.arrays, history, known), len(self.item_ids))
        return scores

    def _score_found(
        self, history: History, embedding: Tensor, known: Tensor, retrieval: Retrieval
    ) -> tuple[Tensor, Tensor]:
        items, gains = retrieval.candidates(self.queries(embedding)), 0.0
        if self.has_links:
            from implicitce.models.shortlist import shortlist  # imports TensorFlow

            linked, blocked = boosts(self.arrays, history, known), retrieval.filters.blocked
            items, gains = shortlist(items, *linked, retrieval.linked_allowance, blocked)
        return items, self._similarity_to(items, embedding) + gains

    def _similarity_to(self, items: Tensor, embedding: Tensor) -> Tensor:
        return self.similarity.of_each(embedding, gather(self.item_vectors, ops.maximum(items, 0)))

    def _split_score(self, history: History, known: Tensor, targets: Tensor) -> Tensor:
        """An entry gets its links, and what the similarity loses without it.

        The network ignores much of its input's length, so those losses leave most of the
        similarity over. That rest is shared as the entries share the pooled vector.
        """
        user_count, width = ops.shape(history.items)
        cells, users, weights, rows = self._entries(history)

        def total(values: Tensor) -> Tensor:
            return gather(ops.segment_sum(values, users, user_count), users)

        def similarity(pooled: Tensor, items: Tensor) -> Tensor:
            return self._similarity_to(ops.expand_dims(items, 1), self._map(pooled))[:, 0]

        whole = gather(similarity(ops.segment_sum(rows, users, user_count), targets), users)
        pooled = total(rows)
        others = pooled - rows
        if self.settings.weighting != "raw":  # the others' weights go back to unit length
            others *= ops.expand_dims(ops.rsqrt(ops.maximum(1 - ops.square(weights), 1e-6)), 1)
        losses = whole - similarity(others, gather(targets, users))
        shares = ops.sum(rows * unit(pooled), axis=1) + 1e-12
        parts = losses + (whole - total(losses)) * shares / total(shares)
        parts = ops.reshape(ops.segment_sum(parts, cells, user_count * width), (user_count, width))
        if self.has_links:
            parts += boosts_by_entry(self.arrays, history, known, targets)
        return parts
