"""From a history to an embedding and ranked items: what Python calls and what export traces."""

import copy
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import keras
from keras import ops

from implicitce.interactions.arrays import Array, Ids
from implicitce.models.history import History, weigh
from implicitce.models.links.boosts import boosts
from implicitce.models.settings import ModelSettings
from implicitce.models.shortlist import shortlist
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor, gather, gather_rows

# (queries, k) -> catalogue positions of about k high inner products, -1 where there are no more
Search: TypeAlias = Callable[[Tensor, Tensor], Tensor]

_NOT_FOUND = -1e30
_LINK_ARRAYS = ("link_", "repeat_")


class Ranking(NamedTuple):
    items: Tensor  # int32 [B, k], best first; -1 where a search found too few
    scores: Tensor
    embedding: Tensor
    known_items: Tensor


class Scorer:
    """A trained model: score = similarity of the embeddings + boosts from direct links.

    A user with no known item is scored by each item's share of users.
    """

    def __init__(
        self,
        settings: ModelSettings,
        network: keras.Model,
        input_ids: Ids,
        item_ids: Ids,
        arrays: Mapping[str, Array],
    ) -> None:
        self.settings, self.network, self.similarity = settings, network, Similarity(settings)
        self.input_ids, self.item_ids = input_ids, item_ids
        self.arrays = {
            name: keras.Variable(array, dtype=str(array.dtype), trainable=False, name=name)
            for name, array in arrays.items()
        }

    @property
    def weights(self) -> list[keras.Variable]:
        return [*self.arrays.values(), *self.network.weights]

    @property
    def item_vectors(self) -> keras.Variable:
        return self.arrays["item_vectors"]

    @property
    def has_links(self) -> bool:
        return any(name.startswith(_LINK_ARRAYS) for name in self.arrays)

    def without_links(self) -> "Scorer":
        scorer = copy.copy(self)
        scorer.arrays = {n: a for n, a in self.arrays.items() if not n.startswith(_LINK_ARRAYS)}
        return scorer

    def known_items(self, history: History) -> Tensor:
        return ops.sum(ops.cast(history.counts > 0, "int32"), axis=1)

    def embed(self, history: History) -> Tensor:
        # Only real entries are gathered, so one long history does not widen the whole batch.
        user_count, width = ops.shape(history.counts)
        counts = ops.reshape(history.counts, [-1])
        entries = ops.cast(ops.nonzero(counts)[0], "int32")
        users, items = entries // width, gather(ops.reshape(history.items, [-1]), entries)
        idf, table = gather(self.arrays["idf"], items), self.arrays["auxiliary_rows"]
        weights = weigh(gather(counts, entries), idf, users, user_count, self.settings.weighting)
        # Inputs past the table only link to themselves; their idf is 0.
        rows = gather(table, ops.minimum(items, table.shape[0] - 1)) * ops.expand_dims(weights, 1)
        outputs = self.network(ops.segment_sum(rows, users, user_count), training=False)
        return self.similarity.embedding(outputs)

    def queries(self, embedding: Tensor) -> Tensor:
        """Vectors whose inner products with `item_vectors` order the catalogue by similarity."""
        return self.similarity.queries(embedding)

    def scores(self, history: History) -> Tensor:
        return self._all_scores(history, self.embed(history), self.known_items(history))

    def rank(self, history: History, k: Tensor, search: Search | None = None) -> Ranking:
        """The best `k` items (1 to the catalogue's size): of all, or of those found or linked."""
        embedding, known = self.embed(history), self.known_items(history)
        if search is None:
            scores, items = ops.top_k(self._all_scores(history, embedding, known), k)
            return Ranking(items, scores, embedding, known)

        items, gains = search(self.queries(embedding), k), 0.0
        if self.has_links:
            items, gains = shortlist(items, *boosts(self.arrays, history, known))
        vectors = gather(self.item_vectors, ops.maximum(items, 0))
        scores = self.similarity.of_each(embedding, vectors) + gains
        room = [[0, 0], [0, k]]
        scores = ops.pad(
            ops.where(items >= 0, scores, _NOT_FOUND), room, constant_values=_NOT_FOUND
        )
        scores, places = ops.top_k(scores, k)
        items = gather_rows(ops.pad(items, room, constant_values=-1), places)

        popular = gather(self.arrays["most_popular"], ops.arange(k, dtype="int32"))
        is_known = ops.expand_dims(known, 1) > 0
        scores = ops.where(is_known, scores, gather(self.arrays["popularity"], popular))
        return Ranking(ops.where(is_known, items, popular), scores, embedding, known)

    def _all_scores(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        scores = self.similarity.of_all(embedding, self.item_vectors)
        if self.has_links:
            items, gains = boosts(self.arrays, history, known)
            users, size = ops.shape(scores)[0], len(self.item_ids)
            cells = items + ops.expand_dims(ops.arange(users, dtype="int32") * size, 1)
            added = ops.segment_sum(
                ops.reshape(gains, [-1]), ops.reshape(cells, [-1]), users * size
            )
            scores += ops.reshape(added, (users, size))
        return ops.where(ops.expand_dims(known, 1) > 0, scores, self.arrays["popularity"])
