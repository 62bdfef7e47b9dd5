"""Item embeddings from one domain alone, so that users who are absent from the other count too."""

from typing import TypeAlias

import numpy as np

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.models.like2vec.embedding import item_embeddings
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.linalg import (
    product,
    truncated_svd,
    unit_rows,
    unit_sparse_rows,
    with_values,
)
from implicitce.models.settings import ModelSettings

Names: TypeAlias = tuple[Ids, Ids]  # of the users and of the items

_AUXILIARY_RANK = 64
_AUXILIARY_LENGTH = 2.0  # of a typical pooled history, as the network's input
_POPULARITY_DAMPING = 0.5  # or the leading vectors describe only the best-known items


def auxiliary_basis(histories: Sparse, names: Names, settings: ModelSettings) -> Array:
    """A row per auxiliary item, from the weighted histories."""
    basis = _item_rows(histories, names, min(_AUXILIARY_RANK, settings.dimensions), settings)
    pooled = product(histories, basis)
    typical = np.sqrt(np.square(pooled).sum() / np.count_nonzero(histories.getnnz(axis=1)))
    return np.asarray(basis * (_AUXILIARY_LENGTH / max(typical, 1e-12)), np.float32)


class TargetSpace:
    """Where the target domain alone puts things: a row of `basis` per target item."""

    def __init__(self, target: Sparse, names: Names, settings: ModelSettings) -> None:
        self._damping = (1.0 + target.getnnz(axis=0)) ** -_POPULARITY_DAMPING
        basis = _item_rows(self._damped(target), names, settings.dimensions, settings)
        spare = settings.dimensions - basis.shape[1]
        self.basis = np.pad(basis, [(0, 0), (0, spare)]) if spare else basis

    def embed(self, target: Sparse) -> Array:
        """A unit vector for each user's target row."""
        return unit_rows(product(self._damped(target), self.basis))

    def _damped(self, target: Sparse) -> Sparse:
        return unit_sparse_rows(with_values(target, target.data * self._damping[target.indices]))


def _item_rows(matrix: Sparse, names: Names, dimensions: int, settings: ModelSettings) -> Array:
    if settings.pretraining == "like2vec":
        walking = Like2VecSettings(dimensions=dimensions, seed=settings.seed)
        return unit_rows(item_embeddings(matrix, walking))
    return truncated_svd(matrix, dimensions, settings.seed, names)[1]
