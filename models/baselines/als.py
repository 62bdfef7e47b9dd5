"""Hu, Koren and Volinsky's factorisation of both domains side by side."""

from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, Cost, interactions
from implicitce.models.baselines.ranks import usable_ranks
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.baselines.svd import joint_shape, user_options

_RANKS = (64, 16, 32, 128)
_CONFIDENCES = (3.0, 0.3, 1.0, 10.0, 30.0, 100.0)
_PENALTIES = (30.0, 1.0, 10.0, 100.0, 300.0)
_FOLD_PENALTIES = (1.0, 0.01, 0.1, 10.0)
_ITERATIONS = 8
_MAX_CONFIDENCE = 1e4  # the library solves in float32


class ImplicitAls(Baseline):
    """Weighted matrix factorisation; a new user is solved for from the auxiliary items alone."""

    name = "implicit ALS"
    shares = 8

    def _options(self, dataset: Dataset) -> Space:
        fitting = {
            "users": user_options(dataset),
            "rank": usable_ranks(_RANKS, *joint_shape(dataset)),
            "confidence": _CONFIDENCES,
            "penalty": _PENALTIES,
        }
        return Space(fitting, scoring={"fold_penalty": _FOLD_PENALTIES})

    def _cost(self, dataset: Dataset) -> Cost:
        rank = self._options(dataset).fitting["rank"][0]
        sweep = rank * (0.7 * rank * sum(joint_shape(dataset)) + 4 * interactions(dataset))
        return Cost(
            _ITERATIONS * sweep, rank * (DENSE_PRODUCT * len(dataset.target_items) + rank**2 / 8)
        )

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        joint = Joint(data, choices)
        items = factorise(joint.matrix, choices["rank"], choices["penalty"], self.settings.seed)
        return joint.predictor(items)


class Joint:
    """Both domains' `confidences` side by side, each with a slope that suits its weights."""

    def __init__(self, data: Weighted, choices: Choices) -> None:
        halves = [data.auxiliary, data.target]
        slopes = [choices["confidence"] / half.data.mean() for half in halves]
        self.matrix = sparse.hstack(list(map(confidences, halves, slopes)), format="csr")
        if choices["users"] == "in_both":
            self.matrix = self.matrix[data.dataset.in_both]
        self._inputs, self._slope = data.auxiliary.shape[1], slopes[0]

    def predictor(self, items: Array) -> Predictor:
        """From the factors of `matrix`'s columns. It does not keep the matrix alive."""
        (inputs, outputs), slope = np.split(items, [self._inputs]), self._slope

        def predict(histories: Sparse, choices: Choices) -> Array:
            penalty = choices["penalty"] * choices["fold_penalty"]
            return np.asarray(fold_in(confidences(histories, slope), inputs, penalty) @ outputs.T)

        return predict


def confidences(weights: Sparse, slope: float) -> Sparse:
    """`1 + slope * weight` for each stored entry; the others count as 1."""
    result = weights.copy()
    result.data = np.minimum(1 + slope * weights.data, _MAX_CONFIDENCE).astype(np.float32)
    return result


def factorise(matrix: Sparse, rank: int, penalty: float, seed: int) -> Array:
    """Item factors from users x items `confidences`."""
    with threadpool_limits(1, "blas"):  # the library has threads of its own
        model = _model(rank, penalty, iterations=_ITERATIONS, random_state=seed)
        model.fit(matrix, show_progress=False)
    return np.asarray(model.item_factors)


def fold_in(matrix: Sparse, items: Array, penalty: float) -> Array:
    """User factors from users x items `confidences`, with the item factors held still."""
    with threadpool_limits(1, "blas"):
        model = _model(items.shape[1], penalty)
        model.item_factors = items
        return np.asarray(model.recalculate_user(np.arange(matrix.shape[0]), matrix))


def _model(rank: int, penalty: float, **options: int) -> Any:
    from implicit.cpu.als import AlternatingLeastSquares  # only this baseline needs the library

    return AlternatingLeastSquares(rank, penalty, **options)
