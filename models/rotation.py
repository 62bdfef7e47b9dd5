"""Turn a new model's embeddings onto its predecessor's. A rotation changes no score."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.matrix import Interactions
from implicitce.models.linalg import unit_rows

_SAMPLE = 20_000
_MEASURED = 5  # one in this many is kept out of the fit, to measure it on


class Pairs(NamedTuple):
    """The same things, row for row, as two models embed them."""

    new: Array
    old: Array

    def rotation(self) -> Array:
        return np.asarray(orthogonal_procrustes(self.new, self.old)[0], np.float32)

    def take(self, rows: Array) -> "Pairs":
        return Pairs(self.new[rows], self.old[rows])

    def similarity(self, rotation: Array) -> float | None:
        cosines = np.einsum("ij,ij->i", unit_rows(self.new @ rotation), unit_rows(self.old))
        return float(cosines.mean()) if len(cosines) else None


class Alignment(NamedTuple):
    rotation: Array
    user_similarity: float | None
    item_similarity: float | None


def align(users: Pairs, items: Pairs) -> Alignment:
    """Fitted on both; the items settle the directions in which no user lies."""
    users, items = (pairs.take(pairs.old.any(1) & pairs.new.any(1)) for pairs in (users, items))
    is_measured = np.arange(len(users.new)) % _MEASURED == _MEASURED - 1
    fitted = zip(users.take(~is_measured), items, strict=True)
    rotation = Pairs(*(unit_rows(np.vstack(side)) for side in fitted)).rotation()
    return Alignment(
        rotation, users.take(is_measured).similarity(rotation), items.similarity(rotation)
    )


def shared_rows(new_ids: Ids, old_ids: Ids, most: int | None = _SAMPLE) -> tuple[Array, Array]:
    """Where the ids that both have stand in each: all of them, or a seeded sample."""
    old = pd.Index(old_ids, dtype=object).get_indexer(new_ids)
    new = np.flatnonzero(old >= 0)
    new = np.sort(np.random.default_rng(0).permutation(new)[:most])
    return new, old[new]


def known_to_both(histories: Interactions, new_ids: Ids, old_ids: Ids) -> Interactions:
    """A seeded sample of the users who have an item that both models know."""
    knows = histories.has_any(new_ids[shared_rows(new_ids, old_ids, None)[0]])
    return histories.take(np.random.default_rng(0).permutation(np.flatnonzero(knows))[:_SAMPLE])


def rotate(rows: Array, rotation: Array) -> Array:
    """The leading columns, in place; any that follow, such as a bias, stay."""
    for start in range(0, len(rows), _SAMPLE):
        block = rows[start : start + _SAMPLE, : len(rotation)]
        block[:] = block @ rotation
    return rows
