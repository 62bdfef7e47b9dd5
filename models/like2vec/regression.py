"""Scores by a ridge regression from a history's mean direction to each item.

A sum of cosines counts ten films of one series as ten votes. A regression learns how much each
further one adds, and what speaks against an item.
"""

from collections.abc import Mapping

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.history import History
from implicitce.models.like2vec.scorer import Like2VecScorer
from implicitce.models.linalg import product
from implicitce.models.tensors import Tensor, gather, length, unit

_BLOCK_CELLS = 2**25


class RegressionScorer(Like2VecScorer):
    """score(j) = (the history's embedding x `whitening`) . `coefficients`[j]."""

    def _item_arrays(self, directions: Array, fitted: Mapping[str, Array]) -> dict[str, Array]:
        return {"item_vectors": fitted["coefficients"], "whitening": fitted["whitening"]}

    def _queries(self, embedding: Tensor) -> Tensor:
        return ops.matmul(embedding, self.arrays["whitening"])

    def _match_all(self, history: History, embedding: Tensor) -> Tensor:
        return self._inner_with_all(self._queries(embedding))

    def _match_rows(self, history: History, embedding: Tensor, rows: Tensor) -> Tensor:
        return ops.einsum("ud,und->un", self._queries(embedding), gather(self.item_vectors, rows))

    def _terms(self, weights: Tensor, directions: Tensor, targets: Tensor) -> Tensor:
        unwhitened = ops.einsum("bw,dw->bd", targets, self.arrays["whitening"])
        mean_length = length(ops.einsum("bl,bld->bd", weights, directions))
        return weights * ops.einsum("bld,bd->bl", directions, unwhitened) / mean_length

    def _matrix_scores(self, weights: Sparse) -> Array:
        embedding = unit(product(weights, np.asarray(self.arrays["directions"])))
        return np.asarray(self._inner_with_all(self._queries(embedding)))


def fit_regression(
    sources: Sparse, targets: Sparse, directions: Array, ridge: float
) -> dict[str, Array]:
    """Predict each column of `targets` from `sources @ directions`, without the item's own part.

    With it, an item would learn to predict itself, which says nothing of who lacks it. The inputs
    are whitened, since their weakest directions matter, and an index would round those away.
    """
    size = directions.shape[1]
    step = max(_BLOCK_CELLS // size, 1)
    blocks = [slice(start, start + step) for start in range(0, sources.shape[0], step)]
    gram = np.zeros((size, size))
    for rows in blocks:
        pooled = product(sources[rows], directions).astype(np.float64)
        gram += pooled.T @ pooled
    variances, axes = np.linalg.eigh(gram)
    whitening = (axes / np.sqrt(variances + ridge * variances.mean() + 1e-30)).astype(np.float32)

    own = directions @ whitening
    with_sources = np.zeros_like(own)
    with_targets = with_sources if targets is sources else np.zeros_like(own)
    for rows in blocks:
        pooled = product(sources[rows], own)
        with_sources += product(sources[rows].T, pooled)
        if targets is not sources:
            with_targets += product(targets[rows].T, pooled)
    squares, overlaps = (
        np.asarray(sources.multiply(other).sum(axis=0, dtype=np.float64)).ravel()
        for other in (sources, targets)
    )
    for start in range(0, len(own), step // 8 + 1):
        items = slice(start, start + step // 8 + 1)
        parts = (own, with_sources, with_targets, squares, overlaps)
        own[items] = _solve_without_own(*(part[items].astype(np.float64) for part in parts))
    return {"whitening": whitening, "coefficients": own}


def _solve_without_own(u: Array, t: Array, y: Array, squares: Array, overlaps: Array) -> Array:
    """Solve (I - t u' - u t' + squares u u') b = y - overlaps u, for each row.

    Taking an item's vector u out of the inputs changes their whitened Gram matrix by rank two, so
    only u.b and t.b are unknown.
    """

    def dot(left: Array, right: Array) -> Array:
        return np.asarray(np.einsum("ij,ij->i", left, right))

    right, v = y - overlaps[:, None] * u, t - squares[:, None] * u
    system = np.array([[1 - dot(u, v), -dot(u, u)], [-dot(t, v), 1 - dot(t, u)]])
    known = np.array([dot(u, right), dot(t, right)])
    along_u, along_t = np.linalg.solve(system.transpose(2, 0, 1), known.T[..., None]).swapaxes(0, 1)
    return np.asarray(right + along_u * v + along_t * u)
