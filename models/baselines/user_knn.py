"""Recommend what the most similar training users did."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import SPARSE_BY_SPARSE, Cost
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.linalg import unit_sparse_rows

_NEIGHBOURS = (300, 30, 100, 1000, 3000)
_POWERS = (1.5, 0.5, 1.0, 2.0, 3.0, 5.0)
_BLOCK_PAIRS = 2**24  # similarities held at once, even if everyone shares an item


class UserKnn(Baseline):
    """The mean target row of the nearest users, each weighted by a power of their cosine."""

    name = "user kNN"
    essential = True

    def _options(self, dataset: Dataset) -> Space:
        return Space(fitting={}, scoring={"neighbours": _NEIGHBOURS, "power": _POWERS})

    def _cost(self, dataset: Dataset) -> Cost:
        users = dataset.auxiliary.shape[0]
        overlaps = np.square(dataset.auxiliary.getnnz(axis=0), dtype=np.float64).sum() / users
        votes = min(overlaps, users, max(_NEIGHBOURS)) * dataset.target.nnz / users
        return Cost(user=SPARSE_BY_SPARSE * (overlaps + votes))

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        in_both = data.dataset.in_both
        users_of_item = unit_sparse_rows(data.auxiliary[in_both]).T.tocsr()
        target = data.target[in_both]
        step = max(1, _BLOCK_PAIRS // target.shape[0])

        def predict(histories: Sparse, choices: Choices) -> Array:
            scores = np.empty((histories.shape[0], target.shape[1]), np.float32)
            for start in range(0, len(scores), step):
                cosines = unit_sparse_rows(histories[start : start + step]) @ users_of_item
                shares = _shares(cosines, choices["neighbours"], choices["power"])
                (shares @ target).toarray(out=scores[start : start + step])
            return scores

        return predict


def _shares(cosines: Sparse, neighbours: int, power: float) -> Sparse:
    """Turn each row, in place, into weights on its nearest users that add up to 1."""
    for row in np.split(cosines.data, cosines.indptr[1:-1]):
        if len(row) > neighbours:
            row[np.argpartition(row, -neighbours)[:-neighbours]] = 0
        if len(row):
            row[:] = (row / row.max()) ** power  # relative to the nearest, so nothing underflows
            row /= row.sum()
    cosines.eliminate_zeros()
    return cosines
