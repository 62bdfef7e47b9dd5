"""What a row of interactions counts for, in a history and in an item's popularity.

That is log(1 + count)^power: 0 counts all alike, 2 is near a star rating. A power of a weight that
has decayed with time would vanish in float32, so small logs are scaled up before it is taken.
"""

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import row_sums, scale_rows, with_values
from implicitce.models.tensors import Tensor

_TINY = 1e-30


def shares(counts: Tensor, power: float) -> Tensor:
    """Each entry's part of its padded history. A row adds up to 1, or is all padding."""
    weights = _weigh(counts, ops.max(counts, axis=1, keepdims=True), power)
    return weights / ops.maximum(ops.sum(weights, axis=1, keepdims=True), _TINY)


def share_matrix(counts: Sparse, power: float) -> Sparse:
    """`shares` for a users x items matrix."""
    largest = np.repeat(counts.max(axis=1).toarray(), counts.getnnz(axis=1))
    weights = _weigh_entries(counts, largest, power)
    return scale_rows(weights, 1 / np.maximum(row_sums(weights, weights.data), _TINY))


def weigh_matrix(counts: Sparse, power: float) -> Sparse:
    """On one scale for all users, so that one whose rows are all light counts for little."""
    return _weigh_entries(counts, np.asarray(counts.data.max(initial=0)), power)


def _weigh_entries(counts: Sparse, largest: Array, power: float) -> Sparse:
    return with_values(counts, np.asarray(_weigh(counts.data, largest, power)))


def _weigh(counts: Tensor, largest: Tensor, power: float) -> Tensor:
    """Padding counts for 0. Nothing is scaled if `largest` is 1 or more."""
    scale = ops.clip(largest, _TINY, 1)
    return ops.where(counts > 0, ops.power(ops.log1p(counts) / scale, power), 0.0)
