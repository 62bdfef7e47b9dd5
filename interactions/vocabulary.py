"""The items a model knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions, placement

Items: TypeAlias = str | int | Sequence[str | int]


@dataclass(frozen=True)
class Vocabulary:
    """Item ids in column order, with the number of users who touched each."""

    ids: Ids
    user_counts: Array

    @classmethod
    def from_counts(cls, ids: Ids, user_counts: Array, min_users: int = 1) -> "Vocabulary":
        """Keep items with enough users. Sorted by id, so it matters not who counted them."""
        kept = np.flatnonzero(user_counts >= min_users)
        kept = kept[np.argsort(ids[kept], kind="stable")]
        return cls(ids[kept], user_counts[kept].astype(np.int64))

    @classmethod
    def count(cls, interactions: Interactions, min_users: int = 1) -> "Vocabulary":
        return cls.from_counts(interactions.items, interactions.weights.getnnz(axis=0), min_users)

    @classmethod
    def uncounted(cls, ids: Ids) -> "Vocabulary":
        """In this order, where only the positions matter."""
        return cls(ids, np.zeros(len(ids), np.int64))

    def __len__(self) -> int:
        return len(self.ids)

    def positions(self, ids: Ids) -> Array:
        """Each id's column, or -1."""
        return np.asarray(self._index.get_indexer(ids))

    def require(self, items: Items) -> Array:
        """The columns of one item or several, as a caller typed them. All must be known."""
        ids = np.array([str(item) for item in np.atleast_1d(np.array(items, object))], object)
        positions = self.positions(ids)
        if (positions < 0).any():
            unknown = ids[positions.argmin()]
            raise InputError(f"unknown item {unknown!r}: it is absent, or has too few users")
        return positions

    def encode(self, interactions: Interactions) -> Sparse:
        """The users' raw weights in this vocabulary's columns, without the unknown items."""
        if np.array_equal(interactions.items, self.ids):  # as for those it was counted on
            return interactions.weights.sorted_indices()
        moved = interactions.weights @ placement(self.positions(interactions.items), len(self))
        moved.sort_indices()
        return moved

    def idf(self, users: int) -> Array:
        """Smoothed inverse document frequency: positive even for an item that everyone has."""
        return np.asarray(np.log1p(users / self.user_counts), np.float32)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.ids, dtype=object)
