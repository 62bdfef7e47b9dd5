"""The items a model knows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.matrix import Interactions, placement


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

    def __len__(self) -> int:
        return len(self.ids)

    def positions(self, ids: Ids) -> Array:
        """Each id's column, or -1."""
        return np.asarray(self._index.get_indexer(ids))

    def encode(self, interactions: Interactions) -> Sparse:
        """The users' raw weights in this vocabulary's columns, without the unknown items."""
        moved = interactions.weights @ placement(self.positions(interactions.items), len(self))
        return moved.sorted_indices()

    def idf(self, users: int) -> Array:
        """Smoothed inverse document frequency: positive even for an item that everyone has."""
        return np.asarray(np.log1p(users / self.user_counts), np.float32)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.ids, dtype=object)
