"""Like2Vec's embeddings and scores: what Python calls and what export traces."""

from collections.abc import Callable

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.history import History
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.linalg import unit_rows
from implicitce.models.ranking import BARRED, Ranker, Search
from implicitce.models.tensors import Tensor, gather, gather_rows, unit

_CELLS = 2**23  # numbers that one step over the histories holds: 32 MB
_PIECE = 32  # entries of a history that share one copy of their user's candidates


class Like2VecScorer(Ranker):
    """score(j) = popularity(j)^b * mean over the history's items i of max(cos(i, j), 0)^p.

    Items of the history itself score `BARRED`. An item's vector in the index is its direction
    times popularity^(b/p), so one term of the mean is an inner product to the power p. A search
    with the history's mean direction proposes candidates, which are then scored in full.
    """

    search_keeps_order = False

    def __init__(
        self, settings: Like2VecSettings, catalogue: Vocabulary, vectors: Array, users: int
    ) -> None:
        """`vectors` has a row for each item of the catalogue, which was counted on `users`."""
        directions = unit_rows(np.array(vectors, np.float32))
        counts, power = catalogue.user_counts, settings.cosine_power
        lengths = (counts / counts.max(initial=1)) ** (settings.popularity_power / power)
        arrays = {
            "directions": directions,
            "item_vectors": directions * lengths[:, None].astype(np.float32),
            "popularity": (counts / users).astype(np.float32),
            "most_popular": np.argsort(-counts, kind="stable").astype(np.int32),
        }
        super().__init__(catalogue.ids, catalogue.ids, arrays)
        self.settings = settings

    def embed(self, history: History) -> Tensor:
        """The mean direction of the history, at unit length; zero for an empty one."""
        users, pieces = _cut(history, 1)
        rows = gather(self.arrays["directions"], pieces.items[:, 0]) * self._weigh(pieces.counts)
        return unit(ops.segment_sum(rows, users, ops.shape(history.items)[0]))

    def _weigh(self, counts: Tensor) -> Tensor:
        return ops.cast(counts > 0, "float32")

    def _score_all(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        def inner(_: Tensor, directions: Tensor) -> Tensor:
            return ops.expand_dims(ops.einsum("pd,nd->pn", directions[:, 0], self.item_vectors), 1)

        size = len(self.item_ids)
        scores = self._mean_power(history, 1, inner, size, size)
        is_own = self._spread(history.items, ops.cast(history.counts > 0, "float32")) > 0
        return ops.where(is_own, BARRED, scores)

    def _score_found(
        self, history: History, embedding: Tensor, known: Tensor, wanted: Tensor, search: Search
    ) -> tuple[Tensor, Tensor]:
        # Own items would crowd out the others: room is made for them, and for as many again.
        items = search(embedding, ops.minimum(wanted + 2 * known, len(self.item_ids)))
        rows, width = ops.maximum(items, 0), ops.shape(items)[1]

        def inner(users: Tensor, directions: Tensor) -> Tensor:
            vectors = gather(self.item_vectors, gather(rows, users))
            return ops.einsum("pld,pnd->pln", directions, vectors)

        cells = width * (_PIECE + self.item_vectors.shape[1])
        scores = self._mean_power(history, _PIECE, inner, width, cells)
        return ops.where(_is_in(items, history), -1, items), scores

    def _mean_power(
        self,
        history: History,
        piece: int,
        inner: Callable[[Tensor, Tensor], Tensor],
        width: Tensor,
        piece_cells: Tensor,
    ) -> Tensor:
        """Users x `width`, a few pieces of history at a time, so that length costs no memory.

        `inner` takes the pieces' users [P] and directions [P, piece, D], and gives inner products
        [P, piece, width], for which it needs `piece_cells` numbers a piece.
        """
        users, pieces = _cut(history, piece)
        user_count, count = ops.shape(history.items)[0], ops.shape(users)[0]
        totals = ops.sum(self._weigh(history.counts), axis=1, keepdims=True)
        weights = self._weigh(pieces.counts) / ops.maximum(gather(totals, users), 1e-30)
        steps = -(-count // ops.maximum(_CELLS // piece_cells, 1))
        places = ops.arange(-(-count // steps), dtype="int32")

        def add(step: Tensor, sums: Tensor) -> Tensor:
            # The last piece is empty, and fills up the last step.
            chosen = ops.minimum(places + step * ops.shape(places)[0], count - 1)
            owners = gather(users, chosen)
            directions = gather(self.arrays["directions"], gather(pieces.items, chosen))
            terms = self._power(ops.relu(inner(owners, directions)))
            terms = ops.sum(terms * ops.expand_dims(gather(weights, chosen), 2), axis=1)
            return sums + ops.reshape(ops.segment_sum(terms, owners, user_count), ops.shape(sums))

        return ops.fori_loop(0, steps, add, ops.zeros((user_count, width), "float32"))

    def _power(self, values: Tensor) -> Tensor:
        power = self.settings.cosine_power
        return ops.square(values) if power == 2 else ops.power(values, power)  # far quicker


def _cut(history: History, length: int) -> tuple[Tensor, History]:
    """The histories in pieces of `length` that are not all padding, with each piece's user.

    One empty piece comes last, so that there is always one.
    """
    user_count, width = ops.shape(history.items)
    per_user = -(-width // length)

    def pieces(rows: Tensor) -> Tensor:
        rows = ops.pad(rows, [[0, 0], [0, per_user * length - width]])
        return ops.pad(ops.reshape(rows, (-1, length)), [[0, 1], [0, 0]])

    items, counts = pieces(history.items), pieces(history.counts)
    kept = ops.cast(ops.nonzero(ops.max(counts, axis=1))[0], "int32")
    users = ops.pad(kept // per_user, [[0, 1]])
    kept = ops.pad(kept, [[0, 1]], constant_values=user_count * per_user)
    return users, History(gather(items, kept), gather(counts, kept))


def _is_in(items: Tensor, history: History) -> Tensor:
    """Which of each user's `items` are in that user's history; by sorting, not by all pairs."""
    own = ops.where(history.counts > 0, history.items, -2)
    both = ops.concatenate([own, items], axis=1)
    both, order = ops.top_k(both, ops.shape(both)[1])  # equal items now stand together, own first
    repeats = ops.equal(both, ops.pad(both[:, :-1], [[0, 0], [1, 0]], constant_values=-3))
    return gather_rows(repeats, ops.argsort(order, axis=1))[:, ops.shape(own)[1] :]
