"""The same list for everyone."""

import numpy as np

from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import Cost
from implicitce.models.baselines.search import Choices, Space


class Popularity(Baseline):
    """Ranks items by their total weight among training users."""

    name = "popularity"
    essential = True
    reads_history = False

    def _options(self, dataset: Dataset) -> Space:
        return Space(fitting={}, scoring={})

    def _cost(self, dataset: Dataset) -> Cost:
        return Cost()

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        # Popularity is what every baseline answers when it has nothing to say about a user.
        items = data.target.shape[1]
        # Unlike `zeros`, `full` asks for huge pages, which are several times quicker to get.
        return lambda histories, _: np.full((histories.shape[0], items), 0, np.float32)
