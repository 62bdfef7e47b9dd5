"""Which users and items a training step sees."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.matrix import placement
from implicitce.models.settings import ModelSettings


class Batch(NamedTuple):
    auxiliary_bags: Sparse  # a row per user
    target_bags: Sparse  # a row per sampled item, then any the loss needs per user
    affinities: Array  # what the loss needs to know of the users' target rows


def standardised(target: Sparse) -> Sparse:
    """Each row over (catalogue size x its standard deviation); a constant row becomes 0."""
    exact, items = target.astype(np.float64), target.shape[1]
    squares = exact.power(2).sum(1).A1
    spread = squares - exact.sum(1).A1 ** 2 / items
    varies = spread > 1e-12 * squares
    scale = varies / np.sqrt(items * np.where(varies, spread, 1))
    return (sparse.diags(scale) @ exact).astype(np.float32)


class Batches:
    """Shuffled passes over the users. Every batch has one shape, so a step compiles once."""

    def __init__(self, auxiliary: Sparse, target: Sparse, settings: ModelSettings) -> None:
        self._over_catalogue = settings.loss == "catalogue_scu"
        self._auxiliary = auxiliary
        self._target = standardised(target) if self._over_catalogue else target
        self._sample_items = min(settings.sample_items, target.shape[1])
        self.users: int = auxiliary.shape[0]
        self.size = min(
            self.users, settings.batch_size or int(np.clip(self.users // 64, 128, 1024))
        )

    def __len__(self) -> int:
        return -(-self.users // self.size)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        for users in np.resize(rng.permutation(self.users), (len(self), self.size)):
            target, items = self._target[users], self._target.shape[1]
            sample = rng.choice(items, self._sample_items, replace=False, shuffle=False)
            bags = placement(sample, items)
            if self._over_catalogue:
                bags, affinities = sparse.vstack([bags, target], "csr"), target.sum(1).A1
            else:
                affinities = target[:, sample].toarray()
            yield Batch(self._auxiliary[users], bags, affinities)
