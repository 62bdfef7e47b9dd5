"""A list of catalogue items for each user, as `exclude` and `allow` are given in Python."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.lists import read_pairs
from implicitce.interactions.source import Source
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.history import History


@dataclass(frozen=True)
class ItemLists:
    members: Sparse  # users x catalogue
    is_listed: Array  # who has any row, even if only of unknown items

    @classmethod
    def read(cls, pairs: Source, users: Ids, catalogue: Vocabulary) -> "ItemLists":
        listed_users, listed_items = read_pairs(pairs)
        rows = pd.Index(users).get_indexer(listed_users)
        columns = catalogue.positions(listed_items)
        known = (rows >= 0) & (columns >= 0)
        ones, shape = np.ones(known.sum(), np.float32), (len(users), len(catalogue))
        members = sparse.csr_matrix((ones, (rows[known], columns[known])), shape)
        return cls(members, np.isin(np.arange(len(users)), rows))

    def padded(self, rows: slice) -> Array:
        items, counts = History.pad(self.members[rows])
        return np.where(counts > 0, items, np.int32(-1))
