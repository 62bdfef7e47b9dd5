"""The items most like some given items."""

import keras
from keras import ops

from implicitce.models.filters import Filters
from implicitce.models.history import History
from implicitce.models.ranking import Ranker, Retrieval
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor, gather


class Neighbours(Ranker):
    """Takes catalogue items as a history, and ranks for a user at their weighted mean."""

    def __init__(self, model: Ranker, vectors: keras.Variable, similarity: Similarity) -> None:
        super().__init__(model.item_ids, model.item_ids, {})
        self.arrays = model.arrays | {"item_vectors": vectors}
        self.shares_index = vectors is model.item_vectors
        self._similarity = similarity

    @staticmethod
    def without_given(given: History, filters: Filters) -> Filters:
        exclude = ops.where(given.counts > 0, given.items, -1)
        if filters.exclude is not None:
            exclude = ops.concatenate([exclude, filters.exclude], axis=1)
        return filters._replace(exclude=exclude)

    def embed(self, history: History) -> Tensor:
        shares = history.counts / ops.maximum(ops.sum(history.counts, axis=1, keepdims=True), 1e-30)
        mean = ops.einsum("bl,bld->bd", shares, gather(self.item_vectors, history.items))
        return self._similarity.embedding(mean)

    def _score_all(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        return self._similarity.of_all(embedding, self.item_vectors)

    def _score_found(
        self, history: History, embedding: Tensor, known: Tensor, retrieval: Retrieval
    ) -> tuple[Tensor, Tensor]:
        items = retrieval.candidates(self._similarity.queries(embedding))
        vectors = gather(self.item_vectors, ops.maximum(items, 0))
        return items, self._similarity.of_each(embedding, vectors)
