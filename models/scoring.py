"""From a history to an embedding and ranked items: what Python calls and what export traces."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import keras
from keras import ops

from implicitce.interactions.arrays import Array, Ids
from implicitce.models.history import History, weigh
from implicitce.models.settings import ModelSettings
from implicitce.models.tensors import Tensor, unit

# (queries, k) -> catalogue positions of about k high inner products, -1 where there are no more
Search: TypeAlias = Callable[[Tensor, Tensor], Tensor]

_NOT_FOUND = -1e30


class Ranking(NamedTuple):
    items: Tensor  # int32 [B, k], best first; -1 where a search found too few
    scores: Tensor
    embedding: Tensor
    known_items: Tensor


class Scorer(keras.Layer):
    """A trained model. A user with no known item is scored by each item's share of users."""

    def __init__(
        self,
        settings: ModelSettings,
        network: keras.Model,
        input_ids: Ids,
        item_ids: Ids,
        arrays: Mapping[str, Array],
    ) -> None:
        super().__init__()
        self.settings, self.network = settings, network
        self.input_ids, self.item_ids = input_ids, item_ids
        self.idf = self._hold(arrays, "idf")
        self.auxiliary_rows = self._hold(arrays, "auxiliary_rows")
        self.item_vectors = self._hold(arrays, "item_vectors")
        self.popularity = self._hold(arrays, "popularity")
        self.most_popular = self._hold(arrays, "most_popular")
        self.built = True

    def arrays(self) -> dict[str, keras.Variable]:
        return {variable.name: variable for variable in self._non_trainable_variables}

    def known_items(self, history: History) -> Tensor:
        is_known = ops.logical_and(history.counts > 0, ops.take(self.idf, history.items) > 0)
        return ops.sum(ops.cast(is_known, "int32"), axis=1)

    def embed(self, history: History) -> Tensor:
        # Only real entries are gathered, so one long history does not widen the whole batch.
        user_count, width = ops.shape(history.counts)
        counts = ops.reshape(history.counts, [-1])
        entries = ops.cast(ops.nonzero(counts)[0], "int32")
        users, items = entries // width, ops.take(ops.reshape(history.items, [-1]), entries)
        idf = ops.take(self.idf, items)
        weights = weigh(ops.take(counts, entries), idf, users, user_count, self.settings.weighting)
        rows = ops.take(self.auxiliary_rows, items, axis=0) * weights[:, None]
        return unit(self.network(ops.segment_sum(rows, users, user_count), training=False))

    def queries(self, embedding: Tensor) -> Tensor:
        """Vectors whose inner products with `item_vectors` order the catalogue."""
        return embedding

    def scores(self, history: History) -> Tensor:
        return self._all_scores(self.embed(history), self.known_items(history))

    def rank(self, history: History, k: Tensor, search: Search | None = None) -> Ranking:
        """The best `k` items (1 to the catalogue's size), among all or among `search`'s."""
        embedding, known = self.embed(history), self.known_items(history)
        if search is None:
            scores, items = ops.top_k(self._all_scores(embedding, known), k)
            return Ranking(items, scores, embedding, known)
        queries = self.queries(embedding)
        found = search(queries, k)
        vectors = ops.take(self.item_vectors, ops.maximum(found, 0), axis=0)
        scores = ops.where(found >= 0, ops.sum(vectors * queries[:, None], axis=2), _NOT_FOUND)
        spare = ops.zeros((ops.shape(found)[0], k), "int32")
        scores = ops.concatenate([scores, ops.cast(spare, "float32") + _NOT_FOUND], axis=1)
        scores, places = ops.top_k(scores, k)
        items = ops.take_along_axis(ops.concatenate([found, spare - 1], axis=1), places, axis=1)
        popular = ops.take(self.most_popular, ops.arange(k, dtype="int32"))[None]
        is_known = known[:, None] > 0
        return Ranking(
            ops.where(is_known, items, popular),
            ops.where(is_known, scores, ops.take(self.popularity, popular)),
            embedding,
            known,
        )

    def _all_scores(self, embedding: Tensor, known: Tensor) -> Tensor:
        inner = ops.einsum("bd,nd->bn", self.queries(embedding), self.item_vectors)
        return ops.where(known[:, None] > 0, inner, ops.expand_dims(self.popularity, 0))

    def _hold(self, arrays: Mapping[str, Array], name: str) -> keras.Variable:
        array = arrays[name]
        return self.add_weight(
            shape=array.shape,
            dtype=str(array.dtype),
            initializer=lambda shape, dtype: ops.convert_to_tensor(array),
            trainable=False,
            name=name,
        )
