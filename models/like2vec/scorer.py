"""Like2Vec's embeddings and scores: what Python calls and what export traces."""

from collections.abc import Callable, Mapping

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.filters import BARRED
from implicitce.models.history import History
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.weights import share_matrix, shares
from implicitce.models.linalg import product, unit_rows
from implicitce.models.neighbours import Neighbours
from implicitce.models.ranking import Retrieval
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor, gather, inner_products, is_in, spread, unit
from implicitce.models.user_scorer import UserScorer

_CELLS = 2**23  # numbers that one step over the histories holds: 32 MB
_PIECE = 32  # entries of a history that share one copy of their user's candidates
TIE = 1e-12  # times popularity: orders the items of which a history says nothing


class Like2VecScorer(UserScorer):
    """score(j) = popularity(j)^b * mean over the history's items i of max(cos(i, j), 0)^p.

    The mean and the popularity count each row as `weights.py` says. In a directed model, the cosine
    is between i as the earlier item and j as the later. `regression.py` has the other formula.

    Items of the history itself score `BARRED`. An item's vector in the index is its direction
    times popularity^(b/p), so one term of the mean is an inner product to the power p. A search
    with the history's mean direction proposes candidates, which are then scored in full.
    """

    search_keeps_order = False

    def __init__(
        self,
        settings: Like2VecSettings,
        catalogue: Vocabulary,
        vectors: Array,
        users: int,
        fitted: Mapping[str, Array] | None = None,
    ) -> None:
        """`vectors` has a row for each item of the catalogue, which was counted on `users`.

        `fitted` may hold `demand` (weighted popularity) and `later` (a directed model's vectors).
        """
        directions, counts = unit_rows(np.array(vectors, np.float32)), catalogue.user_counts
        self.settings = settings
        arrays = {
            "directions": directions,
            **self._item_arrays(directions, {"demand": counts, **(fitted or {})}),
            "popularity": (counts / users).astype(np.float32),
            "most_popular": np.argsort(-counts, kind="stable").astype(np.int32),
        }
        super().__init__(catalogue.ids, catalogue.ids, arrays)

    def _item_arrays(self, directions: Array, fitted: Mapping[str, Array]) -> dict[str, Array]:
        power = self.settings.popularity_power / self.settings.cosine_power
        lengths = (fitted["demand"] / max(fitted["demand"].max(), 1e-30)) ** power
        targets = unit_rows(fitted["later"]) if "later" in fitted else directions
        return {"item_vectors": targets * lengths[:, None].astype(np.float32)}

    def matrix_scores(self, counts: Sparse) -> Array:
        """`scores` for many users at once, which pays for an item once however many hold it."""
        weights = share_matrix(counts, self.settings.weight_power)
        popularity = np.asarray(self.arrays["popularity"])
        scores = self._matrix_scores(weights) + TIE * popularity
        scores[counts.getnnz(axis=1) == 0] = popularity
        scores[counts.nonzero()] = BARRED
        return np.asarray(scores)

    def _matrix_scores(self, weights: Sparse) -> Array:
        scores, held = np.zeros(weights.shape, np.float32), np.unique(weights.indices)
        step = max(4 * _CELLS // weights.shape[1], 1)
        for items in (held[start : start + step] for start in range(0, len(held), step)):
            inner = self._inner_with_all(gather(self.arrays["directions"], items))
            scores += product(weights[:, items], np.asarray(self._power(ops.relu(inner))))
        return scores

    def _inner_with_all(self, vectors: Tensor) -> Tensor:
        return inner_products(vectors, self.item_vectors)

    def embed(self, history: History) -> Tensor:
        """The mean direction of the history, at unit length; zero for an empty one."""
        users, pieces = _cut(self._as_shares(history), 1)
        rows = gather(self.arrays["directions"], pieces.items[:, 0]) * pieces.counts
        return unit(ops.segment_sum(rows, users, ops.shape(history.items)[0] + 1)[:-1])

    def _as_shares(self, history: History) -> History:
        return History(history.items, shares(history.counts, self.settings.weight_power))

    def _score_all(self, history: History, embedding: Tensor, known: Tensor) -> Tensor:
        scores = self._match_all(history, embedding) + TIE * self.arrays["popularity"]
        own = spread(history.items, ops.cast(history.counts > 0, "float32"), len(self.item_ids))
        return ops.where(own > 0, BARRED, scores)

    def _score_found(
        self, history: History, embedding: Tensor, known: Tensor, retrieval: Retrieval
    ) -> tuple[Tensor, Tensor]:
        # Own items would crowd out the others: room is made for them, and for as many again.
        items = retrieval.candidates(self._queries(embedding), spare=2 * known)
        rows = ops.maximum(items, 0)
        ties = TIE * gather(self.arrays["popularity"], rows)
        scores = self._match_rows(history, embedding, rows) + ties
        is_own = is_in(items, ops.where(history.counts > 0, history.items, -1))
        return ops.where(is_own, -1, items), scores

    def neighbours(self) -> Neighbours:
        directions = self.arrays["directions"]
        return Neighbours(
            self, directions, Similarity(ModelSettings(dimensions=directions.shape[1]))
        )

    def _split_score(self, history: History, known: Tensor, targets: Tensor) -> Tensor:
        weights = self._as_shares(history).counts
        directions = gather(self.arrays["directions"], history.items)
        return self._terms(weights, directions, gather(self.item_vectors, targets))

    def _terms(self, weights: Tensor, directions: Tensor, targets: Tensor) -> Tensor:
        """The score is a sum over the history already."""
        return weights * self._power(ops.relu(ops.einsum("bld,bd->bl", directions, targets)))

    def _queries(self, embedding: Tensor) -> Tensor:
        return embedding

    def _match_all(self, history: History, embedding: Tensor) -> Tensor:
        def inner(_: Tensor, directions: Tensor) -> Tensor:
            return ops.expand_dims(self._inner_with_all(directions[:, 0]), 1)

        return self._mean_power(history, 1, inner, len(self.item_ids), len(self.item_ids))

    def _match_rows(self, history: History, embedding: Tensor, rows: Tensor) -> Tensor:
        def inner(users: Tensor, directions: Tensor) -> Tensor:
            vectors = gather(self.item_vectors, gather(_with_empty_row(rows), users))
            return ops.einsum("pld,pnd->pln", directions, vectors)

        width = ops.shape(rows)[1]
        cells = width * (_PIECE + self.item_vectors.shape[1])
        return self._mean_power(history, _PIECE, inner, width, cells)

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
        users, pieces = _cut(self._as_shares(history), piece)
        user_count, count = ops.shape(history.items)[0] + 1, ops.shape(users)[0]
        steps = -(-count // ops.maximum(_CELLS // ops.maximum(piece_cells, 1), 1))
        places = ops.arange(-(-count // steps), dtype="int32")

        def add(step: Tensor, sums: Tensor) -> Tensor:
            # The last piece is empty, and fills up the last step.
            chosen = ops.minimum(places + step * ops.shape(places)[0], count - 1)
            owners = gather(users, chosen)
            directions = gather(self.arrays["directions"], gather(pieces.items, chosen))
            terms = self._power(ops.relu(inner(owners, directions)))
            terms = ops.sum(terms * ops.expand_dims(gather(pieces.counts, chosen), 2), axis=1)
            return sums + ops.reshape(ops.segment_sum(terms, owners, user_count), ops.shape(sums))

        return ops.fori_loop(0, steps, add, ops.zeros((user_count, width), "float32"))[:-1]

    def _power(self, values: Tensor) -> Tensor:
        power = self.settings.cosine_power
        if power in (1, 2, 4):  # far quicker
            return values if power == 1 else ops.square(values if power == 2 else values * values)
        return ops.power(values, power)


def _cut(history: History, length: int) -> tuple[Tensor, History]:
    """The histories in pieces of `length` that are not all padding, with each piece's user.

    An empty piece of one further user comes last, so that even an empty batch has one.
    """
    user_count, width = ops.shape(history.items)
    per_user = -(-width // length)

    def pieces(rows: Tensor) -> Tensor:
        rows = ops.pad(rows, [[0, 0], [0, per_user * length - width]])
        return _with_empty_row(ops.reshape(rows, (-1, length)))

    items, counts = pieces(history.items), pieces(history.counts)
    kept = ops.cast(ops.nonzero(ops.max(counts, axis=1))[0], "int32")
    kept = ops.pad(kept, [[0, 1]], constant_values=user_count * per_user)
    return kept // per_user, History(gather(items, kept), gather(counts, kept))


def _with_empty_row(rows: Tensor) -> Tensor:
    return ops.pad(rows, [[0, 1], [0, 0]])
