"""From scores to ranked items, for every model that can be exported."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple

import keras
import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array, Ids
from implicitce.models.filters import BARRED, NO_FILTERS, Filters
from implicitce.models.history import History
from implicitce.models.tensors import Tensor, gather, gather_rows, on_host

LINKED_CANDIDATES = 256


class Search(NamedTuple):
    # (queries, wanted, admits) -> positions of high inner products with `item_vectors`, -1 for
    # none: in each row, at least `wanted[row]` that `admits` accepts, if the catalogue has them
    find: Callable[[Tensor, Tensor, Callable[[Tensor], Tensor]], Tensor]
    linked: int = LINKED_CANDIDATES  # directly linked items to score, beyond those wanted


class Ranking(NamedTuple):
    items: Tensor  # int32 [B, k], best first; -1 where there are too few
    scores: Tensor
    embedding: Tensor
    known_items: Tensor


class Retrieval(NamedTuple):
    """How one batch finds its candidates."""

    search: Search
    wanted: Tensor  # int32 [B]
    filters: Filters

    @property
    def linked_allowance(self) -> Tensor:
        """A row's own `k` and exclusions buy it more candidates; another row's must not."""
        return self.search.linked + 2 * self.wanted + self.filters.excluded_count()

    def candidates(self, queries: Tensor, spare: Tensor = 0) -> Tensor:
        """An `allow` list is short enough to be scored in full, so it replaces the search."""
        filters, wanted = self.filters, self.wanted + spare
        if filters.allow is None:
            return self.search.find(queries, wanted, filters.admits)
        wanted = ops.where(filters.restricted[:, 0], 0, wanted)
        found = self.search.find(queries, wanted, filters._replace(allow=None).admits)
        return ops.concatenate([ops.where(filters.restricted, -1, found), filters.allow], axis=1)


class Ranker(ABC):
    """A trained model as tensors. A user with no known item is scored by `popularity`.

    `arrays` holds at least `item_vectors` (what an index searches), `popularity` (each item's
    share of users) and `most_popular` (int32 positions, best first; in a search, any blocked
    ones must stand last).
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

    def scores(self, history: History) -> Array:
        """Users x catalogue, for callers outside a graph."""
        embedding, known = np.asarray(self.embed(history)), self.known_items(history)
        scores: Array = np.require(self._score_all(history, embedding, known), requirements="W")
        scores[np.asarray(known) == 0] = on_host(self.arrays["popularity"])
        return scores

    def rank(
        self,
        history: History,
        k: Tensor,
        search: Search | None = None,
        wanted: Tensor = None,
        filters: Filters = NO_FILTERS,
    ) -> Ranking:
        """The best `k` items (1 to the catalogue's size): of all, or of those that a search finds.

        `wanted` gives each row a smaller k of its own, so that no row pays for another's search.
        """
        embedding, known = self.embed(history), self.known_items(history)
        if search is None:
            scores = self._score_all(history, embedding, known)
            popularity = ops.convert_to_tensor(self.arrays["popularity"])  # JAX takes no Variable
            scores = ops.where(ops.expand_dims(known, 1) > 0, scores, popularity)
            return Ranking(*filters.best(scores, k), embedding, known)

        wanted = ops.where(known > 0, k if wanted is None else wanted, 0)
        retrieval = Retrieval(search, wanted, filters)
        found, scores = self._score_found(history, embedding, known, retrieval)
        popular = self._popular_candidates(k, known, filters)
        is_known = ops.expand_dims(known, 1) > 0
        items = ops.concatenate(
            [ops.where(is_known, found, -1), ops.where(is_known, -1, popular)], axis=1
        )
        popularity = gather(self.arrays["popularity"], ops.maximum(popular, 0))
        scores = ops.concatenate([scores, popularity], axis=1)
        scores, places = ops.top_k(ops.where(filters.admits(items), scores, BARRED), k)
        items = ops.where(scores > BARRED, gather_rows(items, places), -1)
        return Ranking(items, scores, embedding, known)

    @abstractmethod
    def _score_all(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        """Users x catalogue."""

    @abstractmethod
    def _score_found(
        self, history: History, embedding: Tensor, known: Tensor, retrieval: Retrieval
    ) -> tuple[Tensor, Tensor]:
        """Each user's candidates (-1 for none), and the scores that `_score_all` gives them."""

    def _popular_candidates(self, k: Tensor, known: Tensor, filters: Filters) -> Tensor:
        """At least `k` wide, and sure to hold each user's `k` most popular eligible items."""
        if filters.exclude is not None:
            k = ops.minimum(k + ops.shape(filters.exclude)[1], len(self.item_ids))
        popular = gather(self.arrays["most_popular"], ops.arange(k, dtype="int32"))
        popular = ops.expand_dims(popular, 0) + ops.expand_dims(known * 0, 1)
        if filters.allow is None:
            return popular
        return ops.concatenate([ops.where(filters.restricted, -1, popular), filters.allow], axis=1)
