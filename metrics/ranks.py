"""Where a model put the items that users really touched: all that any metric needs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.split import Cohort
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.metrics.scan import scan

_PER_ENTRY = ("columns", "items", "weights", "ranks", "deviations")


@dataclass(frozen=True)
class Ranks:
    """An entry per (user, relevant item): grouped by user, and each user's best rank first."""

    lengths: Array  # per user: how many entries
    spreads: Array  # per user: the sum of squared deviations of all scores from their mean
    columns: Array  # in the matrix of relevant items
    items: Array  # position in the catalogue, or -1
    weights: Array  # raw
    ranks: Array  # from 1; infinite outside the catalogue
    deviations: Array  # the item's score less the user's mean score; 0 outside the catalogue
    catalogue_size: int

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def owners(self) -> Array:
        """Each entry's user."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def firsts(self) -> Array:
        """For each entry, the position of its user's first entry."""
        return np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)

    def total(self, values: Array) -> Array:
        """Add up a value per entry into one per user."""
        return np.bincount(self.owners, values, len(self)).astype(np.float64)

    def only(self, entries: Array) -> "Ranks":
        """The same users with the masked entries, which keep their ranks."""
        kept = {name: getattr(self, name)[entries] for name in _PER_ENTRY}
        return replace(self, lengths=self.total(entries).astype(np.int64), **kept)

    def widened(self, catalogue_size: int) -> "Ranks":
        """For correlation over a larger catalogue that holds every relevant item.

        The items that the model lacks get the user's mean score, which says nothing of them.
        """
        return replace(self, items=np.maximum(self.items, 0), catalogue_size=catalogue_size)

    @classmethod
    def join(cls, blocks: Iterable["Ranks"]) -> "Ranks":
        parts = list(blocks)
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("lengths", "spreads", *_PER_ENTRY)
        }
        return cls(**arrays, catalogue_size=parts[0].catalogue_size)


def rank_scores(scores: Array, relevant: Sparse, positions: Array | None = None) -> Ranks:
    """Rank the stored entries of `relevant` by `scores` (users x catalogue).

    `positions` gives the catalogue position of each column of `relevant`, or -1; without it
    the two have the same columns. Tied items take the order that is worst for the model:
    irrelevant ones first, then the relevant ones from the lightest.
    """
    scores = np.ascontiguousarray(scores)
    users, size = scores.shape
    if positions is None:
        positions = np.arange(size)
    if relevant.shape != (users, len(positions)) or positions.max(initial=0) >= size:
        raise ValueError(f"scores of shape {scores.shape} do not fit weights of {relevant.shape}")
    lengths = np.diff(relevant.indptr)
    owners, items = np.repeat(np.arange(users), lengths), positions[relevant.indices]
    weights = relevant.data.astype(np.float64)

    known = np.flatnonzero(items >= 0)
    own_scores = scores[owners[known], items[known]]
    worst_first = np.lexsort((-weights[known], own_scores, owners[known]))
    known, own_scores = known[worst_first], own_scores[worst_first]
    starts = np.searchsorted(owners[known], np.arange(users + 1))
    reached, means, spreads = scan(scores, starts, own_scores)
    if not np.isfinite(spreads).all():
        raise ValueError("the model gave scores that are not finite")

    # Relevant items that tie all reach the last place of their tie; each next one moves up.
    tie = owners[known] * (size + 1) - reached
    ranks, deviations = np.full(len(items), np.inf), np.zeros(len(items))
    ranks[known] = reached - (np.arange(len(tie)) - np.searchsorted(tie, tie))
    deviations[known] = own_scores - means[owners[known]]
    order = np.lexsort((ranks, owners))
    columns, items, weights, ranks, deviations = (
        values[order] for values in (relevant.indices, items, weights, ranks, deviations)
    )
    return Ranks(lengths, spreads, columns, items, weights, ranks, deviations, size)


def rank_users(
    scores: Callable[[Interactions], Array], users: Cohort, catalogue: Vocabulary, block_size: int
) -> Ranks:
    """Score at least one user, a block at a time, from their auxiliary history alone."""
    positions = catalogue.positions(users.target.items)
    blocks = users.auxiliary.block_rows(block_size)
    return Ranks.join(
        rank_scores(scores(users.auxiliary.take(rows)), users.target.weights[rows], positions)
        for rows in blocks
    )
