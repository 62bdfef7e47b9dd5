"""Which users and items a training step sees."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.matrix import placement
from implicitce.models.linalg import row_lengths, scale_rows, with_values
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity

DRAWS = 8  # of a user's own items, where a loss cannot use their sum
_MAX_SCORES = 2**25  # in one step of a loss that takes every item


class Affinities(NamedTuple):
    """What a loss may ask of the users' target rows. Unused parts have no rows."""

    sample: Array  # users x sampled items
    own: Array  # users x drawn items
    total: Array


class Batch(NamedTuple):
    users: Array
    histories: Sparse  # weighted, with some entries hidden: these are 0, and still stored
    target_bags: Sparse  # each sampled item; then each user's sum, each user's draws or nothing
    affinities: Affinities


def standardised(target: Sparse) -> Sparse:
    """Each row over (catalogue size x its standard deviation); a constant row becomes 0."""
    items, squares = target.shape[1], row_lengths(target) ** 2
    spread = squares - target.astype(np.float64).sum(1).A1 ** 2 / items
    varies = spread > 1e-12 * squares
    return scale_rows(target, varies / np.sqrt(items * np.where(varies, spread, 1)))


class Batches:
    """Shuffled passes over the users. Every batch has one shape, so a step compiles once."""

    def __init__(self, histories: Sparse, target: Sparse, settings: ModelSettings) -> None:
        self._settings, self.histories = settings, histories
        self.target = standardised(target) if settings.loss == "catalogue_scu" else target
        self._users: int = target.shape[0]
        self.sample_items = min(settings.sample_items, target.shape[1])
        usual = int(np.clip(self._users // 64, 128, 1024))
        if settings.loss == "correlation":
            self.sample_items = target.shape[1]
            usual = int(np.clip(_MAX_SCORES // self.sample_items, 2, usual))
        self.size = min(self._users, settings.batch_size or usual)

    def __len__(self) -> int:
        return -(-self._users // self.size)

    def epoch(self, rng: np.random.Generator) -> Iterator[Batch]:
        for users in np.resize(rng.permutation(self._users), (len(self), self.size)):
            histories = _thinned(self.histories[users], self._settings.history_dropout, rng)
            yield Batch(users, histories, *self._targets(self.target[users], rng))

    def _targets(self, target: Sparse, rng: np.random.Generator) -> tuple[Sparse, Affinities]:
        loss, items = self._settings.loss, target.shape[1]
        sample = rng.choice(items, self.sample_items, replace=False, shuffle=False)
        bags = [placement(sample, items)]
        own = np.zeros((0, DRAWS), np.float32)
        if loss == "bpr":
            entries = _draw(with_values(target, np.ones(target.nnz)), rng)
            bags.append(placement(target.indices[entries.ravel()], items))
            own = target.data[entries]
        elif loss == "catalogue_scu" and Similarity(self._settings).is_linear:
            bags.append(target)
        elif loss == "catalogue_scu":
            bags.append(placement(target.indices[_draw(target, rng).ravel()], items))
        on_sample = (target[:0] if loss == "catalogue_scu" else target)[:, sample].toarray()
        return sparse.vstack(bags, "csr"), Affinities(on_sample, own, target.sum(1).A1)


def _draw(rows: Sparse, rng: np.random.Generator) -> Array:
    """`DRAWS` entries of each row, none of which is empty, in proportion to their values."""
    running = np.concatenate([[0], np.cumsum(rows.data, dtype=np.float64)])
    first, after = rows.indptr[:-1, None], rows.indptr[1:, None]
    points = rng.uniform(running[first], running[after], (rows.shape[0], DRAWS))
    return np.asarray(np.clip(np.searchsorted(running, points) - 1, first, after - 1))


def _thinned(histories: Sparse, share: float, rng: np.random.Generator) -> Sparse:
    """Hide a share of the entries, and bring each row back to its length."""
    if not share:
        return histories
    thin = with_values(histories, histories.data * (rng.random(histories.nnz) >= share))
    return scale_rows(thin, row_lengths(histories) / np.maximum(row_lengths(thin), 1e-15))
