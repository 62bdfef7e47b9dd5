"""A rating, from the user's ratings of the nearest items or the nearest users' of the item."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import row_sums, unit_rows

Nearness: TypeAlias = Callable[[int, Array], Array]  # of one column to several others


def cosines(vectors: Array) -> Nearness:
    directions = unit_rows(vectors)
    return lambda column, others: np.asarray(directions[others] @ directions[column])


def edge_weights(graph: Sparse) -> Nearness:
    def nearness(column: int, others: Array) -> Array:
        row, edges = np.zeros(graph.shape[1], np.float32), slice(*graph.indptr[column : column + 2])
        row[graph.indices[edges]] = graph.data[edges]
        return np.asarray(row[others])

    return nearness


@dataclass(frozen=True)
class NearestRatings:
    """For each wanted cell, the nearest rated cells of its row, nearest first; then zeros."""

    nearness: Array
    ratings: Array
    fallback: Array  # the row's mean rating, or everyone's

    @classmethod
    def find(
        cls, ratings: Sparse, rows: Array, columns: Array, nearness: Nearness, k: int
    ) -> "NearestRatings":
        """An unknown row or column is -1. A cell is never its own neighbour."""
        counts = ratings.getnnz(axis=1)
        k = min(k, counts.max(initial=0))
        near, rated = np.zeros((2, len(rows), k), np.float32)
        for cell in np.flatnonzero((rows >= 0) & (columns >= 0)):
            entries = slice(*ratings.indptr[rows[cell] : rows[cell] + 2])
            others = ratings.indices[entries]
            values = nearness(columns[cell], others) * (others != columns[cell])
            best = np.argsort(-values, kind="stable")[:k]
            near[cell, : len(best)] = np.maximum(values[best], 0)
            rated[cell, : len(best)] = ratings.data[entries][best]
        overall = ratings.data.mean(dtype=np.float64)
        means = np.where(counts > 0, row_sums(ratings, ratings.data) / counts.clip(1), overall)
        return cls(near, rated, np.where(rows >= 0, means[rows], overall))

    def predict(self, k: int, weighted: bool) -> Array:
        """The mean rating of the `k` nearest: plain, or weighted by nearness."""
        weights = self.nearness[:, :k] if weighted else self.nearness[:, :k] > 0
        totals, sums = weights.sum(axis=1), (weights * self.ratings[:, :k]).sum(axis=1)
        return np.where(totals > 0, sums / np.maximum(totals, 1e-30), self.fallback)
