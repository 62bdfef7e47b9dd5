"""Linear regression of every target item on every auxiliary item."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, SPARSE_BY_DENSE, Cost
from implicitce.models.baselines.least_squares import EXACT_SIDE, column_blocks, ridge_solver
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.baselines.weighting import typical_length
from implicitce.models.linalg import product

_PENALTIES = (1.0, 0.25, 0.5, 2.0, 5.0, 20.0)
_MAX_COLUMNS = 2048  # of stored coefficients: past this, fewer users are scored than that
_MAX_COEFFICIENTS = 2**27  # 512 MB
_STEPS = 8  # of conjugate gradients, typically


class Ridge(Baseline):
    """Ridge regression with an unpenalised intercept.

    A small catalogue's coefficients are stored. For a large one the same prediction is a
    weighted sum of the training users' target rows, with weights solved for each history.
    """

    name = "ridge"
    essential = True

    def _options(self, dataset: Dataset) -> Space:
        return Space(fitting={"penalty": _PENALTIES}, scoring={})

    def _cost(self, dataset: Dataset) -> Cost:
        users, items = int(dataset.in_both.sum()), len(dataset.auxiliary_items)
        side, catalogue = min(users, items), len(dataset.target_items)
        entries = dataset.auxiliary.getnnz(axis=1)[dataset.in_both].sum()
        sweep = 2 * SPARSE_BY_DENSE * entries + users + items
        if side <= EXACT_SIDE:
            setup = side * sweep + 4 * DENSE_PRODUCT * side**3
            solve = sweep + DENSE_PRODUCT * side**2
        else:
            setup, solve = 0, (_STEPS + 1) * (sweep + 4 * side)
        if _stores_coefficients(dataset):
            return Cost(setup + catalogue * solve, SPARSE_BY_DENSE * catalogue * entries / users)
        return Cost(
            setup, solve + SPARSE_BY_DENSE * dataset.target.nnz + 10 * catalogue + 10 * items
        )

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        in_both = data.dataset.in_both
        inputs, target = data.auxiliary[in_both], data.target[in_both].T.tocsr()
        design = _Centred(inputs)
        penalty = choices["penalty"] * typical_length(inputs) ** 2
        users, items = inputs.shape

        if _stores_coefficients(data.dataset):
            solve = ridge_solver(design.times, design.transpose_times, (users, items), penalty)
            blocks = column_blocks(target.shape[0])
            slopes = np.hstack([solve(target[block].T.toarray("C")) for block in blocks])
            intercepts = target.mean(axis=1).A1 - design.means @ slopes
            return lambda histories, _: product(histories, slopes) + intercepts

        solve = ridge_solver(design.transpose_times, design.times, (items, users), penalty)

        def predict(histories: Sparse, choices: Choices) -> Array:
            scores = np.empty((histories.shape[0], target.shape[0]), np.float32)
            for block in column_blocks(len(scores)):
                centred = histories[block].T.toarray("C") - design.means[:, None]
                scores[block] = product(target, solve(centred) + np.float32(1 / users)).T
            return scores

        return predict


class _Centred:
    """A sparse matrix less its column means, which is never formed."""

    def __init__(self, matrix: Sparse) -> None:
        self._matrix, self._transpose = matrix, matrix.T.tocsr()
        self.means = matrix.mean(axis=0).A1

    def times(self, columns: Array) -> Array:
        image = product(self._matrix, columns)
        return np.asarray(image - image.mean(axis=0))

    def transpose_times(self, columns: Array) -> Array:
        return product(self._transpose, columns - columns.mean(axis=0))


def _stores_coefficients(dataset: Dataset) -> bool:
    columns = len(dataset.target_items)
    return columns <= _MAX_COLUMNS and columns * len(dataset.auxiliary_items) <= _MAX_COEFFICIENTS
