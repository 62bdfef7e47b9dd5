"""From scores to ranked items, for every model that can be exported."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple, TypeAlias

import keras
from keras import ops

from implicitce.interactions.arrays import Array, Ids
from implicitce.models.history import History
from implicitce.models.tensors import Tensor, gather, gather_rows

# (queries, wanted) -> catalogue positions of high inner products with `item_vectors`: at least
# `wanted` (one number, or one a row), then -1 where there are no more
Search: TypeAlias = Callable[[Tensor, Tensor], Tensor]

BARRED = -1e30  # the score of an item that must not be recommended


class Ranking(NamedTuple):
    items: Tensor  # int32 [B, k], best first; -1 where there are too few
    scores: Tensor
    embedding: Tensor
    known_items: Tensor


class Ranker(ABC):
    """A trained model as tensors. A user with no known item is scored by `popularity`.

    `arrays` holds at least `item_vectors` (what an index searches), `popularity` (each item's
    share of users) and `most_popular` (int32 positions, best first).
    """

    # Whether a search orders items as the score does. If not, it only proposes candidates.
    search_keeps_order: ClassVar[bool] = True

    def __init__(self, input_ids: Ids, item_ids: Ids, arrays: Mapping[str, Array]) -> None:
        self.input_ids, self.item_ids = input_ids, item_ids
        self.arrays = {
            name: keras.Variable(array, dtype=str(array.dtype), trainable=False, name=name)
            for name, array in arrays.items()
        }

    @property
    def weights(self) -> list[keras.Variable]:
        return list(self.arrays.values())

    @property
    def item_vectors(self) -> keras.Variable:
        return self.arrays["item_vectors"]

    def known_items(self, history: History) -> Tensor:
        return ops.sum(ops.cast(history.counts > 0, "int32"), axis=1)

    @abstractmethod
    def embed(self, history: History) -> Tensor: ...

    def scores(self, history: History) -> Tensor:
        return self._scores(history, self.embed(history), self.known_items(history))

    def rank(
        self, history: History, k: Tensor, search: Search | None = None, wanted: Tensor = None
    ) -> Ranking:
        """The best `k` items (1 to the catalogue's size): of all, or of those that a search finds.

        `wanted` gives each row a smaller k of its own, so that no row pays for another's search.
        """
        embedding, known = self.embed(history), self.known_items(history)
        if search is None:
            scores, items = ops.top_k(self._scores(history, embedding, known), k)
            return Ranking(ops.where(scores > BARRED, items, -1), scores, embedding, known)

        wanted = k if wanted is None else wanted
        items, scores = self._score_found(history, embedding, known, wanted, search)
        room = [[0, 0], [0, k]]
        scores = ops.pad(ops.where(items >= 0, scores, BARRED), room, constant_values=BARRED)
        scores, places = ops.top_k(scores, k)
        items = ops.where(scores > BARRED, gather_rows(ops.pad(items, room), places), -1)

        popular = gather(self.arrays["most_popular"], ops.arange(k, dtype="int32"))
        is_known = ops.expand_dims(known, 1) > 0
        scores = ops.where(is_known, scores, gather(self.arrays["popularity"], popular))
        return Ranking(ops.where(is_known, items, popular), scores, embedding, known)

    @abstractmethod
    def _score_all(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        """Users x catalogue."""

    @abstractmethod
    def _score_found(
        self, history: History, embedding: Tensor, known: Tensor, wanted: Tensor, search: Search
    ) -> tuple[Tensor, Tensor]:
        """Each user's candidates (-1 for none), and the scores that `_score_all` gives them."""

    def _scores(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        scores = self._score_all(history, embedding, known)
        popularity = ops.convert_to_tensor(self.arrays["popularity"])  # JAX takes no Variable
        return ops.where(ops.expand_dims(known, 1) > 0, scores, popularity)

    def _spread(self, items: Tensor, values: Tensor) -> Tensor:
        """Users x catalogue, from a row of items and their values for each user."""
        users, size = ops.shape(items)[0], len(self.item_ids)
        cells = items + ops.expand_dims(ops.arange(users, dtype="int32") * size, 1)
        sums = ops.segment_sum(ops.reshape(values, [-1]), ops.reshape(cells, [-1]), users * size)
        return ops.reshape(sums, (users, size))
