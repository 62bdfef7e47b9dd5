"""Item embeddings from one domain alone, so that users who are absent from the other count too."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import (
    product,
    truncated_svd,
    unit_rows,
    unit_sparse_rows,
    with_values,
)

_AUXILIARY_RANK = 64
_AUXILIARY_LENGTH = 2.0  # of a typical pooled history, as the network's input
_POPULARITY_DAMPING = 0.5  # or the leading vectors describe only the best-known items


def auxiliary_basis(histories: Sparse, dimensions: int, seed: int) -> Array:
    """A row per auxiliary item: the top singular vectors of the weighted histories."""
    _, basis = truncated_svd(histories, min(_AUXILIARY_RANK, dimensions), seed)
    pooled = product(histories, basis)
    typical = np.sqrt(np.square(pooled).sum() / np.count_nonzero(histories.getnnz(axis=1)))
    return np.asarray(basis * (_AUXILIARY_LENGTH / typical), np.float32)


class TargetSpace:
    """The top singular vectors of users' target rows: a row of `basis` per target item."""

    def __init__(self, target: Sparse, dimensions: int, seed: int) -> None:
        self._damping = (1.0 + target.getnnz(axis=0)) ** -_POPULARITY_DAMPING
        _, basis = truncated_svd(self._damped(target), dimensions, seed)
        spare = dimensions - basis.shape[1]
        self.basis = np.pad(basis, [(0, 0), (0, spare)]) if spare else basis

    def embed(self, target: Sparse) -> Array:
        """A unit vector for each user's target row."""
        return unit_rows(product(self._damped(target), self.basis))

    def _damped(self, target: Sparse) -> Sparse:
        return unit_sparse_rows(with_values(target, target.data * self._damping[target.indices]))
