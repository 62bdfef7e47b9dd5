"""Where the domains share ids, people tend to come back to what they had."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import Interactions
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import Cost
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.baselines.weighting import AUXILIARY_WEIGHTINGS, weigh
from implicitce.models.linalg import unit_sparse_rows

_POWERS = (0.0, -0.25, 0.25, 0.5, 1.0)
_BACKGROUNDS = (0.01, 0.001, 0.1, 0.3, 1.0)


class RepeatOwnItems(Baseline):
    """The user's own weights times a power of the items' users, plus a little popularity.

    It ties no item to another, so the privacy rule has nothing to hide: the answer holds
    only the ids that were asked with, and the popular items.
    """

    name = "repeat own items"
    auxiliary_weightings = AUXILIARY_WEIGHTINGS[::-1]  # raw counts foretell counts best
    essential = True

    @classmethod
    def applies(cls, dataset: Dataset) -> bool:
        return bool((dataset.target_items.positions(dataset.users.auxiliary.items) >= 0).any())

    def _options(self, dataset: Dataset) -> Space:
        return Space(fitting={}, scoring={"power": _POWERS, "background": _BACKGROUNDS})

    def _cost(self, dataset: Dataset) -> Cost:
        return Cost()

    def _encode(self, dataset: Dataset, histories: Interactions, weighting: str) -> Sparse:
        """In the catalogue's columns, so an item need not be in the auxiliary vocabulary."""
        idf = np.log1p(len(dataset.users) / _users(dataset))
        return weigh(dataset.target_items.encode(histories), weighting, idf)

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        popularity, users = data.popularity, _users(data.dataset)

        def predict(histories: Sparse, choices: Choices) -> Array:
            own = unit_sparse_rows(histories.multiply(users ** choices["power"]).tocsr()).tocoo()
            scores = np.tile(popularity * np.float32(choices["background"]), (own.shape[0], 1))
            scores[own.row, own.col] += own.data
            return scores

        return predict


def _users(dataset: Dataset) -> Array:
    """Per target item, plus one. The vocabulary's counts would give away validation users."""
    return np.asarray(dataset.target.getnnz(axis=0) + 1.0)
