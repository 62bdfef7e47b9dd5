"""Users' auxiliary histories as tensors, and the weight each item gets."""

from typing import NamedTuple

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import with_values
from implicitce.models.tensors import Tensor


class History(NamedTuple):
    """A row per user. An item stands once in a row at most; a count of 0 marks padding."""

    items: Tensor  # int32 [B, L]
    counts: Tensor  # float32 [B, L]

    @classmethod
    def pad(cls, matrix: Sparse) -> "History":
        lengths = np.diff(matrix.indptr)
        filled = np.arange(lengths.max(initial=1)) < lengths[:, None]
        items, counts = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float32)
        items[filled], counts[filled] = matrix.indices, matrix.data
        return cls(items, counts)


def weigh(counts: Tensor, idf: Tensor, users: Tensor, user_count: Tensor, scheme: str) -> Tensor:
    """Weights for a flat list of history entries. An idf of 0 marks an item the model ignores."""
    if scheme == "raw":
        return ops.where(idf > 0, counts, 0.0)
    weights = ops.log1p(counts) * idf
    squares = ops.segment_sum(ops.square(weights), users, user_count)
    return weights * ops.rsqrt(ops.take(squares, users) + 1e-30)


def weigh_matrix(counts: Sparse, idf: Array, scheme: str) -> Sparse:
    """`weigh` for a users x items matrix. Ignored items are dropped."""
    entries = counts.tocoo()
    weights = weigh(entries.data, idf[entries.col], entries.row, counts.shape[0], scheme)
    matrix = with_values(counts, np.asarray(weights)).copy()
    matrix.eliminate_zeros()
    return matrix
