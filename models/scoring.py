"""ImplicitCE's embeddings and scores: what Python calls and what export traces."""

import copy
from collections.abc import Mapping

import keras
from keras import ops

from implicitce.interactions.arrays import Array, Ids
from implicitce.models.history import History, weigh
from implicitce.models.links.boosts import boosts
from implicitce.models.ranking import Ranker, Search
from implicitce.models.settings import ModelSettings
from implicitce.models.shortlist import shortlist
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor, gather

_LINK_ARRAYS = ("link_", "repeat_")


class Scorer(Ranker):
    """A trained model: score = similarity of the embeddings + boosts from direct links."""

    def __init__(
        self,
        settings: ModelSettings,
        network: keras.Model,
        input_ids: Ids,
        item_ids: Ids,
        arrays: Mapping[str, Array],
    ) -> None:
        super().__init__(input_ids, item_ids, arrays)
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

    def _score_all(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        scores = self.similarity.of_all(embedding, self.item_vectors)
        if self.has_links:
            scores += self._spread(*boosts(self.arrays, history, known))
        return scores

    def _score_found(
        self, history: History, embedding: Tensor, known: Tensor, wanted: Tensor, search: Search
    ) -> tuple[Tensor, Tensor]:
        items, gains = search(self.queries(embedding), wanted), 0.0
        if self.has_links:
            items, gains = shortlist(items, *boosts(self.arrays, history, known))
        vectors = gather(self.item_vectors, ops.maximum(items, 0))
        return items, self.similarity.of_each(embedding, vectors) + gains
