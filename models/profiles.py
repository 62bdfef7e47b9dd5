"""Auxiliary rows that are set, not learned: a learned row for a rare item memorises its users."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import product, row_sums, with_values

_CROWD_DAMPING = 0.5  # between a sum, where popular items drown the rest, and a noisy mean


class Profiles:
    """An item's row is the weighted sum of its users' target embeddings, over sqrt(users)."""

    def __init__(self, histories: Sparse, embeddings: Array, linkable: Array) -> None:
        self._histories, self.embeddings = histories, embeddings
        self.users = histories.getnnz(axis=0) * linkable
        self.sums = product(histories.T, embeddings)

    @property
    def rows(self) -> Array:
        return self.rows_of(slice(None))

    def rows_of(self, items: Array | slice) -> Array:
        return np.asarray(self.sums[items] * damping(self.users[items])[:, None])

    def rotate(self, rotation: Array) -> None:
        self.embeddings, self.sums = self.embeddings @ rotation, self.sums @ rotation

    def pool_without_own(self, users: Array, thinned: Sparse) -> Array:
        """Pool training users' histories as if the rows had been built without each of them.

        Their own share would give the answer away, which no new user's history can do.
        `thinned` has the entries of the users' histories, with any values.
        """
        weights = thinned.data * damping(self.users[thinned.indices] - 1)
        own_share = row_sums(thinned, weights * self._histories[users].data).astype(np.float32)
        pooled = product(with_values(thinned, weights), self.sums)
        return np.asarray(pooled - own_share[:, None] * self.embeddings[users])


def damping(users: Array) -> Array:
    return np.where(users > 0, np.maximum(users, 1) ** -_CROWD_DAMPING, 0).astype(np.float32)
