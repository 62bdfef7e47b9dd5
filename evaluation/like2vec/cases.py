"""Held-out items, and the chance that a method ranks each above unseen ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import special

from implicitce.evaluation.like2vec.results import TOP
from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.events import Events
from implicitce.interactions.vocabulary import Vocabulary

Scores: TypeAlias = Callable[[Sparse], Array]  # histories -> users x catalogue

_BLOCK_CELLS = 2**24


@dataclass(frozen=True)
class Cases:
    histories: Sparse  # users x catalogue: what a method is shown
    seen: Sparse  # users x catalogue: the items that never compete, held-out ones included
    users: Array  # per case, ascending
    items: Array  # per case; -1 outside the catalogue, which is a miss
    unseen: int | None  # how many compete; None for all

    @classmethod
    def of(
        cls,
        held_out: Events,
        histories: Sparse,
        seen: Sparse,
        catalogue: Vocabulary,
        unseen: int | None,
        limit: int,
        min_weight: float = 0,
    ) -> "Cases":
        pairs = held_out.totals().weights.tocoo()
        kept = np.flatnonzero(pairs.data >= min_weight)
        if not len(kept):
            raise InputError("too little data to evaluate: no relevant item could be held out")
        kept = np.sort(np.random.default_rng(0).permutation(kept)[:limit])
        items = catalogue.positions(held_out.items)[pairs.col[kept]]
        return cls(histories, seen, pairs.row[kept], items, unseen)

    def __len__(self) -> int:
        return len(self.users)

    def hits(self, scores: Scores) -> Array:
        """Cases x N: the chance of a place in the top N. A tie is lost."""
        size = self.seen.shape[1]
        step, ahead = max(_BLOCK_CELLS // size, 1), np.zeros(len(self), np.int64)
        for block in (slice(start, start + step) for start in range(0, len(self), step)):
            users, rows = np.unique(self.users[block], return_inverse=True)
            values = np.array(scores(self.histories[users]))
            if not np.isfinite(values).all():
                raise ValueError("the method gave scores that are not finite")
            own = values[rows, self.items[block]]
            values[self.seen[users].nonzero()] = -np.inf
            ahead[block] = (values[rows] >= own[:, None]).sum(axis=1)
        rivals = size - self.seen.getnnz(axis=1)[self.users]
        chances = _top_chances(ahead, rivals, np.minimum(rivals, self.unseen or size))
        return np.asarray(chances * (self.items >= 0)[:, None])


def _top_chances(ahead: Array, rivals: Array, drawn: Array) -> Array:
    """That fewer than N of those `ahead` are among `drawn` of the `rivals`: hypergeometric.

    This is the mean over every possible draw, so no method has luck with its draw.
    """

    def log_ways(n: Array, k: Array) -> Array:
        ways = special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)
        return np.where((k >= 0) & (k <= n), ways, -np.inf)

    ahead, rivals, drawn, met = ahead[:, None], rivals[:, None], drawn[:, None], np.arange(TOP)
    ways: Array = log_ways(ahead, met) + log_ways(rivals - ahead, drawn - met)
    return np.asarray(np.exp(ways - log_ways(rivals, drawn)).cumsum(axis=1).clip(0, 1))
