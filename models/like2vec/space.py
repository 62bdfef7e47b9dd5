"""Questions about the items' directions alone, with no regard to popularity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.vocabulary import Items, Vocabulary
from implicitce.models.answers import require_k
from implicitce.models.linalg import unit_rows


@dataclass(frozen=True)
class ItemSpace:
    catalogue: Vocabulary
    directions: Array  # unit rows; zeros for an item without an edge
    blocked: Array | None = None

    def positions(self, items: Items) -> Array:
        positions = self.catalogue.require(items)
        for item, position in zip(self.catalogue.ids[positions], positions, strict=True):
            if not self.directions[position].any():
                raise InputError(f"item {item!r} has no edge in the graph, and so no direction")
        return positions

    def cosines(self, toward: Sequence[Items], away: Sequence[Items] = ()) -> Array:
        """Of every item with a direction: the means of the sets `toward`, less those `away`."""
        sets = [(sign, self.positions(s)) for sign, ss in ((1, toward), (-1, away)) for s in ss]
        means = [sign * self.directions[rows].mean(axis=0) for sign, rows in sets if len(rows)]
        if not means:
            raise InputError("name at least one item")
        return np.asarray(self.directions @ unit_rows(np.sum(means, axis=0, keepdims=True))[0])

    def nearest(self, toward: Sequence[Items], away: Sequence[Items], k: int) -> pd.DataFrame:
        """`rank,item_id,cosine`, without the items that were named."""
        require_k(k)
        cosines, allowed = self.cosines(toward, away), self.directions.any(axis=1)
        if self.blocked is not None:
            allowed &= ~self.blocked
        for named in (*toward, *away):
            allowed[self.positions(named)] = False
        best = np.flatnonzero(allowed)[np.argsort(-cosines[allowed], kind="stable")[:k]]
        ranks = np.arange(1, len(best) + 1)
        return pd.DataFrame(
            {"rank": ranks, "item_id": self.catalogue.ids[best], "cosine": cosines[best]}
        )
