"""One domain's interactions, as a sparse matrix with the user's own ids."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from implicitce.interactions.arrays import Array, Ids, Sparse

_PADDED_CELLS = 2**21


@dataclass(frozen=True)
class Interactions:
    """`weights[u, i]` is how much `users[u]` did with `items[i]`: float32, positive if stored."""

    users: Ids
    items: Ids
    weights: Sparse

    @classmethod
    def from_rows(cls, users: pa.Array, items: pa.Array, weights: Array) -> "Interactions":
        """Add up repeated pairs. Ids are sorted, so the order of rows never changes a result."""
        with ThreadPoolExecutor() as pool:
            (user_ids, rows), (item_ids, columns) = pool.map(sorted_codes, (users, items))
        matrix = sparse.csr_matrix(
            (weights, (rows, columns)), shape=(len(user_ids), len(item_ids)), dtype=np.float64
        ).astype(np.float32)
        matrix.eliminate_zeros()
        return cls(user_ids, item_ids, matrix)

    def __len__(self) -> int:
        return len(self.users)

    @property
    def lengths(self) -> Array:
        """How many items each user has."""
        return np.diff(self.weights.indptr)

    def has_any(self, items: Ids) -> Array:
        """Which users have at least one of these items."""
        return np.asarray(self.weights @ pd.Index(self.items, dtype=object).isin(items) > 0)

    def take(self, rows: Array | slice) -> "Interactions":
        """Some users, by position or mask, with only the items they touched."""
        weights = self.weights[rows]
        is_touched, places = np.zeros(len(self.items), bool), np.empty(len(self.items), np.int32)
        is_touched[weights.indices] = True
        columns = np.flatnonzero(is_touched)
        places[columns] = np.arange(len(columns))
        indices = places[weights.indices]
        shape = (weights.shape[0], len(columns))
        compact = sparse.csr_matrix((weights.data, indices, weights.indptr), shape=shape)
        return Interactions(self.users[rows], self.items[columns], compact)

    def for_users(self, users: Ids) -> "Interactions":
        """Exactly these users, in this order; one who is absent gets an empty row."""
        placed = placement(pd.Index(self.users).get_indexer(users), len(self))
        return Interactions(users, self.items, (placed @ self.weights).sorted_indices())

    def blocks(self, users: int) -> Iterator["Interactions"]:
        return (self.take(rows) for rows in self.block_rows(users))

    def block_rows(self, users: int, cells: int = _PADDED_CELLS) -> Iterator[slice]:
        """Runs of at most `users` users; fewer where one long history would pad all the others."""
        lengths, start = self.lengths, 0
        while start < len(self):
            widths = np.maximum.accumulate(lengths[start : start + users])
            padded = widths * np.arange(1, len(widths) + 1)
            stop = start + max(1, int(np.searchsorted(padded, cells, "right")))
            yield slice(start, stop)
            start = stop

    def to_table(self) -> pa.Table:
        entries = self.weights.tocoo()
        return pa.table(
            {
                "user_id": pa.array(self.users, pa.string()).take(entries.row),
                "item_id": pa.array(self.items, pa.string()).take(entries.col),
                "weight": entries.data,
            }
        )


def placement(positions: Array, width: int) -> Sparse:
    """A matrix whose row `r` is 1 at `positions[r]`, or empty where that is negative."""
    found = np.flatnonzero(positions >= 0)
    ones = np.ones(len(found), np.float32)
    return sparse.csr_matrix((ones, (found, positions[found])), shape=(len(positions), width))


def sorted_codes(ids: pa.Array | pa.ChunkedArray) -> tuple[Ids, Array]:
    """The distinct ids in order, and each id's place among them."""
    if not len(ids):
        return np.empty(0, object), np.empty(0, np.int32)
    chunks = pa.table({"id": ids})["id"].dictionary_encode().chunks  # they share one dictionary
    distinct = chunks[-1].dictionary
    order = pc.sort_indices(distinct).to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    codes = np.concatenate([places[chunk.indices.to_numpy()] for chunk in chunks])
    return distinct.take(order).to_numpy(zero_copy_only=False), codes
